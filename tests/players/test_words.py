"""The notes that keep what a model said and thought, and the secrets kept out of them."""

import json
import random

import pytest
from playing import KNOWN, as_text, lines_of
from servers import Response, except_at, first_legal
from writers import CHAT, completion, ways_in, writer

from pacbench.errors import ReplayError
from pacbench.game.replay.verification import load_replay, verify_bytes

KEY = "sk-MARKER-0123456789abcdef"


def test_the_end_of_each_is_kept_and_shown_at_the_last_chance(cli, serve):
    behaviour = writer("Well. " * 100 + "\n\x1b[2J::error::\nAnswer: {way}", "Hmm. " * 500 + "Done")
    cli("record", serve(behaviour).url + CHAT, "-o", "game.zst", "--prompt", 2).expect(0)
    first = lines_of("game.zst")[1]
    assert (len(first["said"]), len(first["thought"])) == (500, 2000)
    assert first["said"].endswith("\nAnswer: up")
    ran = cli("inspect", "game.zst").expect(0, out=" it thought:\n").expect(0, out="Hmm. Done\n")
    assert "    | \\x1b[2J::error::\n    | Answer: " in ran.out
    assert json.loads(cli("inspect", "game.zst", "--json").out)["decisions"][0]["said"]


@pytest.mark.parametrize(("length", "notes"), [(0, {}), (4, {"thought": "Done"})])
def test_a_bare_direction_is_no_note_and_thoughts_can_be_limited(cli, serve, length, notes):
    url = serve(writer("<think>Hmm. Done</think>**{Way}**")).url + CHAT
    cli("record", url, "-o", "game.zst", "--keep-thoughts", length).expect(0)
    first = lines_of("game.zst")[1]
    assert {key: first[key] for key in ("said", "thought") if key in first} == notes


def test_an_unusable_reply_keeps_its_words(cli, serve):
    def raw(request):
        reply = writer()(request)
        if request.number == 3:
            reply["choices"][0]["message"]["content"] = "Not up. \ud800"
        return reply

    cli("record", serve(raw).url + CHAT, "-o", "game.zst", "--prompt", 2).expect(0)
    first = lines_of("game.zst")[1]
    assert (first["outcome"], first["said"]) == ("invalid", "Not up. ?")


def test_no_game_is_lost_to_its_notes():
    replay, dice = load_replay(str(KNOWN / "time-cap-a.jsonl")), random.Random(0)
    for decision in replay.decisions:
        noise = "".join(chr(dice.randrange(0x4E00, 0x9FFF)) for _ in range(3000))
        decision.reply.thought, decision.reply.said = noise + "the end", "Answer: " + decision.move
    stored = verify_bytes(replay.to_bytes())
    assert stored.ending == replay.ending
    for decision in stored.decisions:
        assert 500 < len(decision.reply.thought) < 3000
        assert decision.reply.thought.endswith("the end")
        assert decision.reply.said == "Answer: " + decision.move


@pytest.mark.parametrize(
    ("line", "key"), [(0, "price"), (0, "release"), (1, "said"), (1, "thought")]
)
def test_a_note_of_the_wrong_kind_is_named(line, key):
    lines = lines_of(KNOWN / "all-timeouts.jsonl")
    lines[0]["player"] |= {"think": True, "system": {"a": 1}}
    assert verify_bytes(as_text(lines)).ending.score == lines[-1]["score"]
    lines[line][key] = 5
    with pytest.raises(ReplayError, match=f"{key} is 5, but must be"):
        verify_bytes(as_text(lines))


def test_secrets_are_hidden_in_them_even_across_the_cut(cli, serve, monkeypatch):
    def behaviour(request):
        text = f"{KEY}{'.' * 470}\nAnswer: {ways_in(request)[0]}"
        return completion(text, reasoning=f"My key is {KEY}, or {KEY[:12]}.")

    monkeypatch.setenv("PACBENCH_API_KEY", KEY)
    cli("record", serve(behaviour).url + CHAT, "-o", "game.zst").expect(0)
    first = lines_of("game.zst")[1]
    assert first["thought"] == "My key is [hidden], or [hidden]."
    assert first["said"].startswith("[hidden]...")


