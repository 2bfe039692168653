import json
import math
import re

import pytest
from openai.types import Decision
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.decision_create_params import DecisionCreateParams
from playing import DATA, STANDARD, lines_of
from servers import Response
from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse
from writers import CHAT, completion, validated, writer

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.http.protocols import PROTOCOLS, guess_protocol
from pacbench.prompts.reading.answers import parse_json


def read(protocol, body, **settings):
    document = parse_json(body) if isinstance(body, bytes) else body
    return PROTOCOLS[protocol].read(document, PlayerInfo(protocol, **settings), DIRECTION_NAMES)


def captured(name):
    return json.loads((DATA / "llama-server" / f"llama-{name}.json").read_bytes())


@pytest.mark.parametrize(
    ("path", "protocol"),
    [
        ("", "odds"),
        ("/v3/compat/v1/systemone", "systemone"),
        ("/api/alpha/decisions", "systemone"),
        ("/v1/decisions/", "decisions"),
        ("/chat/completions?api-version=1", "chat"),
        ("/v1/messages", "anthropic"),
        ("/v1beta/models/gemini-3-flash:generateContent?key=1", "gemini"),
        ("/openai/v1/responses", "responses"),
    ],
)
def test_the_protocol_is_guessed_from_the_path(path, protocol):
    assert guess_protocol(f"https://example.com{path}") == protocol


@pytest.mark.parametrize(
    "body",
    [
        b'{"UP": 0.25, " Left ": 0.75}',
        b'{"up": "0.25", "left": "7.5e-1", "down": null}',
        b'{"up": 0.25, "left": 0.5, "LEFT": 0.25}',
        b'{"up": 0.25, "left": 0.75, "choice": "up", "debug": NaN}',
        b'{"probabilities": {"up": 0.25, "left": 0.75}}',
        b'{"odds": {"up": 0.25, "left": 0.75}, "model": "m"}',
        b'\xef\xbb\xbf{"up": 0.25, "left": 0.75}\r\n',
    ],
)
def test_ordinary_variations_give_the_same_odds(body):
    reply = read("odds", body)
    assert (reply.odds, reply.choice) == ({"up": 0.25, "left": 0.75}, None)


@pytest.mark.parametrize(
    "value", ["NaN", "Infinity", "1e999", "-1", "true", '"nan"', '"high"', "[1]", "1" + "0" * 400]
)
def test_a_bad_value_on_any_direction_is_invalid(value):
    with pytest.raises(UnusableAnswerError, match="probability of up"):
        read("odds", f'{{"left": 1, "up": {value}}}'.encode())


def test_odds_that_add_up_to_infinity_are_invalid():
    with pytest.raises(UnusableAnswerError):
        read("odds", {"up": 1e308, "UP": 1e308})


@pytest.mark.parametrize("view", ["full", "routes"])
@pytest.mark.parametrize(
    ("protocol", "kind"),
    [
        ("systemone", SystemOneRequest),
        ("decisions", DecisionCreateParams),
        ("chat", CompletionCreateParamsNonStreaming),
    ],
)
def test_requests_fit_the_official_types(protocol, kind, view):
    body = PROTOCOLS[protocol].request(
        STANDARD.referee(0), PlayerInfo(protocol, "m", view=view, prefill="Go")
    )
    assert validated(kind, body) == body


USAGE = {"prompt_tokens": 340, "completion_tokens": 20, "total_tokens": 360, "cost": 0.001}


def systemone_reply(request):
    best = next(iter(request.body["questions"]["pacman"]["criteria"]))
    answer = {"type": "choice", "choice": best, "confidence": 0.5, "probabilities": {best: 0.99}}
    usage = {"input_tokens": 340, "output_tokens": 20}
    body = SystemOneResponse(model="m-1", usage=usage, answers={"pacman": answer})
    return Response(body.model_dump(mode="json"), headers={"X-Opper-Cost": "0.001"})


def decisions_reply(request):
    ways = [choice["value"] for choice in request.body["questions"][0]["choices"]]
    odds = [{"value": ways[1], "probability": 0}, {"value": ways[0], "probability": 0.99}]
    usage = {
        "input_tokens": 340,
        "output_tokens": 20,
        "total_tokens": 360,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
        "cost": 0.001,
    }
    answer = {"type": "choice", "choice": ways[0], "confidence": 0.5, "probabilities": odds}
    return Decision(model="m-1", usage=usage, answers=[answer]).model_dump(mode="json")


@pytest.mark.parametrize(
    ("path", "behaviour"),
    [
        ("/v1/systemone", systemone_reply),
        ("/v1/decisions", decisions_reply),
        (CHAT, writer(usage=USAGE)),
    ],
)
def test_replies_in_the_official_types_play_and_audit(cli, serve, path, behaviour):
    server = serve(behaviour)
    ran = cli("record", server.url + path, "-o", "game.zst", "--model", "m")
    header, first, *_, end = lines_of("game.zst")
    assert (header["player"]["model"], end["backups"]) == ("m", 0)
    assert first["odds"][first["move"]] == pytest.approx(0.99)
    notes = [first[key] for key in ("tokens_in", "tokens_out", "cost_usd", "served_by")]
    assert notes == [340, 20, 0.001, "m-1"]
    assert f"${end['decisions'] * 0.001:.4f} a game" in ran.out
    sent = [request.body for request in server.requests]
    assert "Agreement   100.0%" in cli("audit", "game.zst", server.url + path).out
    assert all(request.body in sent for request in server.requests)


