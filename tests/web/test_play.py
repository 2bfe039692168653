"""A person's game, in a real browser whose clock the test turns."""

import json

import pytest
from playing import COUNT_TONES, cycling, lines_of, write_games, write_manifest
from playwright.sync_api import expect
from web.at_the_keys import SCREEN, download, finish, run_for


@pytest.fixture
def game(page, cli, tmp_path):
    write_manifest(write_games(tmp_path / "replays" / "a", [0], cycling(0)), "Rival", None)
    cli("play", "--seed", 0, "-o", "play.html").expect(0)
    page.add_init_script(SCREEN + COUNT_TONES)
    page.goto((tmp_path / "play.html").as_uri())
    expect(page.locator("#advice")).to_contain_text("cannot turn back between them")
    return page


def type_seed(game, text):
    game.click("#seed")
    game.keyboard.press("ControlOrMeta+a")
    game.keyboard.type(text)


@pytest.mark.firefox
def test_the_seed_box_takes_keys_and_a_paste_and_lets_tab_leave(game):
    type_seed(game, "128")
    for key in ["Backspace", "ControlOrMeta+a", "ControlOrMeta+c", "End", "ControlOrMeta+v", "Tab"]:
        game.keyboard.press(key)
    expect(game.locator("#rules")).to_be_focused()
    assert game.url.endswith("#seed=1212")


def test_a_game_under_way_outlasts_a_reload_a_visit_elsewhere_and_a_new_address(
    game, cli, tmp_path
):
    game.keyboard.press("ArrowRight")
    run_for(game, 2)
    time, address = game.inner_text("#time"), game.url
    game.reload()
    game.goto((tmp_path / "replays/a/submission.json").as_uri())
    game.goto(address)
    game.evaluate("location.hash = 'seed=9'")
    expect(game.locator("#switch")).to_contain_text("Give up this game")
    expect(game.locator("#time")).to_have_text(time)
    score = finish(game)
    cli("verify", download(game, tmp_path)).expect(0, out=f"score {score}.")
    expect(game.locator("#outcome")).to_contain_text("on seed 0")


@pytest.mark.firefox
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
    expect(game.locator("#alone")).to_contain_text(
        "No entry here has played seed 0 under the rules wild-1"
    )


@pytest.fixture
def touch(game):
    """Real touches on a phone. Each call gives where all the fingers are now."""
    if game.context.browser.browser_type.name == "firefox":
        pytest.skip("only Chromium's driver can move a finger")
    game.set_viewport_size({"width": 390, "height": 720})
    session = game.context.new_cdp_session(game)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})

    def send(kind, *fingers):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    return send


def test_a_curved_swipe_makes_one_turn(game, touch):
    touch("Start", (150, 300))
    for spot in [(180, 302), (200, 330), (202, 380), (202, 420)]:
        touch("Move", spot)
    touch("End")
    expect(game.locator("#queued")).to_have_text("→ right")


def test_a_swipe_outside_the_maze_steers_and_does_not_scroll(game, touch):
    game.keyboard.press("ArrowRight")
    game.evaluate("new Promise((done) => setTimeout(done, 200))")  # For the style to be drawn.
    touch("Start", (200, 700))
    for y in range(680, 560, -20):
        touch("Move", (200, y))
    touch("End")
    run_for(game, 0.1)
    expect(game.locator("#queued")).to_have_text("↑ up")
    assert game.evaluate("scrollY") == 0


def test_a_resting_finger_does_not_confuse_a_swipe(game, touch):
    touch("Start", (60, 200))
    touch("Start", (60, 200), (300, 300))
    touch("Move", (61, 200), (300, 304))
    expect(game.locator("body")).to_have_attribute("data-stage", "ready")
    touch("Move", (61, 200), (300, 350))
    expect(game.locator("#queued")).to_have_text("↓ down")


def test_a_typed_seed_is_the_one_that_a_swipe_plays(game, touch):
    type_seed(game, "42")
    touch("Start", (150, 300))
    touch("Move", (200, 302))
    touch("End")
    run_for(game, 1)
    game.click("#pause")
    expect(game.locator("body")).to_have_attribute("data-stage", "paused")
    assert game.url.endswith("#seed=42")


@pytest.mark.firefox
def test_no_key_or_choice_throws_a_game_away_unasked(game):
    def goes_on(key):
        before = game.inner_text("#time")
        game.keyboard.press(key)
        run_for(game, 1)
        return game.inner_text("#time") > before and game.url.endswith("#seed=0")

    game.locator("#seed").press("Enter")
    game.click("#restart")
    assert goes_on("ArrowRight")
    assert goes_on("Enter")
    game.focus("#rules")
    assert not goes_on("Escape")
    game.focus("#rules")
    assert goes_on("ArrowDown")
    game.select_option("#rules", "wild-1")
    type_seed(game, "5")
    assert not goes_on("Enter")
    assert goes_on("ArrowLeft")
    expect(game.locator("#rules")).to_have_value("classic-1")
    game.select_option("#rules", "wild-1")
    game.click("#switch")
    expect(game.locator("#advice")).to_contain_text("hunt as a pack", use_inner_text=True)


