"""The viewer in a real browser."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playing import COUNT_TONES, KNOWN, ROOT, lines_of, played, rewrite, write_manifest
from playwright.sync_api import expect
from sight import decoded
from writers import CHAT, writer

from pacbench._util.text import listing, share_text
from pacbench.cli import run
from pacbench.prompts.questions.messages import picture_and_text

HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;"
_, *DECISIONS, END = lines_of(KNOWN / "mixed-a.jsonl")
BACKUP = next(index for index, each in enumerate(DECISIONS) if each["outcome"] != "answer")
COUNT_ARROWS = """() => {
    const maze = document.getElementById("maze");
    const { data } = maze.getContext("2d").getImageData(0, 0, maze.width, maze.height);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xffffa6d7).length;
}"""


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    game = shutil.copyfile(KNOWN / "mixed-a.jsonl", folder / "game.zst")
    rewrite(game, lambda lines: lines[BACKUP + 1].update(detail=HOSTILE))
    rewrite(game, lambda lines: lines[39 + 1].update(said=HOSTILE, thought="Left\nor up?"))
    write_manifest(folder, HOSTILE, None)
    assert run(["watch", str(game), "-o", str(folder / "game.html")]) == 0
    return (folder / "game.html").as_uri()


def open_viewer(page, url):
    page.goto(url)
    expect(page.locator("body")).to_have_attribute("data-ready", "true")


def expect_decision(page, index):
    expect(page.locator("#decision")).to_have_text(str(index))
    expect(page.locator("#link")).to_have_attribute("href", f"#tick={DECISIONS[index]['tick']}")
    expect(page.locator("#log [aria-current]")).to_contain_text(DECISIONS[index]["move"])


@pytest.mark.firefox
def test_it_plays_to_the_verified_score_with_no_request(page, viewer):
    open_viewer(page, viewer)
    expect(page.locator("#play")).to_have_text("Pause")
    page.select_option("#speed", "16")
    expect(page.locator("#play")).to_have_text("Play", timeout=120_000)
    expect(page.locator("#score")).to_have_text(f"{END['score']:,}")
    expect(page.locator("#lives i")).to_have_count(0)
    expect(page.locator("#log [aria-current]")).to_be_in_viewport()
    is_firefox = page.context.browser.browser_type.name == "firefox"
    assert page.requested == ([] if is_firefox else [viewer])  # Firefox reports no file.


@pytest.mark.firefox
def test_links_keys_and_clicks_land_on_the_right_decision(page, viewer):
    open_viewer(page, f"{viewer}#tick={DECISIONS[10]['tick'] + 3}")
    for key, index in [("ArrowLeft", 10), ("ArrowLeft", 9), ("ArrowRight", 10), ("Home", 0)]:
        page.keyboard.press(key)
        expect_decision(page, index)
    page.locator("#log button").nth(90).click()
    expect_decision(page, 90)
    page.click("#next")
    expect_decision(page, 91)
    page.locator("#marks .backup").first.dispatch_event("click")
    expect_decision(page, BACKUP)
    page.locator("#seek").fill(str(DECISIONS[5]["tick"]))
    expect_decision(page, 5)
    page.keyboard.press("End")
    expect(page.locator("#score")).to_have_text(f"{END['score']:,}")


def test_stepping_visits_every_decision(page, viewer):
    open_viewer(page, f"{viewer}#tick=0")
    visited = page.evaluate(
        """count => Array.from({length: count}, () => {
            const byId = (id) => document.getElementById(id);
            const here = [byId("decision").textContent, byId("link").hash];
            byId("next").click();
            return here;
        })""",
        len(DECISIONS),
    )
    assert visited == [[str(n), f"#tick={each['tick']}"] for n, each in enumerate(DECISIONS)]


def test_the_overlay_of_targets_toggles_by_key(page, viewer):
    open_viewer(page, f"{viewer}#tick=30")
    pictures = []
    for _ in range(3):
        pictures.append(page.evaluate("document.getElementById('maze').toDataURL()"))
        page.keyboard.press("t")
    assert pictures[0] == pictures[2] != pictures[1]


@pytest.mark.firefox
def test_html_in_a_name_or_a_detail_stays_text(page, viewer):
    open_viewer(page, f"{viewer}#tick={DECISIONS[BACKUP]['tick']}")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#note")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def test_the_models_words_show_as_text_at_a_last_chance(page, viewer):
    open_viewer(page, f"{viewer}#tick=0")
    expect(page.locator("#words")).to_be_empty()
    page.click("#deaths summary")
    page.locator("#deaths button").first.click()
    for place in ("#words", "#deaths .words"):
        expect(page.locator(place)).to_have_text(f"It thought: Left or up?It said: {HOSTILE}")
    expect(page.locator("img")).to_have_count(0)


SLOW_GAME = ROOT / "replays" / "smollm2-135m-instruct" / "seed-085.zst"


@pytest.fixture(scope="module")
def slow_viewer(tmp_path_factory):
    path = tmp_path_factory.mktemp("viewer") / "slow.html"
    assert run(["watch", str(SLOW_GAME), "-o", str(path)]) == 0
    return path.as_uri()


@pytest.mark.firefox
def test_the_page_judges_explains_and_rounds_as_inspect_does(page, slow_viewer, cli):
    open_viewer(page, f"{slow_viewer}#tick=0")
    expect(page.locator("#verdict")).to_have_text("✓ verified in your browser: 790 points")
    expect(page.locator("body")).to_have_attribute("data-judged", "true")
    report = json.loads(cli("inspect", SLOW_GAME, "--json").out)
    rows = page.locator("#log button").evaluate_all(
        "rows => rows.map((row) => [row.title, row.children[3].firstChild.data])"
    )
    assert {each["wrong"] for each in report["decisions"]} == {True, False}
    for (title, move), each in zip(rows, report["decisions"], strict=True):
        verdict = f"Wrong ({each['skill']}): better {listing(each['better'], 'or')}"
        assert title == (verdict if each["better"] else "")
        odds = each["probabilities"].get(each["move"])
        assert move == each["move"] + ("" if odds is None else f" {share_text(odds)}")
    stories = page.locator("#deaths span").all_inner_texts()
    assert stories == [death["summary"] for death in report["deaths"]]
    page.locator("#deaths button").first.click()
    assert f"decision {page.inner_text('#decision')} at" in stories[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (f'"score":{END["score"]}', '"score":99999', "another score"),
        (END["digest"], END["digest"][::-1], "another digest"),
        ('"seed":2000', '"seed":2001', "refused"),
        ('"clock":"realtime"', '"clock":"other"', "no real clock"),
        ('"inputs":[', '"inputs":[[0,"timeout"],', "refused"),
    ],
)
@pytest.mark.firefox
def test_a_tampered_page_is_refused(page, viewer, tmp_path, old, new, cause):
    text = Path(url2pathname(urlsplit(viewer).path)).read_text("utf-8")
    assert old in text
    (tmp_path / "forged.html").write_text(text.replace(old, new), "utf-8")
    page.goto((tmp_path / "forged.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text(cause)
    assert "verified" not in page.inner_text("body")
    expect(page.locator("#maze")).to_be_hidden()


def test_the_address_follows_and_a_rounds_first_decision_reloads_as_itself(page, slow_viewer):
    open_viewer(page, f"{slow_viewer}#tick=0")
    page.locator("#log button").nth(5).click()
    page.check("#targets")
    page.click("#link")
    expect(page.locator("#link")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page.reload()
    expect(page.locator("#decision")).to_have_text("5")
    expect(page.locator("#legend")).to_contain_text("Pinky aims four tiles ahead")
    expect(page.locator("#mode")).to_have_text("scatter")
    page.keyboard.press(",")  # The death, in the same tick.
    page.reload()
    expect(page.locator("#decision")).to_have_text("4")


def test_a_move_that_was_never_made_is_shown_so(page, slow_viewer, cli):
    open_viewer(page, f"{slow_viewer}#decision=27")
    expect(page.locator("#note")).to_contain_text("caught after 0.98 s of waiting, and never moved")
    expect(page.locator("#odds .taken")).to_have_count(0)
    expect(page.locator("#odds .wall")).to_have_text("left6% wall")
    cli("inspect", SLOW_GAME).expect(
        0, out="caught by Pinky after 0.98 s of waiting: he never moved"
    )


def test_watch_opens_at_a_decision(page, cli, tmp_path):
    cli("watch", SLOW_GAME, "-o", "at.html", "--decision", 19).expect(0)
    open_viewer(page, (tmp_path / "at.html").as_uri())
    expect(page.locator("#decision")).to_have_text("19")
    expect(page.locator("#note")).to_contain_text("Last chance: right would have saved him")
    assert page.evaluate(COUNT_ARROWS) > 0


@pytest.mark.parametrize("control", ["#next", "#targets", "#speed"])
def test_the_keys_go_on_working_after_a_click(page, slow_viewer, control):
    open_viewer(page, f"{slow_viewer}#decision=10")
    if control == "#speed":
        page.focus(control)
        page.select_option(control, "2")
    else:
        page.click(control)
    before = int(page.inner_text("#decision")), page.is_checked("#targets")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#decision")).to_have_text(str(before[0] - 1))
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")
    assert page.is_checked("#targets") == before[1]


@pytest.mark.parametrize(("width", "height"), [(390, 700), (844, 390), (740, 360)])
def test_on_a_phone_the_maze_stays_in_sight_and_nothing_jumps(page, slow_viewer, width, height):
    page.set_viewport_size({"width": width, "height": height})
    open_viewer(page, f"{slow_viewer}#tick=0")
    expect(page.locator("#odds")).to_be_in_viewport(ratio=1)
    places = set()
    for number in (3, 4, 20, 27):
        page.locator("#log button").nth(number).click()
        expect(page.locator("#maze")).to_be_in_viewport(ratio=0.95)
        places.add(page.evaluate("document.querySelector('.log').offsetTop"))
    log, footer = (page.locator(name).bounding_box() for name in (".log", "footer"))
    assert len(places) == 1
    assert log["y"] + log["height"] <= footer["y"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cut_off = "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert page.locator("#log button > :last-child").evaluate_all(cut_off) == 0


@pytest.mark.parametrize("view", ["maze", "image"])
@pytest.mark.firefox
def test_it_shows_exactly_what_was_sent_under_wild_rules(page, cli, serve, tmp_path, view):
    server = serve(writer())
    flags = ("--view", view, "--rules", "wild-1", "--seeds", 5, "--system", HOSTILE)
    cli("record", server.url + CHAT, *flags, "-o", "game.zst").expect(0)
    cli("watch", "game.zst", "-o", "game.html").expect(0)
    sent = played(server)
    open_viewer(page, (tmp_path / "game.html").as_uri() + "#decision=6&targets")
    expect(page.locator("#legend")).to_contain_text("hunt as a pack")
    page.click("#sent summary")
    page.click("#next")
    picture, text = picture_and_text(sent[7].body["messages"][1])
    expect(page.locator("#request")).to_contain_text(re.compile(re.escape(text)))
    expect(page.locator("#request")).to_contain_text(HOSTILE)
    expect(page.locator("#request canvas")).to_have_count(int(view == "image"))
    if picture:
        drawn = page.locator("#request canvas").evaluate("canvas => canvas.toDataURL()")
        assert (decoded(drawn.partition(",")[2]) == decoded(picture)).all()


@pytest.mark.usefixtures("screen")
def test_a_late_answer_is_blamed_and_not_an_exit_that_could_not_save_him(page, slow_viewer, cli):
    open_viewer(page, f"{slow_viewer}#decision=20")
    expect(page.locator("#note")).to_contain_text(re.compile("He was caught after .* of waiting"))
    expect(page.locator("#note")).not_to_contain_text("Wrong")
    assert page.evaluate(COUNT_ARROWS) == 0
    (lines,) = re.findall(r"(?m)^ *20 .*\n.*", cli("inspect", SLOW_GAME).out)
    assert "of waiting: he never moved" in lines
    assert "better" not in lines


@pytest.mark.usefixtures("screen")
def test_a_backup_move_and_the_pages_terms_are_explained(page, slow_viewer):
    open_viewer(page, f"{slow_viewer}#decision=3")
    expect(page.locator("#note")).to_contain_text("No answer came in time")
    expect(page.locator("#note")).to_contain_text("so the backup rule moved for it")
    page.click("#terms summary")
    for term in ("Backup rule", "Dodge", "Trap", "Graze", "Hunt"):
        expect(page.locator(f"dt:text-is('{term}') + dd")).to_be_visible()


def test_the_seed_and_the_clock_are_written_from_the_verified_game(page, cli, tmp_path):
    cli("watch", SLOW_GAME, "-o", "game.html")
    path = tmp_path / "game.html"
    before, game, after = path.read_text("utf-8").partition('<script id="game"')
    path.write_text(re.sub(r"(?i)seed 85|realtime", "edited", before) + game + after, "utf-8")
    open_viewer(page, path.as_uri() + "#decision=27")
    expect(page.locator("header p")).to_contain_text("Seed 85 · classic-1 · realtime clock · ✓")
    expect(page.locator("#lives")).to_have_attribute("aria-label", "1 life")


@pytest.mark.usefixtures("screen")
def test_the_deaths_the_legend_and_the_controls_are_on_the_first_screen(page, viewer):
    open_viewer(page, f"{viewer}#decision=39&targets")
    for told in ("four to the left when he faces up", "eyes of an eaten ghost", "A square marks"):
        expect(page.locator("#legend")).to_contain_text(told)
    expect(page.locator("#play")).to_be_in_viewport(ratio=1)
    expect(page.locator("#legend h2")).to_be_in_viewport(ratio=1)
    assert page.locator(".deaths").evaluate("(card) => card.scrollHeight <= card.offsetHeight")
    page.locator("footer").scroll_into_view_if_needed()
    is_covered = """(footer) => {
        const { left, right, top } = footer.getBoundingClientRect();
        const above = [left + 9, right - 9].map((x) => document.elementFromPoint(x, top + 4));
        return above.some((each) => !footer.contains(each));
    }"""
    assert not page.locator("footer").evaluate(is_covered)


def test_on_a_phone_focus_clears_the_maze_and_a_mark_takes_a_finger(page, viewer):
    page.set_viewport_size({"width": 390, "height": 720})
    open_viewer(page, f"{viewer}#decision=39")
    page.focus("#terms summary")
    for _ in range(14):
        page.keyboard.press("Shift+Tab")
        maze, focus = (page.locator(name).bounding_box() for name in (".screen", ":focus"))
        assert focus["y"] >= maze["y"] + maze["height"] - 1, page.locator(":focus").inner_text()
    page.evaluate("scrollTo(0, 0)")
    mark = page.locator("#marks .death").first.bounding_box()
    page.mouse.click(mark["x"] + mark["width"] / 2 - 8, mark["y"] + mark["height"] / 2 - 6)
    expect(page.locator("#link")).to_have_attribute("href", re.compile("&before"))


def test_there_is_sound_only_once_it_is_asked_for(page, slow_viewer):
    page.add_init_script(COUNT_TONES)
    open_viewer(page, slow_viewer)
    expect(page.locator("#score")).to_have_text(re.compile("^[1-9]"))
    assert page.evaluate("tones") == 0
    page.check("#sound")
    page.wait_for_function("() => tones > 0")


def open_stored(page, cli, tmp_path, entry, seed, decision=0):
    game = ROOT / f"replays/{entry}/seed-{seed:03}.zst"
    cli("watch", game, "--decision", decision, "-o", "stored.html", "--force").expect(0)
    page.goto((tmp_path / "stored.html").as_uri())
    return game


def test_a_fatal_move_is_not_blamed_on_a_prize_and_no_note_is_cut_off(page, cli, tmp_path):
    open_stored(page, cli, tmp_path, "smollm2-135m-instruct", 1, 24)
    expect(page.locator("#note")).to_contain_text("fatal once he had to wait")
    page.keyboard.press("Home")
    for _ in range(25):
        assert page.locator("#note").evaluate("(note) => note.scrollHeight <= note.clientHeight")
        page.keyboard.press("ArrowRight")


def test_the_viewer_gives_the_odds_and_the_exits_that_the_commands_give(page, cli, tmp_path):
    game = open_stored(page, cli, tmp_path, "ppo", 3)
    deaths = json.loads(cli("inspect", game, "--json").out)["deaths"]
    expect(page.locator("#deaths li > div > span")).to_have_text([d["summary"] for d in deaths])
    game = open_stored(page, cli, tmp_path, "smollm2-135m-instruct", 98, 10)
    sure = re.search(r"decision 10: went \w+ \((\d+%) sure", cli("review", game).out)[1]
    expect(page.locator("#odds :is(.taken, .meant)")).to_contain_text(sure)