def test_a_stated_choice_beats_the_odds_and_may_stand_alone():
    answer = {"choice": "Left", "probabilities": {"left": 0.1, "right": 0.9}}
    assert (
        STANDARD.referee(0).play(read("systemone", {"answers": {"pacman": answer}})).move == "left"
    )
    assert read("decisions", {"answers": [{"choice": "left"}]}).odds is None


@pytest.mark.parametrize(
    ("protocol", "body"),
    [
        ("decisions", {"answers": [{"type": "refusal", "name": "pacman"}]}),
        ("systemone", {"answers": {"pacman": {"type": "refusal"}}}),
        ("chat", completion(None, refusal="No.")),
    ],
)
def test_a_refusal_is_invalid(protocol, body):
    with pytest.raises(UnusableAnswerError, match="refused"):
        read(protocol, body)


_STEPS = r"(?:1 step|(?!1 )\d+ steps)"
_NAME = "(?:Blinky|Pinky|Inky|Clyde)"
JEVMAN_CRITERION = re.compile(
    rf"Go (?:up|left|down|right): (?:nearest pellet {_STEPS} away; )?"
    r"(?:1 pellet|(?!1 )\d+ pellets) in the next corridor; "
    rf"(?:nearest dangerous ghost {_STEPS} away, (?:coming toward you|moving away)"
    r"|no dangerous ghost reachable this way)"
    rf"(?:; DANGER: {_NAME}(?: and {_NAME})* in this corridor)?"
    rf"(?:; TRAP: {_NAME} can reach the next junction in {_STEPS}, you need \d+"
    rf"|; you reach the next junction in {_STEPS}, {_STEPS} before any ghost)?"
    rf"(?:; (?:frightened ghost|power pellet) {_STEPS} away)?"
    rf"(?:; \w+ \(\d+ pts\) {_STEPS} away)?"
)


def jevman_endpoint(request):
    """Knows only Jevman's contract, and refuses whatever departs from it."""
    state, question = request.body["state"], request.body["questions"]["pacman"]
    x, y, heading = re.search(
        r"junction \((\d+),(\d+)\) heading (\w+)", question["instructions"]
    ).groups()
    criteria = question["criteria"]
    is_as_agreed = (
        list(request.body) == ["state", "questions"]
        and state["pacman"] == {"x": int(x), "y": int(y), "dir": heading}
        and state["maze"][int(y)][int(x)] == "P"
        and all(
            ghost["state"] in ("house", "normal", "frightened", "eaten")
            for ghost in state["ghosts"].values()
        )
        and all(JEVMAN_CRITERION.fullmatch(text) for text in criteria.values())
    )
    if not is_as_agreed:
        return Response(status=400)
    reckless = max(criteria, key=lambda way: ("DANGER" in criteria[way], "TRAP" in criteria[way]))
    return {"answers": {"pacman": {"type": "choice", "choice": reckless}}, "costUsd": 0.5}


@pytest.mark.slow
def test_a_jevman_endpoint_plays_100_games_with_no_backup(cli, serve):
    ran = cli("record", serve(jevman_endpoint).url, "--protocol", "systemone", "-o", "run")
    assert "over 100 games" in ran.out
    assert "Backups     0% of" in ran.out
    assert lines_of("run/seed-000.zst")[1]["cost_usd"] == 0.5


def test_captured_logprobs_add_up_by_spelling():
    odds = read("chat", captured("200-prefill")["body"], prefill="Pac-Man should go").odds
    assert odds["up"] == pytest.approx(math.exp(-0.9072467) + math.exp(-6.8985014))
    assert odds["down"] == pytest.approx(math.exp(-2.4501240))
    for name in ("200-logprobs", "200-no-logprobs"):  # "To", with 8% on the directions
        with pytest.raises(UnusableAnswerError, match="ran out of room before its answer: To"):
            read("chat", captured(name)["body"])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("400-overflow", "--view routes"),
        ("400-no-messages", "'messages' is required"),
        ("400-top-without-logprobs", "top_logprobs requires logprobs"),
        ("401-no-key", "Invalid API Key"),
        ("404-path", "File Not Found"),
        ("500-bad-json", "parse error"),
        ("503-loading", "Loading model"),
        ("200-no-logprobs", "--prefill"),
    ],
)
def test_captured_failures_stop_the_warm_up_in_the_servers_words(cli, serve, name, said):
    capture = captured(name)
    server = serve(lambda _: Response(capture["body"], capture["status"]))
    ran = cli("record", server.url + CHAT, "-o", "run", "--patience", 0.1)
    ran.expect(3, err=said)


def test_prefill_and_extra_body_shape_the_request_and_the_header(cli, serve):
    server = serve(writer())
    extra = {"seed": 1, "temperature": None}
    flags = ("--prefill", "Go", "--extra-body", json.dumps(extra), "--view", "routes")
    cli("record", server.url + CHAT, "-o", "game.zst", *flags)
    body, player = server.requests[-1].body, lines_of("game.zst")[0]["player"]
    assert body["messages"][1] == {"role": "assistant", "content": "Go"}
    assert (body["seed"], "temperature" in body) == (1, False)
    assert (player["prefill"], player["extra_body"], player["view"]) == ("Go", extra, "routes")
