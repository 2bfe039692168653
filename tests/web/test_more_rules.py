"""One row of RULEBOOKS adds a set of rules, to every command and to the site."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playing import ROOT
from playwright.sync_api import expect
from servers import Server, first_legal

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, server = tmp_path_factory.mktemp("more-rules"), Server(first_legal)
    paths = [os.environ.get("PYTHONPATH"), str(ROOT / "tests"), str(ROOT / "scripts")]
    own = {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "XDG_STATE_HOME": str(folder)}
    program = [sys.executable, Path(__file__).with_name("more_rules.py"), server.url]
    try:
        subprocess.run(program, cwd=folder, env=os.environ | own, check=True)
    finally:
        server.close()
    return folder


@pytest.fixture
def ran(folder):
    return json.loads((folder / "ran.json").read_text())


def failures(results):
    del results["python"]
    return {name: (code, output.strip()) for name, (code, output) in results.items() if code}


def test_a_row_that_recombines_what_exists_needs_nothing_more(ran):
    results = ran["pack-1"]
    assert "The ghosts hunt as a pack" in results["python"].pop("prompt")
    assert results["python"] == {"gym": "pack-1", "fresh": ["pack-1"] * 2, "fixed": 4}
    assert "on 4 positions of quiz-pack-1" in results["quiz"][1]
    assert failures(results) == {"hard quiz": (2, "Error: the rules pack-1 have no hard quiz")}


def test_a_row_with_new_ghosts_and_no_quiz_says_what_it_lacks(ran):
    results, no_quiz = ran["straight-1"], "the rules straight-1 have no quiz"
    assert "eats a power pellet. The ghosts go straight on.\n" in results["python"].pop("prompt")
    assert results["python"] == {"gym": "straight-1", "fresh": ["straight-1"] * 2, "fixed": no_quiz}
    assert '"hunting":"The ghosts go straight on."' in results["export"][1]
    failed = failures(results)
    assert list(failed) == ["play", "quiz", "hard quiz", "suite with a quiz"]
    assert failed["play"] == (2, "Error: the browser has no implementation of the rules straight-1")
    assert failed["quiz"] == (2, f"Error: {no_quiz}")
    assert no_quiz in failed["suite with a quiz"][1]


def test_the_help_the_leaderboard_and_the_site_use_the_rows_words(ran, folder):
    def text_of(pattern):
        return next(folder.glob(f"site/{pattern}")).read_text("utf-8")

    assert "Under the rules straight-1, no ghost aims." in " ".join(ran["record --help"][1].split())
    assert "Pack hunts, with hints" in ran["leaderboard"][1]
    assert ran["site -o site"][0] == 0
    assert "Calm mazes, with hints" in text_of("rankings/straight-1-*")
    assert "--rules pack-1" in text_of("index.html")
    assert text_of("models/*").count("That sets") == 2
    assert "What pack hunts cost it" in text_of("models/*")


def test_the_browser_plays_a_recombined_row(page, folder):
    page.goto((folder / "pack-1/watch.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text("verified in your browser")
    page.goto((folder / "pack-1/play.html").as_uri())
    expect(page.locator("#rules")).to_have_value("pack-1")
    expect(page.locator("#advice")).to_contain_text("the pack is in the arcade's maze")


def test_a_page_says_that_it_lacks_new_ghosts(page, folder):
    page.goto((folder / "straight-1/watch.html").as_uri())
    expect(page.locator("#verdict")).to_have_text(
        "✗ This game cannot be shown: this page has no implementation of the rules straight-1."
    )
    page.goto((folder / "site/play.html").as_uri() + "#seed=1&rules=straight-1")
    expect(page.locator("#rules option")).to_have_count(3)
    expect(page.locator("#trouble")).to_contain_text("so these are classic-1")
