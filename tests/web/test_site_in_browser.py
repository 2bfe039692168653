import functools
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playing import cycling, lines_of, write_games, write_manifest
from playwright.sync_api import expect

from pacbench.cli import run

HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;"
RANKING = "rankings/classic-1-hints-realtime.html"
SCROLL_DOWN_TO = "cell => scrollTo(0, cell.getBoundingClientRect().top - 100)"  # Never sideways.


@pytest.fixture(scope="module")
def site(full_entries, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    entry = shutil.copytree(full_entries / "slow", root / "replays" / "slow")
    write_manifest(entry, HOSTILE, "alice", 'https://example.com/"><img>')
    write_games(root / "replays" / "Hasty Run", range(100, 140, 2), cycling(2000))
    assert run(["site", str(root / "replays"), "-o", str(root / "sub/path")]) == 0
    return root


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("scheme", "width"), [("file", 390), ("http", 1280)])
@pytest.mark.firefox
def test_the_site_works_from_disk_and_under_a_sub_path(page, site, scheme, width):
    best = max(lines_of(path)[-1]["score"] for path in site.glob("replays/slow/*.zst"))
    page.set_viewport_size({"width": width, "height": 800})
    handler = functools.partial(QuietHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = site.as_uri() if scheme == "file" else f"http://127.0.0.1:{server.server_port}"
        page.goto(f"{root}/sub/path/index.html")
        expect(page.locator(".hud span").first).to_have_text(re.compile("^[1-9]"))
        steps = {
            ".ranking tbody a": "**/slow/index.html",
            "text=All its conditions": "**/models/*",
            "a.score": "**/slow/index.html",
            "a.card": "**/seed-*.html",
        }
        for link in (*steps, None):
            expect(page.locator("main, header").first).to_contain_text(HOSTILE)
            expect(page.locator("img")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if link:
                page.locator(link).first.press("Enter")
                page.wait_for_url(steps[link])
        expect(page.locator("header")).to_contain_text(f"verified in your browser: {best:,} points")
        server.shutdown()


def open_page(page, site, path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((site / "sub/path" / path).as_uri())


def test_on_a_phone_reasons_wrap_and_names_stay(page, site):
    open_page(page, site, "index.html")
    reason = page.locator("td.prose:visible").bounding_box()
    assert reason["x"] + reason["width"] <= 390
    open_page(page, site, RANKING)
    page.locator(".more summary").last.click()
    table = page.locator("details .scroller").last
    table.evaluate("(box) => { box.scrollLeft = 9999; }")
    assert table.evaluate("(box) => box.scrollLeft") > 100
    assert table.locator("tbody th").bounding_box()["x"] >= 0


def test_any_game_can_be_watched_and_the_way_back_leads_to_the_list(page, site):
    open_page(page, site, "entries/slow/index.html")
    expect(page.locator(".title p.muted")).to_contain_text("by alice · recorded")
    page.get_by_label("Watch seed 63", exact=True).click()
    expect(page.locator("#verdict")).to_contain_text("verified in your browser")
    page.get_by_text("← All games").click()
    expect(page.locator("#game-63")).to_be_in_viewport()


@pytest.mark.usefixtures("screen")
@pytest.mark.parametrize("way_back", ["link", "history"])
def test_the_list_of_games_sorts_and_keeps_its_place(page, site, host, way_back):
    page.goto(f"{host(site)}/sub/path/entries/slow/index.html")
    page.get_by_role("button", name="Score").click()
    column = page.locator(".games tbody td:nth-child(2)")
    scores = [int(text.replace(",", "")) for text in column.all_inner_texts()]
    assert scores == sorted(scores, reverse=True) != scores[::-1]
    row = page.locator(".games tbody tr").nth(70)
    name = row.get_attribute("id")
    row.get_by_text("Watch").click()
    expect(page.locator("#verdict")).to_contain_text("verified in your browser")
    page.go_back() if way_back == "history" else page.get_by_text("← All games").click()
    expect(row).to_have_id(name)
    expect(row).to_be_in_viewport()


@pytest.mark.parametrize("width", [390, 561, 721, 870, 1001, 1920])
def test_the_score_and_the_skills_show_at_every_width(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((site / "sub/path" / RANKING).as_uri())
    expect(page.locator(".chart h2")).to_contain_text("realtime clock")
    score = page.locator(".ranking td.score").first
    score.evaluate(SCROLL_DOWN_TO)
    expect(score).to_be_in_viewport(ratio=0.99)
    page.locator(".ranking tbody a").first.click()
    chance = page.locator("#skills th", has_text="Chance")
    chance.evaluate(SCROLL_DOWN_TO)
    expect(chance).to_be_in_viewport(ratio=0.99)


def test_focus_stays_clear_of_the_sticky_header(page, site):
    open_page(page, site, "entries/slow/index.html")
    page.get_by_label("Watch seed 40", exact=True).focus()
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        header, link = (page.locator(name).first.bounding_box() for name in (".games th", ":focus"))
        assert link["y"] >= header["y"] + header["height"] - 1


def test_charts_show_in_forced_colours_with_labels_at_the_bins_edges(page, site):
    page.emulate_media(forced_colors="active")
    open_page(page, site, "entries/slow/index.html")
    bar, colour = (
        page.locator(".from-edges li").first,
        "(it) => getComputedStyle(it).backgroundColor",
    )
    assert bar.evaluate(colour) != page.locator(".card").first.evaluate(colour)
    label = bar.locator(".label").bounding_box()
    assert label["x"] + label["width"] / 2 == pytest.approx(bar.bounding_box()["x"], abs=3)


def pasted(page):
    page.goto("data:text/html,<textarea autofocus></textarea>")
    page.locator("textarea").press("ControlOrMeta+v")
    return page.input_value("textarea")


def test_the_badges_snippet_is_copied_with_the_pages_own_address(page, site, host):
    folder = f"{host(site)}/sub/path/entries/slow/"
    page.goto(f"{folder}index.html")
    page.click("#share .copy")
    expect(page.locator("#share .copy")).to_have_text("Copied")
    assert pasted(page).endswith(f"({folder}badge.svg)]({folder}index.html)")


@pytest.mark.usefixtures("screen")
def test_a_link_is_copied_on_plain_http_where_there_is_no_clipboard(page, site, host):
    address = f"{host(site)}/sub/path/entries/slow/seed-000.html#tick=50"
    page.goto(address)
    assert page.evaluate("navigator.clipboard") is None
    page.click("#link")
    expect(page.locator("#link")).to_have_text("Copied")
    assert pasted(page) == address


def test_a_game_without_its_assets_says_why_it_is_not_checked(page, site, tmp_path):
    alone = shutil.copy(site / "sub/path/entries/slow/seed-000.html", tmp_path / "alone.html")
    page.goto(alone.as_uri())
    expect(page.locator("#verdict")).to_contain_text("the site's assets folder is missing")
    page.trouble.clear()


def test_a_players_score_stands_among_the_entries_with_links_to_their_games(page, site):
    page.clock.install()
    page.goto((site / "sub/path/play.html").as_uri() + "#seed=7")
    page.keyboard.press("ArrowLeft")
    while not page.is_visible("#results"):
        page.clock.fast_forward(250)
    score = lines_of(site / "replays/slow/seed-007.zst")[-1]["score"]
    expect(page.locator("#standings li")).to_have_count(2)
    expect(page.locator("#standings")).to_contain_text(HOSTILE)
    outcome = page.inner_text("#outcome")
    page.get_by_text("Watch its game").click()
    expect(page.locator("#verdict")).to_have_text(f"✓ verified in your browser: {score:,} points")
    page.go_back()
    expect(page.locator("#outcome")).to_have_text(outcome)
    expect(page.locator("#standings")).to_be_visible()
    expect(page.locator("#games li")).to_have_count(1)
