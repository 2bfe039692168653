"""Prompt 3, against servers that enforce, refuse and ignore its schema."""

import json
from functools import partial

import pytest
from natives import ALL_APIS, JSON, chat
from playing import first_legal_ending, lines_of, played
from servers import Response
from writers import CHAT, refusal

SCHEMA_AT = {
    "chat": ("response_format", "json_schema", "schema"),
    "anthropic": ("output_config", "format", "schema"),
    "gemini": ("generationConfig", "responseJsonSchema"),
    "responses": ("text", "format", "schema"),
}


def schema_in(request, protocol="chat"):
    found = request.body
    for key in SCHEMA_AT[protocol]:
        found = found.get(key, {})
    return found


def record(cli, server, protocol="chat", *flags):
    url = server.url + ALL_APIS[protocol][0]
    ran = cli("record", url, "--model", "m", "--prompt", 3, "-o", "game.zst", *flags).expect(0)
    header, *decisions, end = lines_of("game.zst")
    assert end == first_legal_ending(0)
    return ran, header["player"], decisions


@pytest.mark.parametrize("protocol", ALL_APIS)
def test_the_server_is_sent_the_legal_moves_and_the_model_may_think(cli, serve, protocol):
    path, model = ALL_APIS[protocol]
    server = serve(partial(model, reply=JSON))
    ran, player, decisions = record(cli, server, protocol, "--think", "high")
    assert (player["schema"], "in words" in ran.err) == ("enforced", False)
    assert all("Go down? No." in each["thought"] for each in decisions)
    asked = played(server)
    warm_up = server.requests[: asked[0].number]
    assert schema_in(asked[0], protocol) == {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": ["up", "left", "right"]}},
        "required": ["move"],
        "additionalProperties": False,
    }
    assert len({json.dumps(schema_in(each, protocol)) for each in warm_up}) == 5, "each is warmed"
    rows = [json.loads(line) for line in cli("export", "game.zst", "-o", "-").out.splitlines()]
    assert [row["request"] for row in rows] == [each.body for each in asked]
    assert rows[0]["messages"][-1]["content"] == '{"move": "up"}'
    assert "schema" not in cli("export", "game.zst", "-o", "-", "--prompt", 1).out.lower()
    cli("audit", "game.zst", server.url + path, "--sample", 5).expect(0)


def test_odds_are_kept_where_there_are_logprobs(cli, serve):
    _, _, decisions = record(cli, serve(partial(chat, reply=JSON)))
    assert all(each["odds"] == {each["choice"]: pytest.approx(0.99)} for each in decisions)


@pytest.mark.parametrize("protocol", ["chat", "gemini", "responses"])
def test_a_server_that_has_no_logprobs_keeps_its_schema(cli, serve, protocol):
    def behaviour(request):
        if "logprobs" in json.dumps(request.body):
            return refusal(
                "The request does not match our schema." if protocol == "chat" else "No."
            )
        return ALL_APIS[protocol][1](request, reply=JSON)

    assert record(cli, serve(behaviour), protocol)[1]["schema"] == "enforced"


def obedient(request):
    """It does as the words say, and knows nothing of schemas."""
    return chat(
        request, reply=JSON if "JSON" in request.body["messages"][0]["content"] else "{way}"
    )


def refusing_with(response):
    return lambda request: response if schema_in(request) else obedient(request)


@pytest.mark.parametrize(
    "behaviour",
    [
        refusing_with(refusal("This response_format type is unavailable now")),
        refusing_with(refusal("Bad request")),
        refusing_with(refusal("No endpoints found that can handle the parameters.", status=404)),
        refusing_with(Response(b"grammar error", 500)),
        obedient,
        partial(chat, reply=f"Sure!\n```json\n{JSON}\n```"),
    ],
    ids=["refuses", "curtly", "OpenRouter", "crashes", "ignores", "chatters"],
)
def test_without_schemas_the_same_json_is_asked_for_in_words(cli, serve, behaviour):
    server = serve(behaviour)
    ran, player, decisions = record(cli, server, "chat", "--clock", "paused")
    ran.expect(0, err="refuses or ignores JSON schemas")
    assert (player["schema"], player["parameters"]["logprobs"]) == ("in words", True)
    assert not any(map(schema_in, server.requests[-len(decisions) :]))
    assert (
        server.requests[-len(decisions)]
        .body["messages"][0]["content"]
        .endswith(
            'Reply with only a JSON object that has one key, "move", set to '
            '"up", "left" or "right".'
        )
    )


def test_a_resumed_run_asks_as_its_first_games_did(cli, serve):
    flags = ("--model", "m", "--prompt", 3, "-o", "run", "--clock", "paused", "--seeds")
    cli("record", serve(obedient).url + CHAT, *flags, 0).expect(0)
    enforcing = serve(partial(chat, reply=JSON))
    cli("record", enforcing.url + CHAT, *flags, "0-1").expect(0)
    assert not any(map(schema_in, enforcing.requests))
