"""The overview, the models' pages and the headline, on a board of several conditions."""

import os
import re
import shutil
from dataclasses import replace

import pytest
from playing import ODDS_PLAYER, cycling, relabel, settings_of, write_games, write_manifest
from playwright.sync_api import expect

import pacbench
from pacbench.ranking.board import rank_entries
from pacbench.ranking.entries import load_entries
from pacbench.web.addresses import SiteUrls
from pacbench.web.charts import ScoreAxis
from pacbench.web.overview import front_headline
from pacbench.web.site import build_site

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
def test_each_model_has_one_row_and_a_page_that_sets_its_entries_side_by_side(page, site, entries):
    visit(page, site)
    expect(page.locator(".overview thead a")).to_have_count(4)
    expect(page.locator("tr.model")).to_have_count(5)
    alice, mallory = (page.locator("tr.model", has_text=f"by {by}") for by in ("alice", "mallory"))
    own = [entries[name] for name in ("slow", "bare", "wild")]
    expect(alice.locator(".score")).to_have_text([entry.score.text for entry in own])
    expect(mallory.locator(".missing")).to_have_count(3)
    expect(alice.locator(".place").first).to_have_text(
        re.compile("between bot:habit and bot:random|every baseline")
    )
    assert "not entered" in alice.inner_text().lower()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    alice.locator("th a").click()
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
    page.locator(".overview .wild-1").press("Enter")
    expect(page.locator(".meaning:visible")).to_contain_text("the ghosts hunt as a pack")
    page.keyboard.press("Escape")
    expect(page.locator(".meaning:visible")).to_have_count(0)
    page.locator(".overview .trained").click()
    expect(page.locator("#label-trained")).to_be_in_viewport(ratio=1)
    label, meaning = (
        page.locator(name).bounding_box() for name in (".overview .trained", "#label-trained")
    )
    assert abs(label["y"] - meaning["y"]) < meaning["height"] + 40


def test_the_filter_reaches_every_table_and_rank_and_keeps_an_entry_that_did_not_say(page, site):
    visit(page, site, RANKING)
    page.click("summary")
    for choice, hidden, models in [
        ("Not trained on this game", "Policy", 3),
        ("Trained on it", "Slow", 2),
    ]:
        page.get_by_label(choice, exact=True).check()
        assert hidden not in page.inner_text("#ranking")
        expect(page.locator(".plain tr.model:visible")).to_have_count(2 * models)
        expect(
            page.locator(".ranking tr.model:visible", has_text="training not stated")
        ).to_have_count(1)
        ranks = "".join(page.locator(".ranking tr.model:visible .rank").all_inner_texts())
        assert ranks[0] == "1"
        assert max(re.findall(r"\d", ranks)) == str(models)
    page.locator(".plain a:visible").first.click()
    expect(page.locator("#told")).to_be_attached()
    page.go_back()
    expect(page.locator(".plain").first).to_be_visible()


def test_the_headline_is_true_of_any_board(entries):
    def headline(*names, **changed):
        chosen = [entries[name] for name in names] + list(changed.values())
        return front_headline(rank_entries(chosen).tables)

    assert headline("habit") == "No model is ranked yet."
    assert headline("policy").startswith(
        "No general model is ranked yet. Policy, which was trained"
    )
    alone = headline("policy", "bare", "random")
    assert alone.startswith(
        "slow is the only model ranked on the realtime clock, from the bare maze"
    )
    assert f"Random play scores more, at {entries['random'].score.text}." in alone
    assert "self-reported" in alone
    assert headline("policy", "silent").startswith("Among models not marked as trained")
    slow = entries["slow"]
    agent = replace(
        slow, settings=slow.settings._replace(player=replace(slow.settings.player, agent=True))
    )
    assert "among agents" in headline(agent=agent)
    assert "among agents" not in headline("slower", agent=agent)


def test_even_one_entry_gets_an_axis_to_read(entries):
    for entry in entries.values():
        assert len(ScoreAxis(rank_entries([entry]).standings).ticks) >= 2
