import hashlib
import html
import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from playing import (
    ROOT,
    cycling,
    posix_only,
    relabel,
    rewrite,
    settings_of,
    write_games,
    write_manifest,
)
from processes import run_script
from repositories import git
from writers import writer

from pacbench.game.referee import Reply


@pytest.fixture
def runs(tmp_path):
    for name in ("one", "Two #2"):
        write_games(tmp_path / "replays" / name, range(3), cycling(1500))
    return tmp_path / "replays"


def test_every_link_is_relative_and_leads_somewhere(cli, runs, tmp_path):
    cli("site", "-o", "site").expect(0)
    pages = list(tmp_path.glob("site/**/*.html"))
    assert len(pages) == 3 + 2 * 4
    for page in pages:
        for link in re.findall(r'(?:href|src)="([^"#]+)', page.read_text("utf-8")):
            assert link.startswith("data:") or (page.parent / link).is_file()
            assert not link.startswith("/")
    downloaded = tmp_path / "site/entries/one/seed-001.zst"
    assert downloaded.read_bytes() == (runs / "one/seed-001.zst").read_bytes()


def test_a_rebuild_removes_only_its_own_stale_files(cli, runs, tmp_path):
    cli("site", "-o", "site")
    mine = [
        tmp_path / "site/CNAME",
        tmp_path / "site/entries/one/seed-000.zst",
        tmp_path / "outside",
    ]
    for path in mine:
        path.write_text("mine")
    ledger = tmp_path / "site/.pacbench-site.json"
    hash_of_mine = hashlib.sha256(b"mine").hexdigest()
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"../outside": [hash_of_mine]}))
    shutil.rmtree(runs / "one")
    cli("site", "-o", "site").expect(0)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert os.listdir("site/entries/one") == ["seed-000.zst"]


def test_it_does_not_overwrite_anothers_page(cli, runs, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    ran = cli("site", "-o", ".")
    ran.expect(1, err="index.html is in the way")
    assert sorted(os.listdir()) == ["index.html", "replays"]


def test_a_forged_game_stops_the_build(cli, runs):
    rewrite(runs / "one/seed-001.zst", lambda lines: lines[-1].update(score=99_999))
    assert (cli("site", "-o", "site").code, os.listdir()) == (1, ["replays"])


def text_of(path):
    page = re.sub(r"(?s)<(script|style|head)>.*?</\1>", "", Path(path).read_text("utf-8"))
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


def test_a_paused_only_board_leads_with_its_model(cli, replays):
    shutil.rmtree(replays / "slow")
    relabel(replays / "slower", player={"protocol": "bot", "model": "random"})
    paused = settings_of("paused", 60_000, view="routes")
    write_games(replays / "calm", range(100), lambda referee: Reply("error", 1), paused)
    write_manifest(replays / "calm", "Calm", "carol")
    cli("site", "-o", "site", "--repo", "https://github.com/Carol/board.git").expect(0)
    text = text_of("site/index.html")
    order = [
        "The best game of Calm",
        "with hints, paused clock",
        "baseline Random moves",
        "The ghosts wait for each answer",
        "It picks an exit at random",
    ]
    assert re.search(".*".join(order), text), text
    assert 'class="chooser"' not in Path("site/index.html").read_text("utf-8")
    folder = "https://carol.github.io/board/entries/calm/"
    assert Path("site/entries/calm/badge.md").read_text("ascii").endswith(f"({folder}index.html)\n")
    assert "paused" in ElementTree.parse("site/entries/calm/badge.svg").getroot().get("aria-label")
    assert f'"og:url" content="{folder}"' in Path("site/entries/calm/index.html").read_text("utf-8")
    assert "Chance Random moves avoids a ghost" in text_of("site/entries/calm/index.html")


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "https://a.b/$(rm)", "https://me:key@a.b/c"]
)
def test_an_address_that_a_shell_or_a_browser_would_act_on_is_refused(cli, runs, url):
    cli("site", "-o", "site", "--repo", url).expect(2, err="plain web address")


@posix_only
@pytest.mark.slow
def test_a_new_board_builds_empty_and_its_own_steps_enter_a_model(cli, serve, tmp_path):
    """The Pages workflow in the docs, and then the commands on the page that it builds."""
    board = tmp_path / "board"
    (board / "replays").mkdir(parents=True)
    (board / "replays" / ".gitkeep").touch()
    git("init", "--quiet", board)
    git("-C", board, "add", ".")
    git("-C", board, "commit", "--quiet", "--message", "Start")
    workflow = yaml.safe_load((ROOT / "examples/workflows/pages.yml").read_text("utf-8"))
    steps = "\n".join(step["run"] for step in workflow["jobs"]["build"]["steps"] if "run" in step)
    said = run_script(steps, board, RUNNER_TEMP=str(tmp_path), GITHUB_REPOSITORY="carol/board")
    assert "holds no entry yet" in said
    assert "There are no entries yet." in text_of("site/index.html")
    for form in ("table", "markdown", "csv", "json"):
        cli("leaderboard", "board/replays", "--format", form).expect(0, err="no entry yet")

    submit = Path("site/index.html").read_text("utf-8").partition('id="submit"')[2]
    pasted = html.unescape("\n".join(re.findall(r"(?s)<pre>(.*?)</pre>", submit)))
    assert "pip install git+https://github.com/OWNER/pacbench" in pasted
    pasted = pasted.replace("https://github.com/my-login/board", str(board))
    provider = serve(writer())
    author = {
        f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    said = run_script(pasted, tmp_path, OPENAI_BASE_URL=f"{provider.url}/v1", **author)
    assert "It would take rank 1" in said
    assert provider.requests[-1].headers["Authorization"] == "Bearer my-key"
    assert "replays/my-model" in git("-C", board, "show", "--stat", "my-model")


def test_a_badges_markdown_is_written_only_where_it_would_work(cli, runs):
    cli("site", "-o", "site").expect(0, err="No badge.md is written")
    assert not Path("site/entries/one/badge.md").exists()
    assert "ADDRESS-OF" not in text_of("site/entries/one/index.html")
