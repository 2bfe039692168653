"""Pictures over HTTP, in each API's own shape."""

import json
import re

import pytest
from natives import ALL_APIS
from openai.types.decision_create_params import DecisionCreateParams
from playing import first_legal_ending, lines_of, played
from servers import Response, first_legal
from sight import read_picture
from typesafe_sdk._schemas.models import SystemOneRequest
from writers import CHAT, completion, refusal, validated, ways_in

import pacbench

IMAGE = ("--view", "image", "--clock", "paused")


def decisions(request):
    assert validated(DecisionCreateParams, request.body) == request.body
    return {"answers": [{"choice": request.body["questions"][0]["choices"][0]["value"]}]}


def systemone(request):
    body = SystemOneRequest.model_validate(request.body)
    assert all(key in body.state for key in body.assets or ())
    return {
        "answers": {
            "pacman": {"choice": next(iter(request.body["questions"]["pacman"]["criteria"]))}
        }
    }


SERVERS = ALL_APIS | {
    "decisions": ("/v1/decisions", decisions),
    "systemone": ("/v1/systemone", systemone),
    "odds": ("/", first_legal),
}


def pictures_in(body):
    return re.findall(r"iVBOR[\w+/=]+", json.dumps(body))


@pytest.mark.slow
@pytest.mark.parametrize("protocol", SERVERS)
def test_a_game_on_pictures_is_recorded_exported_and_audited(cli, serve, protocol):
    path, behaviour = SERVERS[protocol]
    server = serve(behaviour)
    blind = ("--allow", "dropped-pictures")  # These servers give one count for every question.
    cli("record", server.url + path, "--model", "m", *IMAGE, *blind, "-o", "game.zst").expect(0)
    lines = lines_of("game.zst")
    assert (lines[-1], pictures_in(lines)) == (first_legal_ending(0), [])
    sent = [request.body for request in played(server)]
    (picture,) = pictures_in(sent[0])
    assert ("pac-man", *pacbench.Game(0).question()["pacman"].values()) in read_picture(
        picture
    ).actors
    rows = cli("export", "game.zst", "-o", "-").expect(0).out.splitlines()
    assert [json.loads(row)["request"] for row in rows] == sent
    cli("audit", "game.zst", server.url + path, "--sample", 10, *blind).expect(0, out="Passed")
    assert server.requests[-1].body in sent


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "messages[0].content must be a string"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_server_that_refuses_pictures_is_told_at_once(cli, serve, status, said):
    server = serve(lambda request: refusal(said, status=status))
    ran = cli("record", server.url + CHAT, *IMAGE, "-o", "run")
    ran.expect(3, err=f"({said}): it takes no pictures: use a vision model, or --view maze")
    assert len(server.requests) == 1


def test_a_vague_refusal_mentions_pictures_and_a_models_name_is_no_complaint(cli, serve):
    server = serve(lambda request: Response({"error": "bad request"}, 400))
    cli("record", server.url, *IMAGE, "-o", "run").expect(3, err="If it takes no pictures")
    server = serve(lambda request: refusal("no model my-vision-1", status=404))
    ran = cli("record", server.url + CHAT, "--model", "my-vision-1", *IMAGE, "-o", "run")
    assert "pictures" not in ran.expect(3).err


@pytest.mark.parametrize("tokens_a_picture", [0, 64])
def test_a_dropped_picture_shows_in_the_tokens(cli, serve, tokens_a_picture):
    def behaviour(request):
        tokens = 300 + tokens_a_picture * len(pictures_in(request.body))
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return completion(ways_in(request)[0], usage=usage)

    ran = cli(
        "quiz", serve(behaviour).url + CHAT, "--view", "image", "--questions", 4, "-o", "q.jsonl"
    )
    ran.expect(0) if tokens_a_picture else ran.expect(3, err="seems to drop the pictures")


@pytest.mark.parametrize("looks", [False, True])
def test_a_dropped_picture_shows_in_the_odds(cli, serve, looks):
    def behaviour(request):
        return {"up": 1, "left": 2, "down": 3, "right": 4 + looks * len(request.body["image"])}

    ran = cli("quiz", serve(behaviour).url, "--view", "image", "--questions", 4, "-o", "q.jsonl")
    ran.expect(0) if looks else ran.expect(3, err="seems to drop the pictures")
