"""Drives the play page, on a clock that the test turns."""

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


def finish(page):
    page.keyboard.press("ArrowRight")
    run_for(page, 600)
    return page.inner_text("#score")
