"""The viewer shows a model's notes, and exactly what a model with a memory was sent."""

import json
import random
import re
from pathlib import Path

import pytest
from playing import KNOWN, ROOT, rewrite
from playwright.sync_api import expect
from sight import decoded

import pacbench
from pacbench.game.replay.verification import load_replay
from pacbench.players.requests import body_of
from pacbench.prompts.questions.messages import picture_and_text

HOSTILE = "</script><img src=x onerror=alert(1)>\n$& goes on for long enough to be cut out"
WORDS = (ROOT / "LICENSE").read_text("utf-8").split()


def open_at(page, cli, number):
    cli("watch", "game.zst", "-o", "game.html", "--force").expect(0)
    page.goto(f"{Path('game.html').resolve().as_uri()}#decision={number}")
    page.click("#to-sent")


def expect_texts_in_order(page, texts):
    shown = re.compile(".*".join(map(re.escape, texts)), re.DOTALL)
    expect(page.locator("#request pre")).to_have_text(shown)


def recorded(tmp_path, notes=(), **settings):
    """Records a game, and returns the messages that each of its questions came in."""
    sent = {}

    def model(messages):
        text = picture_and_text(messages[-1])[1]
        sent[json.dumps(messages)] = messages
        move = re.findall(r"\b(up|left|down|right)\b", text.rpartition("\n")[2])[0]
        return json.dumps({"notes": f"{HOSTILE} {len(sent)}", "move": move}) if notes else move

    pacbench.record(pacbench.chat_player(model, **settings), tmp_path / "game.zst", seeds=[5])
    return list(sent.values())[-len(load_replay(str(tmp_path / "game.zst")).decisions) :]


@pytest.mark.firefox
def test_each_decision_shows_its_note_as_text_and_the_next_request_holds_it(page, cli, tmp_path):
    sent = recorded(tmp_path, notes=True, memory="notes")
    note = load_replay("game.zst").decisions[3].reply.notes
    rewrite(Path("game.zst"), lambda lines: (lines[6].pop("notes"), lines[7].update(notes="")))
    open_at(page, cli, 3)
    expect(page.locator("#memory")).to_have_text(f"It noted: {note}")
    page.keyboard.press("ArrowRight")
    assert note in sent[4][0]["content"]
    expect_texts_in_order(page, [sent[4][0]["content"]])
    for lead in ("It wrote no new note, so this one stands: </script>", "It emptied its note."):
        page.keyboard.press("ArrowRight")
        expect(page.locator("#memory")).to_contain_text(lead)
    expect(page.locator("img")).to_have_count(0)


def test_a_history_shows_every_message_and_each_questions_own_picture(page, cli, tmp_path):
    sent = recorded(tmp_path, memory="history", view="image")
    open_at(page, cli, 8)
    for number, questions in ((8, 9), (9, 5)):
        pictures, texts = zip(*map(picture_and_text, sent[number][::2]), strict=True)
        expect(page.locator("#request canvas")).to_have_count(questions)
        expect_texts_in_order(page, texts)
        drawn = page.locator("#request canvas").evaluate_all("all => all.map((c) => c.toDataURL())")
        for one, other in zip(drawn, pictures, strict=True):
            assert (decoded(one.partition(",")[2]) == decoded(other)).all()
        page.keyboard.press("ArrowRight")
    expect(page.locator("#memory")).to_have_count(0)


@pytest.mark.parametrize("memory", ["history", "notes"])
def test_the_requests_of_a_five_minute_game_fit_the_page(page, cli, memory):
    def give_memory(lines):
        lines[0]["player"] = {"protocol": "anthropic", "model": "m", "prompt": 3, "wording": 2}
        lines[0]["player"] |= {"view": "full", "memory": memory}
        for number, line in enumerate(lines[1:-1] if memory == "notes" else ()):
            line["notes"] = " ".join(random.Random(number).choices(WORDS, k=400))[:2000]

    Path("game.zst").write_bytes((KNOWN / "time-cap-a.jsonl").read_bytes())
    rewrite(Path("game.zst"), give_memory)
    replay = load_replay("game.zst")
    last = len(replay.decisions) - 1
    open_at(page, cli, last)
    (body,) = (
        body_of(referee, replay.settings.player)
        for referee, _ in replay.questions()
        if len(referee.decisions) == last
    )
    contents = [each["content"] for each in body["messages"][::2]]
    expect_texts_in_order(page, [c if isinstance(c, str) else c[0]["text"] for c in contents])
    assert Path("game.html").stat().st_size < 1_000_000
