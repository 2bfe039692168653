"""What a model with `history` or `notes` is sent, in every protocol, and what that costs."""

import json
from itertools import pairwise, takewhile
from operator import eq

import pytest
from natives import ALL_APIS, JSON
from playing import lines_of
from remembering import chat_server, legal_in, messages_in, note_in, reply_to, text_of, tokens_in
from servers import Response
from writers import CHAT, completion

import pacbench
from pacbench.game.replay.fields import read_header
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.verification import load_replay, verify_decision
from pacbench.players.requests import body_of
from pacbench.prompts.questions.picture import picture_of

RULES = "You steer Pac-Man."
PAUSED = ("--clock", "paused")


def sent_in(file):
    replay = load_replay(str(file))
    return [body_of(referee, replay.settings.player) for referee, _ in replay.questions()]


def shared_start(one, other):
    return len(list(takewhile(bool, map(eq, one, other))))


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(each) for key, each in value.items() if key != "cache_control"}
    return list(map(unmarked, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("wording", [1, 2])
@pytest.mark.parametrize("view", ["full", "routes", "maze", "fog"])
def test_a_history_has_4_to_8_turns_and_mostly_repeats_the_request_before(view, wording):
    asked = []

    def model(messages):
        asked.append(messages)
        return reply_to(messages)

    player = pacbench.chat_player(model, memory="history", view=view, wording=wording)
    pacbench.record(player, "game.zst", rules="wild-1", clock="paused")
    sent, decisions = [each["messages"] for each in sent_in("game.zst")], lines_of("game.zst")[1:]
    assert len(asked[0]) == 17, "the warm-up starts with the longest"
    assert asked[6 : 6 + len(sent)] == sent
    assert len(sent) > 10
    assert [len(each) // 2 for each in sent] == [0, 1, 2, 3, *[4, 5, 6, 7, 8] * 99][: len(sent)]
    for turn, messages in enumerate(sent):
        assert [text_of(each).count(RULES) for each in messages] == [1] + [0] * (len(messages) - 1)
        moves = [each["move"] for each in decisions[turn - len(messages) // 2 : turn]]
        assert [text_of(each) for each in messages[1::2]] == moves
        for move, question in zip(moves, messages[2::2], strict=True):
            assert text_of(question).startswith(f"Pac-Man went {move}.")
    texts = [json.dumps(each) for each in sent]
    repeated = sum(shared_start(*pair) for pair in pairwise(texts))
    assert repeated / sum(map(len, texts)) >= 0.7


@pytest.mark.parametrize("api", ALL_APIS)
@pytest.mark.parametrize("memory", ["history", "notes"])
def test_each_protocol_sends_a_memory_in_its_own_form(cli, serve, api, memory):
    path, model = ALL_APIS[api]
    reply = '{{"notes": "N{way}", "move": "{way}"}}' if memory == "notes" else JSON
    server = serve(lambda request: model(request, thought="", reply=reply))
    flags = ("--model", "m", "--memory", memory, "--view", "fog", "--prompt", "3", *PAUSED)
    cli("record", server.url + path, *flags, "-o", "game.zst").expect(0)
    (header, *decisions, ending), sent = lines_of("game.zst"), sent_in("game.zst")
    assert (header["player"]["memory"], ending["backups"]) == (memory, 0)
    assert all(body in [each.body for each in server.requests] for body in sent)
    if memory == "notes":
        notes = [note_in(messages_in(body)) for body in sent]
        assert notes == ["", *(f"N{each['move']}" for each in decisions[:-1])]
        assert '"required": ["notes", "move"]' in json.dumps(sent[0])
    else:
        roles = [each["role"] for each in messages_in(sent[2])]
        assert roles == ["user", "model" if api == "gemini" else "assistant"] * 2 + ["user"]


@pytest.mark.parametrize("api", ALL_APIS)
def test_each_remembered_question_has_its_own_picture(api):
    game, pictures = pacbench.Game(1), []
    for _ in range(3):
        pictures.append(picture_of(game._referee.game))
        body = body_of(game._referee, PlayerInfo(api, view="image", memory="history", prompt=1))
        game.answer(game.question()["legal"][0])
    sent = [json.dumps(each) for each in messages_in(body)[::2]]
    assert all(picture in each for picture, each in zip(pictures, sent, strict=True))


@pytest.mark.parametrize("name", ["anthropic/m", "openrouter/anthropic/m"])
def test_claude_gets_cache_marks_and_one_schema_for_every_turn(cli, serve, monkeypatch, name):
    provider = name.partition("/")[0]
    model = ALL_APIS["anthropic"][1]
    server = serve(
        (lambda r: model(r, thought="", reply=JSON)) if provider == "anthropic" else chat_server()
    )
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "sk-test-0123456789")
    flags = ("--memory", "history", "--view", "maze", "--no-stream", *PAUSED)
    cli("record", name, *flags, "-o", "game.zst").expect(0)
    for before, now in pairwise(sent_in("game.zst")[1:9]):
        marked = [n for n, each in enumerate(now["messages"]) if "cache_control" in str(each)]
        assert marked == [len(before["messages"]) - 1, len(now["messages"]) - 1]
        assert unmarked(now | {"messages": now["messages"][:-2]}) == unmarked(before)


def test_a_local_servers_schema_still_lists_only_the_legal_moves(cli, serve):
    flags = ("--memory", "history", "--prompt", "3", *PAUSED)
    url = serve(lambda request: ALL_APIS["chat"][1](request, thought="", reply=JSON)).url + CHAT
    cli("record", url, "--model", "m", "--view", "maze", *flags, "-o", "game.zst").expect(0)
    for body in sent_in("game.zst"):
        schema = body["response_format"]["json_schema"]["schema"]
        assert schema["properties"]["move"]["enum"] == legal_in(body["messages"])


@pytest.mark.parametrize("prompt", [2, 3])
def test_a_failed_turn_keeps_the_old_note_and_the_next_hears_of_it(prompt):
    def model(messages):
        has_failed = "the backup rule chose" in text_of(messages[-1])
        if note_in(messages).startswith("3 ") and not has_failed:
            return '<notes>99 Go up.</notes> {"notes": "99", "move": "nowhere"}'
        return reply_to(messages)

    pacbench.record(pacbench.chat_player(model, memory="notes", prompt=prompt), "game.zst")
    decisions, sent = lines_of("game.zst")[1:-1], sent_in("game.zst")
    assert [each.get("notes", "-")[0] for each in decisions[:6]] == list("123-45")
    assert [note_in(each["messages"])[:1] for each in sent[:6]] == ["", *"12334"]
    news = f"Your answer could not be used, so the backup rule chose {decisions[3]['move']}."
    assert news in text_of(sent[4]["messages"][-1])
    assert "nowhere" not in json.dumps(sent)


def test_a_history_does_not_pass_a_backup_move_off_as_the_models():
    player = pacbench.chat_player(
        lambda m: "Hmm." if len(m) == 3 else reply_to(m), memory="history"
    )
    pacbench.record(player, "game.zst")
    _, own, _, failed, news = map(text_of, sent_in("game.zst")[2]["messages"])
    assert (own, failed) == (lines_of("game.zst")[1]["move"], "(no usable answer)")
    assert news.startswith("Your answer could not be used, so the backup rule chose")


def test_notes_outlast_every_trimming_and_hold_no_key(cli, serve, monkeypatch):
    monkeypatch.setenv("PACBENCH_API_KEY", "sk-secret-0123456789")

    def model(request):
        note = request.headers["Authorization"] + "\u00e9" * 2000
        move = legal_in(request.body["messages"])[0]
        return completion(json.dumps({"notes": note, "move": move}), reasoning="Hmm. " * 99)

    flags = ("--memory", "notes", "--keep-thoughts", "20", "--seeds", "0", *PAUSED)
    cli("record", serve(model).url + CHAT, *flags, "-o", "run").expect(0)
    cli("trim", "run", "-o", "short", "--keep-thoughts", "0").expect(0)
    notes = [each["notes"] for each in lines_of("short/seed-000.zst")[1:-1]]
    assert all(1998 < len(each.encode()) <= 2000 and "sk-secret" not in each for each in notes)
    assert sent_in("short/seed-000.zst") == sent_in("run/seed-000.zst")
    assert b"\xc3\xa9" * 900 in load_replay("run/seed-000.zst").to_text(longest_words=0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--memory", "notes", "--prompt", "1"], "needs --prompt 2 or 3"),
        (["--memory", "notes", "--prompt", "2", "--prefill", "Go"], "must start with the note"),
        (["--memory", "history", "--agent"], "an agent has"),
        (["--memory", "history", "--prompt", "@own.txt"], "template"),
        (["--memory", "history", "--protocol", "odds"], "is for the chat protocol"),
        (["--memory", "notes", "--protocol", "odds"], "--memory is for the chat protocol"),
        (["--memory", "diary"], "'history', 'notes'"),
    ],
)
def test_settings_that_rule_a_memory_out_are_refused(cli, tmp_path, flags, cause):
    (tmp_path / "own.txt").write_text("$maze")
    cli("record", f"http://127.0.0.1:1{CHAT}", *flags, "-o", "run").expect(2, err=cause)


def test_only_a_language_model_takes_a_memory():
    for player in ("bot:flood", lambda question: "up"):
        with pytest.raises(pacbench.UsageError, match="memory"):
            pacbench.record(player, "run", memory="history")
    with pytest.raises(pacbench.UsageError, match="an agent has"):
        pacbench.agent_player(lambda: reply_to, memory="notes")


def without_its_start(messages, context):
    text = "".join(map(text_of, messages))[-3 * context :]
    return messages if tokens_in(messages) <= context else [{"content": text}]


def without_old_turns(messages, context, first=0):
    while tokens_in(messages) > context and len(messages) > first + 1:
        messages = messages[:first] + messages[first + 2 :]
    return messages


CUTS = {
    "its start": without_its_start,
    "its oldest turns": without_old_turns,
    "its middle": lambda messages, context: without_old_turns(messages, context, first=2),
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("shrinks_at", [0, 8])
def test_a_history_that_a_server_cuts_is_never_answered(cli, serve, tmp_path, cut, shrinks_at):
    was_cut = []

    def read(messages):
        kept = CUTS[cut](messages, 2900 if len(server.requests) > shrinks_at else 99_999)
        was_cut.append(kept != messages)
        return kept

    server = serve(chat_server(read))
    ran = cli("record", server.url + CHAT, "--memory", "history", "--view", "maze", "-o", "run")
    ran.expect(3, err="context of 16,384 tokens")
    assert any(was_cut)
    journals = [lines_of(each) for each in tmp_path.glob("run/.*journal")]
    assert len(journals) == bool(shrinks_at)
    for header, *decisions in journals:
        referee = (settings := read_header(header)[1]).referee(0)
        for line in decisions:
            assert tokens_in(body_of(referee, settings.player)["messages"]) == line["tokens_in"]
            verify_decision(referee, line)


@pytest.mark.parametrize("cut", CUTS)
def test_a_context_that_is_only_just_long_enough_is_no_fault(cli, serve, cut):
    server = serve(chat_server(lambda messages: CUTS[cut](messages, 4700)))
    flags = ("--memory", "history", "--view", "maze", *PAUSED)
    cli("record", server.url + CHAT, *flags, "-o", "game.zst").expect(0)
    assert 4000 < max(tokens_in(each["messages"]) for each in sent_in("game.zst")) < 4700


class Cache:
    """Bills a tenth for the messages that the request before started with."""

    def __init__(self, counts_cached=True):
        self.last, self.counts_cached = [], counts_cached

    def __call__(self, request):
        before, self.last = self.last, request.body["messages"]
        cached, whole = tokens_in(before[: shared_start(before, self.last)]), tokens_in(self.last)
        usage = {"prompt_tokens": whole - cached * (not self.counts_cached), "completion_tokens": 9}
        usage |= {"prompt_tokens_details": {"cached_tokens": cached * self.counts_cached}}
        body = completion(reply_to(self.last) if legal_in(self.last) else "")
        return Response(body | {"usage": usage})


@pytest.mark.parametrize(("counts_cached", "advice"), [(True, 1), (False, 1), (True, 900)])
def test_an_ample_context_is_seldom_measured(cli, serve, counts_cached, advice):
    server = serve(Cache(counts_cached))
    flags = ("--memory", "history", "--system", "Be brave. " * advice, "--seeds", "0-2", *PAUSED)
    cli("record", server.url + CHAT, *flags, "-o", "run").expect(0)
    assert len(server.probes) <= 12 < len(server.requests) / 10


def test_a_forecast_allows_for_a_historys_growth_and_for_its_cache(serve):
    url = serve(Cache()).url + CHAT
    player = pacbench.endpoint(url, memory="history", view="fog", price=(10, 0, 1))
    games = {"seeds": range(4), "clock": "paused", "rules": "wild-1"}
    expected = pacbench.forecast(player, **games)
    pacbench.record(player, "run", **games)
    decisions = [each for n in range(4) for each in lines_of(f"run/seed-00{n}.zst")[1:-1]]
    for span, key in [(expected.tokens_in, "tokens_in"), (expected.cost_usd, "cost_usd")]:
        mean = sum(each[key] for each in decisions) / len(decisions)
        assert 0.9 < span[1] / expected.questions[1] / mean < 1.4  # A game's first turns are short.
    last = decisions[5]
    full_price = last["tokens_in"] - last["tokens_cached"]
    assert last["cost_usd"] == pytest.approx((10 * full_price + last["tokens_cached"]) / 1e6)
    assert lines_of("run/seed-000.zst")[0]["price"] == [10, 0, 1]


def test_an_audits_forecast_counts_on_no_cache_for_its_single_questions(serve):
    player = pacbench.endpoint(serve(Cache()).url + CHAT, memory="history", price=(10, 0, 1))
    pacbench.record(player, "run", seeds=range(2), clock="paused")
    expected = pacbench.forecast_audit("run", player, sample=20)
    spent = pacbench.audit("run", player, sample=20, min_agreement=0).spent_usd
    assert expected.cost_usd[0] / expected.questions[0] > 0.6 * spent / (20 + 6 + 2 + 20)


def test_a_forecast_allows_for_notes_to_grow_and_the_warm_up_tries_the_longest(serve):
    server = serve(chat_server())
    player = pacbench.endpoint(server.url + CHAT, memory="notes", prompt=2, price=(1, 100))
    expected = pacbench.forecast(player, seeds=[0])
    assert len(note_in(server.requests[0].body["messages"])) == 2000
    (fewest, most), (least_usd, most_usd) = expected.questions, expected.cost_usd
    assert expected.tokens_out == (10 * fewest, 710 * most)
    assert most_usd / most - least_usd / fewest == pytest.approx(700 * 101 / 1e6)
