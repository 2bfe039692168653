"""A site on which one model plays in fog and without, with each memory and with none."""

import shutil

import pytest
from playing import cycling, relabel, settings_of, write_games, write_manifest
from playwright.sync_api import expect

from pacbench.analysis.review_text import JUDGED_WITH_FULL_SIGHT
from pacbench.ranking.board import rank_entries
from pacbench.ranking.entries import load_entries
from pacbench.web.addresses import SiteUrls
from pacbench.web.site import build_site

CHAT = {"protocol": "chat", "provider": "openai", "model": "m", "prompt": 3, "view": "fog"}
PLAYERS = {
    "bare": CHAT | {"view": "maze"},
    "fog": CHAT,
    "history": CHAT | {"memory": "history"},
    "notes": CHAT | {"memory": "notes"},
    "agent": CHAT | {"agent": True},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fog")
    games = write_games(
        folder / "games", range(100), cycling(1900), settings_of()._replace(rules="wild-1")
    )
    for name, player in PLAYERS.items():
        relabel(shutil.copytree(games, folder / "replays" / name), player=player)
        write_manifest(folder / "replays" / name, "Own" if name == "agent" else "Model", "alice")
    board = rank_entries(load_entries(folder / "replays", print))
    for name, data in build_site(board, SiteUrls(), folder / "cache", lambda: None).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def test_fog_has_its_own_tables_and_a_way_to_play_in_it(page, site):
    page.goto((site / "index.html").as_uri())
    expect(page.locator(".chooser a", has_text="in fog")).to_have_count(2)
    page.goto((site / "rankings/wild-1-fog-realtime-agents.html").as_uri())
    for label in ("agent", "with history", "with notes"):
        expect(page.locator(".ranking small", has_text=label)).to_have_count(1)
    page.get_by_text("Play in this fog yourself").click()
    expect(page.locator("#view")).to_have_value("fog")
    expect(page.locator("#rules")).to_have_value("wild-1")


def test_only_an_entry_in_fog_is_said_to_be_judged_with_full_sight(site):
    texts = {name: (site / f"entries/{name}/index.html").read_text("utf-8") for name in PLAYERS}
    assert {name for name in texts if JUDGED_WITH_FULL_SIGHT not in texts[name]} == {"bare"}


@pytest.mark.parametrize("memory", ["history", "notes"])
def test_a_memory_is_neither_an_agent_nor_assistance(page, site, memory):
    page.goto((site / f"entries/{memory}/index.html").as_uri())
    expect(page.locator("h1 .tag")).to_have_text([f"with {memory}"])
    expect(page.locator("#told .command")).to_contain_text(f"--memory {memory}")
    expect(page.locator("#told")).to_contain_text("is no help from its author")
    expect(page.locator("#told")).not_to_contain_text("agent")
    expect(page.locator("#share svg")).to_contain_text(f"with {memory}")


def test_a_models_page_sets_fog_against_the_bare_maze_and_a_memory_against_none(page, site):
    page.goto(next((site / "models").glob("model-*")).as_uri())
    expect(page.locator("#fog strong")).to_have_count(1)
    expect(page.locator("#memory strong")).to_have_count(2)
    expect(page.locator("#memory")).to_contain_text("with notes")
    expect(page.locator("#memory")).not_to_contain_text("also differ")
