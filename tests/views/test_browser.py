"""The viewer and the site in a real browser."""

import functools
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playing import KNOWN, lines_of, rewrite, write_manifest
from playwright.sync_api import expect, sync_playwright

from pacbench.cli import run

CHROMIUM = next(
    filter(None, map(shutil.which, ["google-chrome", "chromium", "chromium-browser"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need Chromium on the PATH")

HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;"
_, *DECISIONS, END = lines_of(KNOWN / "mixed-a.jsonl")
BACKUP = next(index for index, each in enumerate(DECISIONS) if each["outcome"] != "answer")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    game = shutil.copyfile(KNOWN / "mixed-a.jsonl", folder / "game.zst")
    rewrite(game, lambda lines: lines[BACKUP + 1].update(detail=HOSTILE))
    rewrite(game, lambda lines: lines[39 + 1].update(said=HOSTILE, thought="Left\nor up?"))
    write_manifest(folder, HOSTILE, None)
    assert run(["watch", str(game), "-o", str(folder / "game.html")]) == 0
    return (folder / "game.html").as_uri()


@pytest.fixture
def page():
    """Fails its test on any console error, dialog or request that leaves the machine."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.requested, trouble = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        yield page
        browser.close()
    assert trouble == []
    assert all(url.startswith(("file:", "http://127.0.0.1:")) for url in page.requested)


def open_viewer(page, url):
    page.goto(url)
    expect(page.locator("body")).to_have_attribute("data-ready", "true")


def expect_decision(page, index):
    expect(page.locator("#decision")).to_have_text(str(index))
    expect(page.locator("#link")).to_have_attribute("href", f"#tick={DECISIONS[index]['tick']}")
    expect(page.locator("#log [aria-current]")).to_contain_text(DECISIONS[index]["move"])


def test_it_plays_to_the_verified_score_with_no_request(page, viewer):
    open_viewer(page, viewer)
    expect(page.locator("#play")).to_have_text("Pause")
    page.select_option("#speed", "16")
    expect(page.locator("#play")).to_have_text("Play", timeout=120_000)
    expect(page.locator("#score")).to_have_text(f"{END['score']:,}")
    expect(page.locator("#lives i")).to_have_count(0)
    expect(page.locator("#log [aria-current]")).to_be_in_viewport()
    assert page.requested == [viewer]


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
            const here = [byId("decision").textContent, byId("link").hash];
            byId("next").click();
            return here;
        })""",
        len(DECISIONS),
    )
    assert visited == [[str(n), f"#tick={each['tick']}"] for n, each in enumerate(DECISIONS)]


def test_the_viewer_shows_the_same_post_mortems_as_inspect(page, viewer, cli):
    open_viewer(page, f"{viewer}#tick=0")
    report = cli("inspect", KNOWN / "mixed-a.jsonl").out
    shown = page.locator("#deaths span").all_inner_texts()
    assert [text in report for text in shown] == [True] * 3
    page.locator("#deaths button").first.click()
    assert f"decision {page.inner_text('#decision')} at" in shown[0]


def test_the_overlay_of_targets_toggles_by_key(page, viewer):
    open_viewer(page, f"{viewer}#tick=30")
    pictures = []
    for _ in range(3):
        pictures.append(page.evaluate("byId('maze').toDataURL()"))
        page.keyboard.press("t")
    assert pictures[0] == pictures[2] != pictures[1]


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


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("scheme", "width"), [("file", 390), ("http", 1280)])
def test_the_site_works_from_disk_and_under_a_sub_path(page, cli, replays, tmp_path, scheme, width):
    write_manifest(replays / "slow", HOSTILE, "alice", 'https://example.com/"><img>')
    cli("site", "-o", "sub/path").expect(0)
    best = max(lines_of(path)[-1]["score"] for path in replays.glob("slow/*.zst"))
    page.set_viewport_size({"width": width, "height": 800})
    handler = functools.partial(QuietHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = tmp_path.as_uri() if scheme == "file" else f"http://127.0.0.1:{server.server_port}"
        page.goto(f"{root}/sub/path/index.html")
        page.locator("iframe").scroll_into_view_if_needed()
        expect(page.frame_locator("iframe").locator("#score")).to_have_text(re.compile("^[1-9]"))
        expect(page.locator(".ranking tbody .rank").first).to_contain_text("1")
        for link in (".ranking tbody a", "a.card", None):
            expect(page.locator("main, header").first).to_contain_text(HOSTILE)
            expect(page.locator("img")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if link:
                page.locator(link).first.press("Enter")
                page.wait_for_url("**/slow/index.html" if "ranking" in link else "**/seed-*.html")
        expect(page.locator("header")).to_contain_text(f"verified at {best:,} points")
        server.shutdown()
