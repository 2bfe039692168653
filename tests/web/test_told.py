"""An entry's page says all that its model was told, as text, and how to repeat the run."""

import json
import random
import re
from pathlib import Path

import pytest
from playing import ROOT, lines_of, posix_only, relabel
from playwright.sync_api import expect
from processes import run_script
from writers import CHAT, writer

import pacbench
from pacbench.ranking.entries import load_entries
from pacbench.web.briefing import Briefing

LONG = " ".join(random.Random(0).choices((ROOT / "LICENSE").read_text("utf-8").split(), k=7500))
NASTY = "it's $(touch pwned) `x` !! \\ </pre><img src=x onerror=alert(1)>\n\n  two lines on"


def told(page, cli, tmp_path):
    cli("site", "-o", "site").expect(0)
    page.goto((tmp_path / "site/entries/one/index.html").as_uri())
    return page.locator("#told pre").all_text_contents()


@posix_only
@pytest.mark.parametrize(
    "system",
    [NASTY, f"@/etc/hostname {NASTY}", f"\x1b[2J\u202e\t{NASTY}"],
    ids=["quotes", "at", "unseen"],
)
def test_its_texts_are_whole_and_its_command_repeats_the_run(page, cli, serve, tmp_path, system):
    server = serve(writer())
    Path("system.txt").write_text(system, encoding="utf-8")
    flags = ["--system", "@system.txt", "--prefill", "-He goes", "--extra-body", '{"user": "a\'b"}']
    flags += ["--model", "m/1", "--max-tokens", 77, "--view", "maze", "--rules", "wild-1"]
    cli("record", server.url + CHAT, *flags, "--seeds", "4-5", "-o", "replays/one").expect(0)
    shown, prefill, extra_body, _, question, command = told(page, cli, tmp_path)
    assert (shown, prefill, json.loads(extra_body)) == (system, "-He goes", {"user": "a'b"})
    assert question in [request.body["messages"][1]["content"] for request in server.requests]
    assert server.requests[-1].body["messages"][0]["content"] == shown
    expect(page.locator("#told")).to_contain_text(re.compile(r"Token limit\s*77"))
    run_script(command.replace("http://127.0.0.1:8787", server.url + CHAT), tmp_path)
    assert lines_of("runs/one/seed-005.zst")[0] == lines_of("replays/one/seed-005.zst")[0]
    assert not Path("pwned").exists()


@pytest.mark.parametrize(
    ("template", "has_command"),
    [("Go $legal", True), ("Go $legal\n", False), ("Go\r$legal", False)],
)
def test_no_command_is_shown_that_would_change_the_template(serve, template, has_command):
    player = pacbench.endpoint(serve(writer()).url + CHAT, prompt=template)
    pacbench.record(player, "replays/one", seeds=[1])
    assert bool(Briefing(load_entries(Path("replays"), print)[0]).command) == has_command


def test_a_header_cannot_aim_the_command_at_an_address_or_a_folder(page, cli, tmp_path):
    cli("record", "bot:habit", "--seeds", 1, "-o", "replays/one").expect(0)
    for player, start in [
        ({"protocol": "chat", "provider": "https://a.test", "model": "m"}, "http://127.0.0.1:8787"),
        ({"protocol": "chat", "provider": "openai", "model": "m"}, "openai/m"),
        ({"protocol": "hf", "model": "/home/me", "revision": "0" * 40}, "hf/./FOLDER"),
        ({"protocol": "hf", "model": "a/b", "revision": "0" * 40}, f"hf/a/b@{'0' * 40}"),
    ]:
        relabel(Path("replays/one"), player=player | {"view": "image", "prompt": 1})
        assert told(page, cli, tmp_path)[-1].startswith(f"pacbench record {start} ")
        expect(page.locator("#told img")).to_have_js_property("naturalWidth", 672)


@pytest.mark.firefox
@pytest.mark.usefixtures("screen")
def test_a_very_long_system_prompt_is_whole_in_the_viewer_too(page, cli, serve, tmp_path):
    cli(
        "record", serve(writer()).url + CHAT, "--system", LONG, "--seeds", 1, "-o", "replays/one"
    ).expect(0)
    assert told(page, cli, tmp_path)[0] == LONG
    page.get_by_text("The viewer").click()
    page.click("#to-sent")
    expect(page.locator("#request")).to_contain_text(json.dumps(LONG))
    expect(page.locator("#request")).to_be_in_viewport()
    page.click("#sent-next")
    expect(page.locator("#sent summary")).to_have_text("What the model was sent at decision 1")
    expect(page.locator("#sent summary")).to_be_in_viewport()
