"""`report`: its tables, its figures, and the settings that it lists."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playing import cycling, relabel, settings_of, write_games, write_manifest
from suites import report, write

import pacbench
from pacbench.game.referee import ANSWER, Reply
from pacbench.jobs.reporting import figures, formats
from pacbench.jobs.reporting.curves import curves_in
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.sources import Source
from pacbench.jobs.reporting.study import Study
from pacbench.jobs.suite.reading import read_suite

pytestmark = pytest.mark.usefixtures("no_figures")
NAME = "=a|b *$x_{1}$* <i>50%</i> \u00e9"


def result(name, scores=(100, 200), *, rules="classic-1", trained=None, **player):
    settings = settings_of(**{"protocol": "chat", "model": "m"} | player)._replace(rules=rules)
    source = Source(f"{name} {player} {rules}", name, trained, is_quiz=False)
    return RunResult(source, settings, values=dict(enumerate(scores)))


def table_of(*results):
    rows = formats.as_markdown(Study(results)).partition("\n\n")[0].splitlines()[2:]
    return {name: cells for name, *cells in (row[2:-2].split(" | ") for row in rows)}


def test_only_the_best_is_bold_and_a_dagger_marks_those_that_tie_with_it():
    steady = [1000, 1010, 990, 1005, 995, 1000]
    table = table_of(
        result("best", steady),
        result("beaten", [each - 50 - n for n, each in enumerate(steady)]),
        result("erratic", [0, 0, 0, 0, 0, 5000]),
        result("bot", [9000, 9100] * 3, protocol="bot", model="greedy"),
    )
    assert [name for name, (cell,) in table.items() if "**" in cell] == ["best"]
    assert [name for name, (cell,) in table.items() if "\u2020" in cell] == ["best", "erratic"]
    assert all(re.fullmatch(r"\**[\d,]+ ± [\d,]+\**( \S)?", cell) for (cell,) in table.values())


def test_a_higher_mean_on_fewer_seeds_is_not_bold_if_the_test_says_that_it_is_worse():
    table = table_of(
        result("all", [5000, 5100, 5200, 0, 0, 0, 0]), result("few", [4000, 4110, 4190])
    )
    assert [name for name, (cell,) in table.items() if "**" in cell] == ["all"]


def test_trained_players_agents_and_bots_that_saw_more_are_marked():
    table = table_of(
        result("A", trained=True, view="maze"),
        result("B", agent=True, view="routes"),
        result("C", memory="notes", prompt=3, view="fog"),
        result("hints", protocol="bot", model="hints", view=None),
        result("fog", protocol="bot", model="fog", view="fog"),
    )
    assert list(table)[:3] == ["A (trained)", "B (agent)", "C (with notes)"]
    assert ["\u2021" in cell for cell in table["hints"]] == [True, False, True]
    assert [cell == "\u2013" for cell in table["fog"]] == [True, True, False]


def test_runs_that_would_share_a_square_are_told_apart():
    assert len(table_of(result("A", think="low"), result("A", think="high"))) == 2
    assert len(table_of(result("A", view="maze"), result("A", view="full"))) == 1


def test_every_setting_that_differs_is_listed_even_if_the_warm_up_chose_it(cli):
    settled = {"low": {"max_tokens": 8192}, None: {"max_tokens": 1, "temperature": 0}}
    for think, parameters in settled.items():
        settings = settings_of(protocol="chat", think=think, parameters=parameters)
        write_games(Path(str(think)), range(2), cycling(0), settings)
    expected = {
        "think": {"low": "low", "None": None},
        "temperature": {"low": None, "None": 0},
        "parameters.max_tokens": {"low": 8192, "None": 1},
    }
    for command in (["compare"], ["report", "-o", "out"]):
        assert json.loads(cli(*command, "low", "None", "--json").out)["differences"] == expected
    cli("compare", "low", "None").expect(0, out="temperature: not set in A; 0 in B")
    cli("compare", "low", "None", "--format", "latex").expect(0, out="temperature: not set")
    assert "- temperature: not set (low); 0 (None)" in Path("out/report.md").read_text("utf-8")
    assert "temperature" in Path("out/report.tex").read_text("utf-8")
    seeds = pacbench.compare("low", "low/seed-000.zst").differences
    assert seeds == {"seeds": {"low": "0-1", "low/seed-000.zst": "0"}}


def test_the_csv_has_settings_and_skills_and_a_cost_is_said_to_be_a_games(cli):
    def paid(referee):
        reply = Reply(ANSWER, choice=referee.legal()[0])
        reply.cost_usd = 0.01
        return reply

    run = write_games(Path("run"), range(2), paid, settings_of(protocol="chat", temperature=0.5))
    write_manifest(run, NAME, "someone", trained=True)
    quiz = pacbench.quiz("bot:hints", "hints.jsonl", 8)
    pacbench.report(run, quiz, out="out")
    assert Path("out/report.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    games, answers = report().values()
    assert (games["player"], games["trained"], games["temperature"]) == (f"'{NAME}", "True", "0.5")
    assert float(answers["accuracy"]) == quiz.accuracy
    assert float(answers["dodge"]) == quiz.skills["dodge"].rate
    assert float(games["graze"]) == pacbench.review(run).runs[0].skills["graze"].rate
    text = Path("out/report.md").read_text("utf-8")
    assert r"| =a\|b \*\$x\_\{1\}\$\* &lt;i&gt;50%&lt;/i&gt; " in text
    assert f"\\${float(games['cost_per_game_usd']):.2f} |\n\nThe cost of one game" in text


def test_what_is_no_run_is_named_and_nothing_is_written(cli):
    Path("empty").mkdir()
    Path("notes.txt").write_text("Hello")
    for run, cause in [("absent", "no such file"), ("empty", "no replay"), ("notes.txt", "not a")]:
        cli("report", run, "-o", "out").expect(1, err=cause)
    assert not Path("out").exists()


LONG = "meta-llama/Llama-3.1-8B-Instruct-sft-pacman-WWW, checkpoint-{}"
SIX = [(view, rules) for view in ("routes", "maze", "image") for rules in ("classic-1", "wild-1")]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("players", "name"), [(3, NAME + "{}"), (20, "Model {}"), (20, LONG), (60, "M{}")]
)
def test_the_latex_fits_a_page(players, name):
    results = [
        result(
            name.replace("{}", str(n)),
            [99_000, 1000, 40_000 + n],
            rules=rules,
            view=view,
            revision=f"{n:064}",
        )
        for n in range(players)
        for view, rules in SIX
    ]
    Path("report.tex").write_text(text := formats.as_latex(Study(results)), "utf-8")
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{report}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    assert re.findall("Overfull.*|Float too large.*", Path("paper.log").read_text("latin-1")) == []
    assert text.count(r"\caption{") == text.count(r"\label{") == text.count(r"\begin{table}")
    assert text.count(r"\caption{") == 1 or name == LONG or players > 20
    assert text.count(r"$\pm$") == len(results)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.slow
def test_a_report_compiles_beside_the_leaderboards_table_and_a_comparison():
    for name, ms in {"Twin": 0, NAME: 900}.items():
        write_manifest(
            write_games(Path(f"runs/r{ms}"), range(2), cycling(ms), settings_of(model=name)),
            name,
            "me",
        )
    pacbench.report("runs", pacbench.quiz("bot:hints", "hints.jsonl", 8), out="out")
    Path("board.tex").write_text(pacbench.leaderboard("runs").text("latex"), "utf-8")
    Path("pair.tex").write_text(pacbench.compare("runs/r0", "runs/r900").latex(), "utf-8")
    body = r"\input{out/report}\par\input{board}\par\input{pair}"
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    assert "Twin & " in Path("board.tex").read_text("utf-8")  # Short runs are not dropped.


def curves(*results):
    found = curves_in(Study(results).games)
    return [(each.axis, each.label, [number for number, _ in each.points]) for each in found]


def test_runs_that_differ_in_one_number_or_in_their_step_make_a_curve():
    swept = [
        result(
            f"m, temperature={t}, think={level}",
            temperature=float(t),
            think=level,
            parameters={"max_tokens": t + 1},
        )
        for t in (2, 0, 1)
        for level in ("low", "high")
    ]
    assert curves(*swept) == [
        ("temperature", f"m, think={level}", [0, 1, 2]) for level in ("low", "high")
    ]
    steps = [
        result(
            f"{run}, checkpoint-{n}", protocol="hf", model=f"checkpoint-{n}", revision=f"{run}{n}"
        )
        for run, numbers in {"sft": (1000, 90), "dpo": (5, 6)}.items()
        for n in numbers
    ]
    assert curves(*steps) == [
        ("step", "sft, checkpoint-*", [90, 1000]),
        ("step", "dpo, checkpoint-*", [5, 6]),
    ]
    by_hand = [result(f"p-{p}", extra_body={"top_p": p}) for p in (0.5, 0.9)]
    assert curves(*by_hand) == [("extra_body.top_p", "p-*", [0.5, 0.9])]
    assert curves(*(result("same", temperature=t) for t in (1.0, 0.0))) == [
        ("temperature", "same", [0, 1])
    ]
    assert curves(result("base", temperature=0.2), result("tuned", temperature=0.9)) == []
    assert curves(result("s1", model="checkpoint-10"), result("s2", model="checkpoint-20")) == []
    assert curves(result("a", prompt=1), result("b", prompt=2)) == []
    assert curves(result("a", model="llama-3"), result("b", model="llama-4")) == []


@pytest.mark.parametrize(
    ("folders", "steps"),
    [
        (["epoch=0-step=50", "epoch=0-step=100", "epoch=1-step=150"], [50, 100, 150]),
        (["step-500", "step-1k", "step-1.5k"], [500, 1000, 1500]),
        (["step100-loss2.31", "step200-loss1.95"], [100, 200]),
        (["global_step_5/hf", "global_step_40/hf"], [5, 40]),
        (["model_9", "model_10", "model_final"], [9, 10]),
    ],
)
def test_checkpoints_as_trainers_name_them_come_in_order_and_make_one_curve(folders, steps):
    for name in folders:
        Path("run-7b", name).mkdir(parents=True)
    write("hf/./run-7b/*" + "/hf" * ("/" in folders[0]))
    cells = read_suite(Path("s.toml")).cells
    assert [cell.row for cell in cells] == [f"run-7b, {name}" for name in folders]
    results = (
        result(c.row, protocol="hf", model=c.player.info.model, revision=c.row) for c in cells
    )
    assert [numbers for *_, numbers in curves(*results)] == [steps]


def test_long_texts_are_shown_where_they_part():
    start = "You are a careful player. " * 9
    text = formats.as_markdown(
        Study([result(n, system=f"{start}Go {n}.") for n in ("far", "near")])
    )
    assert "player. Go far. (far); ..." in text


@pytest.mark.slow
def test_the_figures_keep_names_whole_and_give_each_player_one_look(monkeypatch):
    for step, usd in [(100, 1e-5), (200, 1e-3), (300, 0.1)]:

        def paid(referee, usd=usd):
            reply = cycling(0)(referee)
            reply.cost_usd = usd
            return reply

        run = write_games(Path(f"runs/{step}"), range(2), paid)
        relabel(run, player={"protocol": "chat", "model": f"checkpoint-{step}"})
        write_manifest(run, LONG.format(step), "someone")
    pacbench.quiz("bot:hints", "runs/hints.jsonl", 8)
    drawn, save = {}, figures.Figure.savefig
    monkeypatch.setattr(
        figures.Figure,
        "savefig",
        lambda f, *a, **k: drawn.setdefault(id(f), f) and save(f, *a, **k),
    )
    files = pacbench.report("runs", out="out").files[3:]
    assert [(path.name, path.read_bytes()[1:4]) for path in files] == [
        (f"{name}.{kind}", kind.upper().encode())
        for name in ("scores", "cost", "skills", "curves")
        for kind in ("pdf", "png")
    ]
    scores, cost, skills, curve = (each.axes for each in drawn.values())
    assert [each.get_text()[-3:] for each in scores[0].get_yticklabels()] == ["100", "200", "300"]
    colours = [
        [dot.lines[0].get_color() for dot in axes.containers]
        for axes in (scores[0], cost[0], skills[0])
    ]
    assert colours[0] == colours[1] == colours[2]
    assert (cost[0].get_xscale(), curve[0].get_xlabel()) == ("log", "Training step")
    assert [skills[n].get_title().splitlines()[0] for n in (0, 4)] == [
        "dodge, in games",
        "dodge, in the quiz",
    ]
