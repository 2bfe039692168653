"""Two games side by side, in a real browser."""

import re
import shutil

import pytest
from playing import cycling, lines_of, settings_of, write_games, write_manifest
from playwright.sync_api import expect

from pacbench.cli import run
from pacbench.game.referee import ANSWER, Reply

HOSTILE = "</script><img src=x onerror=alert(1)>"
PARTING = 6


def straying(referee):
    (usual,) = cycling(0)(referee).odds
    others = [way for way in referee.legal() if way != usual]
    return Reply(ANSWER, choice=usual if len(referee.decisions) < PARTING else others[0])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("versus")
    for folder, name, ask in [
        ("steady", "Steady", cycling(0)),
        ("stray", HOSTILE, straying),
        ("tardy", "Tardy", cycling(2000)),
    ]:
        write_manifest(write_games(root / "replays" / folder, (7, 8), ask), name, None)
    wild = settings_of()._replace(rules="wild-1")
    write_games(root / "replays" / "wild", [7], cycling(0), wild)
    assert run(["site", str(root / "replays"), "-o", str(root / "site")]) == 0
    return root


def game(root, entry, seed=7):
    return root / "replays" / entry / f"seed-00{seed}.zst"


def watch(page, cli, tmp_path, *games):
    cli("watch", *games, "-o", "both.html").expect(0)
    page.goto((tmp_path / "both.html").as_uri())


def scores_of(*games):
    return [f"{lines_of(path)[-1]['score']:,}" for path in games]


@pytest.mark.usefixtures("screen")
@pytest.mark.firefox
def test_it_opens_where_they_part_and_plays_both_on_one_clock(page, cli, root, tmp_path):
    games = game(root, "steady"), game(root, "stray")
    watch(page, cli, tmp_path, *games)
    one, other = (lines_of(path)[PARTING + 1] for path in games)
    expect(page.locator("#parting")).to_contain_text(f"They part at decision {PARTING}")
    expect(page.locator("#parting")).to_contain_text(
        f"Steady goes {one['move']}, and {HOSTILE} goes {other['move']}."
    )
    expect(page.locator("#link")).to_have_attribute("href", f"#tick={one['tick']}")
    for each in [*page.locator("canvas").all(), page.locator("#play")]:
        expect(each).to_be_in_viewport(ratio=1)
    page.click("#play")
    expect(page.locator("#link")).not_to_have_attribute("href", f"#tick={one['tick']}")
    page.click("#play")
    clocks = page.locator(".hud > :nth-child(3)").all_text_contents()
    assert clocks[0] == clocks[1]
    page.keyboard.press("End")
    expect(page.locator(".hud > :first-child")).to_have_text(scores_of(*games))


@pytest.mark.parametrize(
    ("other", "told"), [("steady", "the same, move for move"), ("tardy", "after a wait of")]
)
def test_a_wait_parts_them_too_and_equal_games_never_part(page, cli, root, tmp_path, other, told):
    watch(page, cli, tmp_path, game(root, "steady"), game(root, other))
    expect(page.locator("#parting")).to_contain_text(told)


def test_games_under_other_rules_are_refused(cli, root):
    cli("watch", game(root, "steady"), game(root, "wild")).expect(2, err="seed 7 of wild-1")


@pytest.mark.usefixtures("screen")
@pytest.mark.parametrize("scheme", ["file", "http"])
@pytest.mark.firefox
def test_two_entries_are_chosen_on_the_site_and_a_link_shares_them(page, root, host, scheme):
    site = f"{root.as_uri() if scheme == 'file' else host(root)}/site"
    page.goto(f"{site}/entries/tardy/index.html")
    page.get_by_text("watch it beside another entry").click()
    expect(page.locator("#a")).to_have_value("tardy")
    expect(page.locator("#b > option")).to_have_count(2)
    expect(page.locator("#b optgroup[disabled] option")).to_contain_text("wild-1")
    expect(page.locator("#whose")).to_contain_text("the authors' own games")
    expect(page.get_by_text("Open this game").first).to_have_attribute(
        "href", re.compile("entries/tardy/seed-007.html")
    )
    page.select_option("#b", "stray")
    page.select_option("#seed", "8")
    scores = " and ".join(scores_of(game(root, "tardy", 8), game(root, "stray", 8)))
    verdict = f"Seed 8 · classic-1 · ✓ verified in your browser: {scores} points."
    expect(page.locator("#verdict")).to_have_text(verdict)
    page.locator("#seek").fill("300")
    page.click("#link")
    assert page.url == f"{site}/versus.html#a=tardy&b=stray&seed=8&tick=300"
    page.reload()
    expect(page.locator("#verdict")).to_have_text(verdict)
    expect(page.locator("#seek")).to_have_value("300")
    expect(page.locator("h2")).to_have_text(["Tardy", HOSTILE])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("link", "told"),
    [
        ("a=gone&b=tardy", "The entry for the left is not on this site"),
        ("a=tardy&b=tardy", "An entry cannot play beside itself"),
        ("a=tardy&b=wild", "wild played under wild-1, and not classic-1, so"),
        ("a=wild", "it takes two entries"),
    ],
)
def test_a_link_that_cannot_be_followed_says_so(page, root, link, told):
    page.goto(f"{(root / 'site/versus.html').as_uri()}#{link}")
    expect(page.locator("#verdict")).to_contain_text(told)


def test_two_games_of_one_name_are_told_apart(page, cli, root, tmp_path):
    for name, entry in [("before", "steady"), ("after", "stray")]:
        shutil.copy(game(root, entry), f"{name}.zst")
    write_manifest(tmp_path, "Mine", None)
    watch(page, cli, tmp_path, "before.zst", "after.zst")
    expect(page.locator("#parting")).to_contain_text(
        re.compile(r"\(before.zst\) goes.*\(after.zst\) goes")
    )
    page.set_viewport_size({"width": 740, "height": 340})
    for name in ("#play", "#seek"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)


def test_a_missing_game_is_reported_at_once(page, root, host, tmp_path):
    shutil.copy(root / "site/versus.html", tmp_path)
    page.goto(f"{host(tmp_path)}/versus.html")
    expect(page.locator("#verdict")).to_contain_text("did not load", timeout=15_000)
    page.trouble.clear()
