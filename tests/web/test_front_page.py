"""The front page and the models' pages, on a board of several conditions."""

import os
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playing import ODDS_PLAYER, cycling, relabel, settings_of, write_games, write_manifest
from playwright.sync_api import expect

import pacbench
from pacbench.analysis.totals import Score
from pacbench.game.replay.verification import load_replay
from pacbench.ranking.board import rank_entries
from pacbench.ranking.entries import load_entries
from pacbench.web.addresses import SiteUrls
from pacbench.web.charts import ScoreAxis
from pacbench.web.models import headline, place_among
from pacbench.web.rendering import render
from pacbench.web.site import build_site
from pacbench.web.viewer import game_inputs

RANKING = "rankings/classic-1-hints-realtime.html"


@pytest.fixture(scope="module")
def entries(full_entries, tmp_path_factory):
    """Alice's model stands in three conditions. Mallory has taken its name for a fourth."""
    root = shutil.copytree(full_entries, tmp_path_factory.mktemp("overview") / "replays")

    def copy(source, folder, name, by, trained=False, **player):
        relabel(shutil.copytree(root / source, root / folder), player=ODDS_PLAYER | player)
        write_manifest(root / folder, name, by, trained=trained)

    copy("slower", "bare", "slow", "Alice", view="maze", model="other")
    copy("slow", "taken", "Slow", "mallory", view="image")
    copy("slow", "policy", "Policy", "carol", trained=True)
    copy("slower", "silent", "نموذج!", "dan", trained=None)
    write_games(root / "wild", range(100), cycling(1400), settings_of()._replace(rules="wild-1"))
    write_manifest(root / "wild", "Slow", "alice")
    for bot in ("habit", "random"):
        pacbench.record(f"bot:{bot}", root / bot, name=f"bot:{bot}")
    return {entry.id: entry for entry in load_entries(root, print)}


@pytest.fixture(scope="module")
def site(entries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    files = build_site(rank_entries(list(entries.values())), SiteUrls(), None, lambda: None)
    for name, data in files.items():
        os.makedirs((folder / name).parent, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def visit(page, site, path="index.html"):
    page.goto((site / path).as_uri())


@pytest.mark.firefox
@pytest.mark.usefixtures("screen")
def test_the_first_screen_has_a_sentence_a_game_that_plays_and_a_ranking(page, site):
    visit(page, site)
    for part in ("h1", "#maze", ".ranking tbody tr"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".hud span").first).to_have_text(re.compile("^[1-9]"))
    files = {url.removeprefix("file://") for url in page.requested if url.startswith("file:")}
    assert sum(map(os.path.getsize, files)) < 500_000
    expect(page.locator(".ranking tr.baseline", has_text="Random moves")).to_be_visible()
    twins = page.locator(".ranking tr", has_text=re.compile(r"Policy|Slow\s+by alice"))
    expect(twins.locator(".rank")).to_have_text([re.compile("\u2013.*tie", re.DOTALL)] * 2)
    assert all(row.locator(".tag").count() <= 2 for row in page.locator(".ranking tr").all())
    page.get_by_role("button", name="Pause").press("Enter")
    expect(page.locator("#play")).to_have_text("Play")


def test_the_game_stands_still_for_a_visitor_who_wants_less_motion(page, site):
    page.emulate_media(reduced_motion="reduce")
    visit(page, site)
    expect(page.locator("#play")).to_have_text("Play")
    still = page.locator(".screen").screenshot()
    page.wait_for_timeout(300)
    assert page.locator(".screen").screenshot() == still
    before = page.inner_text(".hud")
    page.locator("#play").press("Space")
    expect(page.locator(".hud")).not_to_have_text(before, use_inner_text=True)


@pytest.mark.parametrize("width", [360, 768, 820, 1366])
@pytest.mark.parametrize("models", [1, 60])
def test_every_row_reads_whole_at_any_width(page, entries, tmp_path, models, width):
    slow = entries["slow"]
    names = [f"organisation/{'A-long-name-' * (n % 6)}{n}" for n in range(models)]
    rows = [
        replace(slow, id=f"m{n}", manifest=replace(slow.manifest, name=name))
        for n, name in enumerate(names)
    ]
    (table,) = rank_entries([*rows, entries["random"]]).tables
    game = game_inputs(load_replay(f"{slow.folder}/seed-000.zst"), with_words=False)
    shown = {"table": table, "offered": [table], "path": "", "game": game, "games": 100}
    (tmp_path / "index.html").write_bytes(
        render("index.html", urls=SiteUrls(), unranked=[], **shown)
    )
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, tmp_path)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    edges = "cells => cells.map((cell) => cell.getBoundingClientRect().right)"
    rights = page.locator(".ranking td.score").evaluate_all(edges)
    assert (len(rights), max(rights) <= width) == (models + 1, True)
    spills = "rows => rows.some((row) => row.scrollHeight > row.offsetHeight + 1)"
    assert not page.locator(".ranking tbody tr").evaluate_all(spills)
    assert page.locator(".ranking td.plot").first.bounding_box()["width"] > 120


