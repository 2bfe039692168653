"""What a visitor does with the site's own commands and files."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playing import lines_of
from playwright.sync_api import expect
from repositories import commit, git
from servers import first_legal
from writers import writer

import pacbench


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
def test_the_submit_commands_lead_through_the_gate(page, cli, serve, full_entries, tmp_path):
    shutil.copytree(full_entries / "slower", "board/src/replays/slower")
    os.chdir("board")
    git("init", "--quiet", "--initial-branch", "main")
    commit()
    os.chdir("..")
    cli("site", "board/src/replays", "-o", "site").expect(0)
    page.goto((tmp_path / "site/index.html").as_uri())
    steps = []
    for button in page.locator("#submit .copy").all():
        button.press("Enter")
        expect(button).to_have_text("Copied")
        steps += page.evaluate("navigator.clipboard.readText()").splitlines()
    # pacbench is installed already.
    script = "\n".join(step for step in steps if "venv" not in step and "pip " not in step)
    script = script.replace("MY-FORK", "board").replace("MODEL", "gpt-4o-mini")
    who = {
        f"GIT_{role}_{part}": "a" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | who | {"PATH": path, "OPENAI_BASE_URL": serve(writer()).url}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, "It would take rank" in done.stdout) == (0, True), done
    os.chdir("board")
    assert "src/replays/my-model/seed-099.zst" in git("diff", "--name-only", "main", "my-model")


@pytest.mark.slow
def test_all_that_a_confirmed_entry_shows_is_from_its_fresh_games(page, cli, serve, tmp_path):
    url = serve(first_legal).url
    player = pacbench.endpoint(url, view="routes")
    pacbench.record(player, "replays/mine", name="Mine", by="alice", trained=False)
    pacbench.audit("replays/mine", player, sample=5, fresh=100, keep=True, by="carol")
    own, fresh = (
        {game[0]["seed"]: game[-1]["score"] for game in map(lines_of, Path(folder).glob("*.zst"))}
        for folder in ("replays/mine", "replays/mine/fresh")
    )
    (row,) = pacbench.leaderboard().to_dict()["entries"]
    questions = sum(lines_of(path)[-1]["decisions"] for path in Path().glob("*/mine/fresh/*.zst"))
    assert (row["high_score"], row["questions"]) == (max(fresh.values()), questions)
    assert row["own_mean"] == pytest.approx(sum(own.values()) / 100)

    cli("site", "replays", "-o", "site").expect(0)
    page.goto((tmp_path / "site/index.html").as_uri())
    expect(page.locator(".ranking td.own")).to_have_text(f"{row['own_mean']:,.0f}")
    page.get_by_text("Step through it").press("Enter")
    expect(page.locator("#verdict")).to_contain_text(f"{row['high_score']:,} points")
    page.get_by_text("← All games").press("Enter")
    expect(page.locator(".games tbody td:first-child")).to_have_text(list(map(str, sorted(fresh))))
    watched = page.locator("a[href^='seed-']").evaluate_all("all => all.map((a) => a.pathname)")
    assert {int(Path(each).stem.removeprefix("seed-")) for each in watched} == set(fresh)
    zipfile.ZipFile("site/entries/mine/games.zip").extractall("download")
    cli("verify", "download/mine").expect(0, out=f"{row['mean']:,.0f}")
