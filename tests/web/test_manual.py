"""The manual's search, in a real browser."""

import functools
import re
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer

import pytest
from playing import ROOT
from playwright.sync_api import expect
from web.test_site_in_browser import QuietHandler

ANSWERS = {
    "How do I run a suite?": "studies.html",
    "how to score a LoRA adapter": "models.html",
    "how to submit a model": "submitting.html",
}


@pytest.mark.slow
def test_a_question_in_plain_words_finds_its_page_first(page, tmp_path):
    pytest.importorskip("zensical")
    subprocess.run([sys.executable, ROOT / "scripts/build_manual.py", "manual"], check=True)
    handler = functools.partial(QuietHandler, directory=tmp_path / "manual")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/index.html", wait_until="networkidle")
        page.keyboard.press("ControlOrMeta+k")
        expect(page.get_by_role("combobox")).to_be_focused()
        for question, answer in ANSWERS.items():
            page.keyboard.press("ControlOrMeta+a")
            page.keyboard.type(question)
            first = page.locator("a[href*='h=']").first
            expect(first).to_have_attribute("href", re.compile(re.escape(answer)))
        server.shutdown()