def test_a_kept_game_can_be_watched_and_is_not_kept_twice(game):
    score = finish(game)
    game.reload()
    game.get_by_role("button", name="Watch").click()
    run_for(game, 1)
    assert game.inner_text("#score") not in ("0", score)
    game.keyboard.press("Space")
    run_for(game, 5)
    expect(game.locator("#time")).to_contain_text("0:00.")
    game.select_option("#speed", "4")
    game.click("#pause")
    run_for(game, 1)
    expect(game.locator("#time")).to_contain_text("0:04.")
    run_for(game, 600)
    expect(game.locator("#outcome")).to_contain_text(f"You scored {score} on seed 0")
    expect(game.locator("#games li")).to_have_count(1)


def test_sideways_the_notice_hides_nothing_in_the_maze_and_pause_is_on_the_screen(game):
    game.set_viewport_size({"width": 640, "height": 360})
    maze, notice = (game.locator(name).bounding_box() for name in ("#maze", ".notice.when-ready"))
    assert notice["y"] + notice["height"] <= maze["y"]
    game.keyboard.press("ArrowRight")
    for name in ("#pause", "#maze"):
        expect(game.locator(name)).to_be_in_viewport(ratio=1)


@pytest.mark.usefixtures("screen")
@pytest.mark.firefox
def test_a_finished_game_and_its_replay_outlast_a_reload(game, cli, tmp_path):
    score = finish(game)
    game.reload()
    expect(game.locator("#games li")).to_have_text(
        [f"{score}seed 0, classic-1, your latestWatchDownload"]
    )
    (tmp_path / "kept.jsonl").write_text(game.evaluate("offered.text()"))
    cli("verify", "kept.jsonl").expect(0, out=f"score {score}.")


def test_what_the_browser_kept_may_be_damaged(game):
    game.evaluate("localStorage.setItem('pacbench-games', '[{')")
    game.reload()
    finish(game)
    expect(game.locator("#games li")).to_have_count(1)


@pytest.mark.usefixtures("screen")
def test_a_seed_can_be_chosen_and_a_game_restarted(game):
    type_seed(game, "123456")
    game.keyboard.press("Enter")
    assert game.url.endswith("#seed=123456")
    game.keyboard.press("ArrowRight")
    run_for(game, 2)
    game.click("#restart")
    expect(game.locator("#time")).not_to_have_text("0:00.0")
    game.get_by_text("Give up this game").click()
    expect(game.locator("#time")).to_have_text("0:00.0")
    finish(game)
    expect(game.locator("#outcome")).to_contain_text("on seed 123456.")
    expect(game.locator("#alone")).to_contain_text("run pacbench play --seed 123456")


@pytest.mark.parametrize(
    ("link", "told"),
    [
        ("seed=abc", "“abc” is not a whole number"),
        ("seed=-1", "“-1” is not"),
        ("seed=4294967296", "from 0 to 4,294,967,295, so this is seed 0"),
        ("seed=1&rules=tame-1", "The link's rules are unknown"),
    ],
)
def test_a_bad_link_is_named(game, link, told):
    game.evaluate("link => { location.hash = link; }", link)
    expect(game.locator("#trouble")).to_contain_text(told)
    game.keyboard.press("ArrowRight")
    expect(game.locator("#trouble")).to_be_empty()


def test_a_seed_after_a_question_mark_is_played(game):
    game.goto(game.url.partition("#")[0] + "?seed=31")
    expect(game.locator("#seed")).to_have_value("31")


def test_a_wrong_folder_of_entries_is_named(cli, tmp_path):
    cli("play", "--dir", "gone", "-o", "play.html").expect(2, err="--dir gone is no folder")
    cli("play", "--dir", ".", "-o", "play.html").expect(0, err="no entry in . has seed")


def test_a_held_pause_key_pauses_once_and_shortcuts_are_the_browsers(game):
    game.dispatch_event("body", "keydown", {"key": "в", "code": "KeyD"})  # On a Russian keyboard.
    expect(game.locator("#queued")).to_have_text("→ right")
    game.dispatch_event("body", "keydown", {"key": "p", "code": "KeyP", "ctrlKey": True})
    expect(game.locator("body")).to_have_attribute("data-stage", "playing")
    for _ in range(2):
        game.keyboard.down("p")
    expect(game.locator("body")).to_have_attribute("data-stage", "paused")


def test_a_tie_is_called_one(game, cli, tmp_path):
    finish(game)
    folder = tmp_path / "replays" / "twin"
    download(game, folder).rename(folder / "seed-000.zst")
    write_manifest(folder, "Twin", None)
    cli("play", "--seed", 0, "-o", "play.html", "--force").expect(0)
    game.reload()
    finish(game)
    expect(game.locator("#outcome")).to_contain_text("of 2 entries, and ties with 1.")
    places = [game.locator("#standings li", has_text=name) for name in ("You", "Twin")]
    assert len({each.locator("span").first.inner_text() for each in places}) == 1


def test_there_is_sound_only_once_it_is_asked_for(game):
    game.keyboard.press("ArrowRight")
    run_for(game, 0.5)
    assert (game.evaluate("tones"), game.inner_text("#score") != "0") == (0, True)
    game.check("#sound")
    run_for(game, 1)
    assert game.evaluate("tones") > 0
