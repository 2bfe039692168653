import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

IS_FIREFOX = os.environ.get("PACBENCH_BROWSER") == "firefox"
# The headless shell is the same browser without its windows, and takes a third less time.
CHROMIUMS = ["chromium-headless-shell", "google-chrome", "chromium", "chromium-browser"]
NAMES = ["firefox", "firefox-esr"] if IS_FIREFOX else CHROMIUMS
PROGRAM = next(filter(None, map(shutil.which, NAMES)), None)
# A stock Firefox can emulate no media features, and grants no permissions.
NO_EMULATION = dict.fromkeys(
    ["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null"
)
OPTIONS = NO_EMULATION if IS_FIREFOX else {"permissions": ["clipboard-read", "clipboard-write"]}
PLAIN_HOST = "http://board.test"  # Unlike 127.0.0.1, it is not a secure context.
SCREENS = {"phone": (390, 720), "desktop": (1366, 640)}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not PROGRAM:
        pytest.skip(f"the browser tests need one of {', '.join(NAMES)} on the PATH")
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            reads_clipboard = {"dom.events.testing.asyncClipboard": True}
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=PROGRAM, firefox_user_prefs=reads_clipboard
            )
        else:
            launched = playwright.chromium.launch(executable_path=PROGRAM)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """Fails its test on any console error, dialog or request that leaves the machine."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, **OPTIONS)
    page.requested, page.trouble = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: page.trouble.append(message.text))
    page.on("pageerror", lambda error: page.trouble.append(error))
    page.on("dialog", lambda dialog: page.trouble.append(dialog))
    yield page
    page.close()
    assert page.trouble == []
    own = ("file:", "blob:", "http://127.0.0.1:", f"{PLAIN_HOST}/")
    assert all(url.startswith(own) for url in page.requested)


@pytest.fixture(params=SCREENS)
def screen(request, page):
    """Runs a test at each size."""
    width, height = SCREENS[request.param]
    page.set_viewport_size({"width": width, "height": height})


@pytest.fixture
def host(page):
    """Gives a folder an address on plain http. The browser is handed the files, with no socket."""

    def address_of(folder):
        def hand_over(route):
            path = folder / urlsplit(route.request.url).path[1:]
            route.fulfill(path=path) if path.is_file() else route.fulfill(status=404)

        page.route(f"{PLAIN_HOST}/**", hand_over)
        return PLAIN_HOST

    return address_of
