"""The docs' examples run, their output is real, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from glob import glob
from pathlib import Path

import pytest
import yaml
from playing import ROOT

import pacbench
from pacbench.jobs.quizzing.score import baseline_accuracies
from pacbench.jobs.suite.reading import read_suite
from pacbench.players.http.presets import PRESETS

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["python.md", "training.md", "agents.md"])
def test_the_python_examples_run(page):
    code = "\nprint('next example')\n".join(blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(each.strip() for each in done.stdout.split("next example"))


@pytest.mark.slow
def test_the_study_runs_from_its_file_to_a_curve_a_test_and_a_data_frame(cli):
    from tiny_models import save

    for step in (200, 800, 1600):
        save("chat", seed=step)
        shutil.move("chat", f"models/lora/checkpoint-{step}")
    first, *others = blocks("studies.md", "toml")
    Path("curve.toml").write_text(re.sub("seeds = .*", 'seeds = "1000-1001"', first))
    lines = "".join(blocks("studies.md", "sh")).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("pacbench ")]
    assert [each[0] for each in commands] == ["suite", "compare", "export", "report"]
    for command in commands:
        cli(*(path for word in command for path in sorted(glob(word)) or [word])).expect(0)
    assert Path("runs/curve/curves.png").exists()
    (code,) = blocks("studies.md", "python")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("checkpoint-")) == (0, "", 6)
    Path("mine.py").write_text("def decide(question): ...")
    for text in others:
        Path("other.toml").write_text(text)
        assert len(read_suite(Path("other.toml")).cells) == 5


@pytest.mark.slow
def test_the_tutorial_shows_real_output(cli, serve):
    decide = runpy.run_path(str(ROOT / "examples" / "endpoint.py"))["decide"]
    url = serve(lambda request: decide(request.body)).url
    steps = "".join(blocks("tutorial.md", "console")).split("$ pacbench ")[1:]
    assert len(steps) >= 5
    for command, *shown in map(str.splitlines, steps):
        ran = cli(*shlex.split(command.replace("http://127.0.0.1:8787", url))).expect(0)
        pattern = "".join("(?s:.*)" if line == "..." else f"{re.escape(line)}\n" for line in shown)
        assert re.fullmatch(pattern, ran.out.replace("\\", "/")), ran.out


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_no_two_examples_record_different_games_into_one_folder():
    """`record` refuses a folder with other settings, which would stop a reader of both pages."""
    commands = defaultdict(set)
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        text = page.read_text("utf-8").replace("\\\n", "")
        for line in re.findall(r"pacbench[ .]record.*|inspect eval .*", text):
            if out := re.search(r'(?:-o |out=|")(runs/[\w-]+)', line):
                commands[out[1]].add(line)
    assert {"runs/mine", "runs/nearest", "runs/jev"} <= set(commands)
    assert [out for out, lines in commands.items() if len(lines) > 1] == []


def test_every_public_name_and_every_provider_is_documented():
    reference, models = ((DOCS / page).read_text("utf-8") for page in ("api.md", "models.md"))
    assert [name for name in pacbench.__all__ if not re.search(rf"`{name}\b", reference)] == []
    for preset in PRESETS:
        assert all(f"`{prefix}/`" in models for prefix in preset.prefixes)
        assert all(f"`{name}_API_KEY`" in models for name in preset.names)


def test_the_version_is_the_same_everywhere():
    newest = re.search(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1]
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"]
    assert newest == cited == pacbench.__version__


def build_manual(*, added=""):
    for name in ("docs", "examples", "scripts", "tests/data", ".github", "pacbench"):
        shutil.copytree(
            ROOT / name,
            name,
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns("weights", "__pycache__"),
        )
    for name in ("zensical.toml", "CHANGELOG.md", "SECURITY.md"):
        shutil.copy(ROOT / name, name)
    with open("docs/glossary.md", "a", encoding="utf-8") as page:
        page.write(added)
    return subprocess.run(
        [sys.executable, "scripts/build_manual.py", "build/manual"], capture_output=True, text=True
    )


@pytest.mark.slow
def test_the_manual_builds_with_a_search_and_the_files_that_it_links_to():
    built = build_manual()
    assert built.returncode == 0, built.stderr
    assert "blind_copy" in Path("build/manual/search.json").read_text("utf-8")
    assert 'href="source/examples/endpoint.py.txt"' in Path("build/manual/tutorial.html").read_text(
        "utf-8"
    )
    assert Path("build/manual/source/github/CODEOWNERS.txt").is_file()


@pytest.mark.slow
def test_a_link_to_no_file_fails_the_manuals_build():
    built = build_manual(added="\n[A page](gone.md) and [a script](../examples/absent.py)\n")
    assert (built.returncode, Path("build").exists()) == (1, False)
    assert "glossary.md links to gone.md" in built.stderr
    assert "glossary.md links to ../examples/absent.py" in built.stderr


@pytest.mark.slow
def test_a_link_to_no_heading_fails_the_manuals_build():
    built = build_manual(added="\n[This](rules.md#lost)\n")
    assert (built.returncode, Path("build").exists()) == (1, False)
    assert "glossary.md" in built.stdout + built.stderr


def test_the_question_in_the_manual_is_real():
    page, (shown,) = (DOCS / "wording.md").read_text("utf-8"), blocks("wording.md", "text")
    game = pacbench.positions(int(re.search(r"position (\d+) of", page)[1]) + 1)[-1]
    pattern = "(?s:.*)".join(map(re.escape, shown.strip().split("\n...\n")))
    assert re.fullmatch(pattern, game.messages()[0]["content"])


def test_the_hard_quizzes_table_has_the_bots_real_accuracies():
    page = (DOCS / "judging.md").read_text("utf-8")
    rows = re.findall(r"\| `(bot:[\w-]+)` \| ([\d.]+)% \| ([\d.]+)% \|", page)
    for column, quiz in enumerate(["quiz-hard-1", "quiz-hard-wild-1"], 1):
        shown = {row[0]: float(row[column]) / 100 for row in rows}
        assert shown == pytest.approx(baseline_accuracies(quiz, 400), abs=0.00051)