@pytest.mark.firefox
@pytest.mark.usefixtures("screen")
def test_one_control_offers_the_conditions_and_a_model_has_its_own_side_by_side(
    page, site, entries
):
    visit(page, site)
    page.locator(".chooser summary").press("Enter")
    expect(page.locator(".chooser a")).to_have_count(4)
    page.locator(".chooser a", has_text="New mazes").press("Enter")
    expect(page.locator(".ranking tr.model")).to_have_count(1)
    page.locator(".ranking tr.model a").click()
    page.get_by_text("All its conditions").click()
    own = [entries[name] for name in ("slow", "bare", "wild")]
    expect(page.locator("a.score")).to_have_text([entry.score.text for entry in own])
    for card, harder in [("#hints", own[1]), ("#new-mazes", own[2])]:
        (pair,) = pacbench.compare(own[0].folder, harder.folder, allow="other-rules").pairs
        margin = pair.interval[1] - pair.difference
        expect(page.locator(card)).to_contain_text(f"{abs(pair.difference):,.0f} ± {margin:,.0f}")
    expect(page.locator("#hints")).to_contain_text("also differ in their model")
    expect(page.locator(".entries")).to_contain_text("of 4")


@pytest.mark.firefox
@pytest.mark.usefixtures("screen")
def test_a_label_explains_itself_to_a_key_and_to_a_finger(page, site):
    visit(page, site)
    trained = page.locator(".ranking .tag.trained")
    for key in ("Escape", "Tab"):
        trained.press("Enter")
        expect(page.locator(".meaning:visible")).to_contain_text("learnt from this game")
        page.keyboard.press(key)
        expect(page.locator(".meaning:visible")).to_have_count(0)
    trained.click()
    expect(page.locator("#label-trained")).to_be_in_viewport(ratio=1)
    label, meaning = trained.bounding_box(), page.locator("#label-trained").bounding_box()
    assert abs(label["y"] - meaning["y"]) < meaning["height"] + 40


def test_the_filter_keeps_only_what_it_says_and_changes_no_rank(page, site):
    visit(page, site, RANKING)
    page.locator(".more summary").last.click()
    rank = page.locator(".ranking tr", has_text="Policy").locator(".rank").inner_text()
    for choice, hidden, models in [
        ("Not trained on this game", "Policy", 2),
        ("Trained on it", "Slower", 1),
    ]:
        page.get_by_label(choice, exact=True).check()
        assert hidden not in page.inner_text(".ranking")
        expect(page.locator(".ranking tr.model:visible")).to_have_count(models)
        expect(page.locator(".plain tr.model:visible")).to_have_count(2 * models)
    assert page.locator(".ranking tr.model:visible .rank").inner_text() == rank


def test_a_tie_is_never_called_a_win(entries):
    def told(*names):
        return headline(rank_entries([entries[name] for name in names]).tables[0])

    assert told("habit") == "No model is ranked here yet."
    assert "Policy (self-reported and trained) leads" in told("policy", "random")
    assert "ties for the lead with 1 other" in told("policy", "slow")
    random = entries["random"]
    places = [
        place_among(SimpleNamespace(score=Score(random.score.mean + gap, 88)), [random])
        for gap in (14, -7, 500)
    ]
    assert places == ["tied with “Random moves”"] * 2 + ["above every baseline"]


def test_even_one_entry_gets_an_axis_to_read(entries):
    for entry in entries.values():
        assert len(ScoreAxis(rank_entries([entry]).standings).ticks) >= 2
