"""A person's game, in a real browser whose clock the test turns."""

import json

import pytest
from playing import cycling, lines_of, write_games, write_manifest
from playwright.sync_api import expect

# A screen of so many frames a second. Keys are real events, pressed between its frames.
SCREEN = """
const addressFor = URL.createObjectURL;
URL.createObjectURL = (blob) => addressFor((window.offered = blob));
let callback = null, now = 0;
window.requestAnimationFrame = (next) => { callback = next; return 1; };
window.cancelAnimationFrame = () => { callback = null; };
window.runFor = (seconds, hertz) => {
  for (let frame = 0; frame < seconds * hertz && callback; frame++) {
    const due = callback;
    callback = null;
    due((now += 1000 / hertz));
  }
};
"""


@pytest.fixture
def game(page, cli, tmp_path):
    write_manifest(write_games(tmp_path / "replays" / "a", [0], cycling(0)), "Rival", None)
    cli("play", "--seed", 0, "-o", "play.html").expect(0)
    page.add_init_script(SCREEN)
    page.goto((tmp_path / "play.html").as_uri())
    expect(page.locator(".when-ready")).to_contain_text("cannot turn back between them")
    return page


def run_for(page, seconds, hertz=10):
    page.evaluate("([seconds, hertz]) => runFor(seconds, hertz)", [seconds, hertz])


def download(page, folder):
    path = folder / page.get_attribute("#download", "download")
    folder.mkdir(parents=True, exist_ok=True)
    if page.context.browser.browser_type.name == "firefox":  # Its driver is told of no downloads.
        path.write_text(page.evaluate("offered.text()"))
        return path
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path)
    return path


def test_a_game_by_keys_verifies_to_the_score_on_screen(game, cli, tmp_path):
    for key in ["ArrowRight", "ArrowDown", "a", "ArrowUp", "d", "s"] * 3:
        game.keyboard.press(key)
        run_for(game, 1.3)
    run_for(game, 600)
    name = download(game, tmp_path / "runs" / "me").name
    header, *decisions, end = lines_of(tmp_path / "runs" / "me" / name)
    assert header["player"] == {"protocol": "human"}
    assert any(each["wait"] and each["outcome"] == "answer" for each in decisions)
    assert any(each["outcome"] == "timeout" for each in decisions)
    cli("verify", "runs").expect(0, out=f"score {game.inner_text('#score')}.")
    expect(game.locator("#outcome")).to_contain_text(f"You scored {end['score']:,} on seed 0")
    expect(game.locator("#standings")).to_contain_text("Rival")
    for command in (["watch", "-o", "game.html"], ["review"], ["export", "-o", "-"]):
        cli(*command, f"runs/me/{name}").expect(0)
    (tmp_path / "runs" / "me" / name).rename(tmp_path / "runs" / "me" / "seed-000.zst")
    (entry,) = json.loads(cli("leaderboard", "runs", "--format", "json").out)["unranked"]
    assert "a person as its player" in entry["reason"]


def test_a_turn_is_queued_for_the_next_junction_and_otherwise_he_goes_straight(game, tmp_path):
    """Seed 0 starts at (15,5). Row 5 then has junctions at 18, 21 and 26, where it ends."""
    game.keyboard.press("ArrowRight")
    run_for(game, 0.7)
    game.keyboard.press("ArrowDown")
    run_for(game, 0.1)
    expect(game.locator("#queued")).to_have_text("↓ down")
    run_for(game, 600)
    moves = [(each["move"], each["wait"]) for each in lines_of(download(game, tmp_path))[1:4]]
    assert moves == [("right", 0), ("right", 0), ("down", 0)]


@pytest.mark.parametrize("hertz", [30, 144])
def test_it_runs_at_one_speed_on_any_screen(game, hertz):
    game.keyboard.press("ArrowRight")
    run_for(game, 2.08, hertz)
    expect(game.locator("#time")).to_have_text("0:02.0")


def test_a_swipe_steers_and_a_hidden_tab_pauses(game):
    game.mouse.move(300, 300)
    game.mouse.down()
    game.mouse.move(360, 305)
    game.mouse.up()
    run_for(game, 1)
    expect(game.locator("#score")).not_to_have_text("0")
    game.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    game.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    time = game.inner_text("#time")
    run_for(game, 5)
    expect(game.locator(".notice.when-paused")).to_be_visible()
    assert game.inner_text("#time") == time
    game.keyboard.press("Space")
    run_for(game, 1)
    assert game.inner_text("#time") > time


def test_a_game_under_wild_rules_verifies_and_has_only_its_own_rivals(game, cli, tmp_path):
    game.select_option("#rules", "wild-1")
    game.reload()
    game.keyboard.press("ArrowRight")
    run_for(game, 600)
    path = download(game, tmp_path)
    assert lines_of(path)[0]["rules"] == "wild-1"
    cli("verify", path).expect(0, out=f"score {game.inner_text('#score')}.")
    expect(game.locator("#standings li")).to_have_count(1)