@pytest.mark.parametrize(
    ("key", "query", "model", "served_by"),
    [
        (KEY, "?api-version=2025-01-01-preview", "gpt-4.5-preview", "gpt-4.5-preview-2025-01-01"),
        (KEY, "?project=my-model-project", "my-model-v2", "my-model-v2-latest"),
        ("llama", "", "llama", "llama-3.1-8b"),
        ("llama", "", "llama", "llama"),
        ("llamafile", "", "llamafile-7b", "meta/llamafile"),
    ],
)
def test_names_are_not_keys(cli, serve, monkeypatch, key, query, model, served_by):
    monkeypatch.setenv("PACBENCH_API_KEY", key)
    url = serve(lambda request: first_legal(request) | {"model": served_by}).url
    cli("record", f"{url}/{query}", "-o", "game.zst", "--model", model).expect(0)
    assert lines_of("game.zst")[1]["served_by"] == served_by


@pytest.mark.parametrize(
    ("key", "query", "secret"),
    [
        ("hunter2", "", "hunter2"),
        (KEY, "?key=plain-words-too", "plain-words"),
        (KEY, "?api-version=1&k=AIzaSyD4x9Qw", "AIzaSyD4"),
        (KEY, "?k=correct-horse-battery", "correct-horse-battery"),
    ],
)
def test_keys_of_every_shape_stay_hidden(cli, serve, monkeypatch, key, query, secret):
    monkeypatch.setenv("PACBENCH_API_KEY", key)
    url = serve(lambda request: first_legal(request) | {"model": f"Key: {secret}."}).url
    cli("record", f"{url}/{query}", "-o", "game.zst").expect(0)
    assert lines_of("game.zst")[1]["served_by"] == "Key: [hidden]."


@pytest.mark.parametrize(
    ("key", "query", "secret"),
    [
        (KEY, "?key=abc1234", "abc1234"),
        (KEY, "?token=xyzzy", "xyzzy"),
        (KEY, "?k=abc1234", "abc1234"),
        (KEY, "?abc1234", "abc1234"),
        (KEY, "?key=a%2Bc12", "c12"),
        ("abc1234", "", "abc1234"),
    ],
)
def test_a_short_key_reaches_no_message_or_journal(
    cli, serve, monkeypatch, tmp_path, key, query, secret
):
    def echo(request):
        said = f"No access to {request.path} for key-{request.headers['Authorization'][7:]}."
        return Response({"error": said}, 400 if request.number < 6 else 401)

    monkeypatch.setenv("PACBENCH_API_KEY", key)
    server = serve(except_at([1, 4], echo))
    ran = cli("record", f"{server.url}/{query}", "-o", "run").expect(3, err="[hidden]")
    (journal,) = tmp_path.glob("run/.*")
    assert "[hidden]" in journal.read_text()
    assert secret not in ran.err + journal.read_text()


@pytest.mark.parametrize("key", ["swordfishes", "hunter2", "xyzzy", "open-sesame"])
@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--extra-body", '{"user": "team-KEY.1"}'),
        ("--system", "Say KEY."),
        ("--model", "KEY"),
        ("--url", "https://example.com/?key=KEY"),
    ],
)
def test_a_word_like_key_is_never_stored(cli, serve, monkeypatch, key, flag, value):
    monkeypatch.setenv("PACBENCH_API_KEY", key)
    server = serve(writer())
    ran = cli("record", server.url + CHAT, "-o", "run", flag, value.replace("KEY", key))
    ran.expect(2, err="holds the key")
    assert (key in ran.err, server.requests) == (False, [])
