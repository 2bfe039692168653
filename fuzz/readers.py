"""Fuzzes one reader of untrusted bytes: `python fuzz/readers.py READER [libFuzzer flags]`.

A reader may refuse its input with its own error. Any other exception is a fault, and so is
accepting something that cannot then be stored and read back.
"""

import json
import os
import random
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["pacbench"], exclude=["pacbench.game.engine"]):
    from pacbench.analysis.totals import total
    from pacbench.errors import ManifestError, ReplayError
    from pacbench.game.referee import Decision
    from pacbench.game.replay.container import compress
    from pacbench.game.replay.fields import read_reply
    from pacbench.game.replay.manifest import parse_manifest
    from pacbench.game.replay.player_info import PlayerInfo
    from pacbench.game.replay.records import decision_fields
    from pacbench.game.replay.summary import summarise
    from pacbench.game.replay.verification import verify_bytes
    from pacbench.game.rulebook import new_referee
    from pacbench.jobs.quizzing.answers import read_answers
    from pacbench.jobs.recording.output import read_journal
    from pacbench.jobs.reviewing.reviews import Reviews
    from pacbench.player_settings import EndpointSettings
    from pacbench.players.http.access import Access
    from pacbench.players.http.negotiation import advice
    from pacbench.players.http.presets import preset_of
    from pacbench.players.http.protocols import PROTOCOLS
    from pacbench.players.http.sender import Sender
    from pacbench.players.http.transport import Response
    from pacbench.players.spending import Meter
    from pacbench.ranking.names import look_alike, name_fault

import orjson

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
SCRATCH = ROOT / "build" / "fuzz" / f"input-{os.getpid()}"
QUESTION = new_referee(0, "realtime", 2000)
ODD_VALUES = [
    *(None, True, -1, 0, 1.5, 2**53, 2**64, 10**400, 1e308, float("nan"), 429, "503"),
    *("", "left", " UP", "1e999", "\ud800", "\0", "x" * 300, "https://[", "<think>", [], {}, [[]]),
]


def read_replay(data: bytes) -> None:
    with suppress(ReplayError):
        replay = verify_bytes(data)
        orjson.dumps(total([summarise(replay)]))
        replay.to_bytes()


def read_manifest(data: bytes) -> None:
    try:
        manifest = parse_manifest(data)
    except ManifestError:
        return
    assert parse_manifest(manifest.to_bytes()) == manifest
    name_fault(manifest.name, is_baseline=False)
    assert look_alike(manifest.name, manifest.name)


def read_quiz(data: bytes) -> None:
    SCRATCH.write_bytes(data)
    with suppress(ReplayError):
        answers = read_answers(str(SCRATCH))
        orjson.dumps(Reviews([answers.review("fuzzed")]).to_dict())
        orjson.dumps([answers.header(), *map(answers.line, answers.replies)])


def read_unfinished_game(data: bytes) -> None:
    SCRATCH.write_bytes(data)
    read_journal(SCRATCH)


def answer_reader(name: str):
    protocol, player = PROTOCOLS[name], PlayerInfo(name, prefill="Go")
    settings = EndpointSettings("http://127.0.0.1:1", keep_thoughts=2000)
    unconnected = SimpleNamespace(access=Access(settings.url, preset_of(None), settings))
    sender = Sender(unconnected, protocol, settings, Meter())

    def read(data: bytes) -> None:
        for status in (200, 400):
            exchange = sender.decode(Response(status, {}, data, 5), QUESTION, player)
            advice(protocol, exchange)
            line = decision_fields(Decision(0, 0, exchange.reply, "left", 0))
            read_reply(orjson.loads(orjson.dumps(line)), 2000)

    return read


def samples(reader: str) -> list[bytes]:
    if reader == "quiz":
        header = {
            "pacbench_quiz": 1,
            "quiz": "quiz-1",
            "player": {"protocol": "odds"},
        }
        answer = {"outcome": "answer", "latency_ms": 1, "odds": {"up": 0.9, "left": 0.1}}
        lines = [header, *({"position": number, **answer} for number in range(4))]
        return [b"".join(orjson.dumps(line) + b"\n" for line in lines)]
    if reader in ("replay", "journal"):
        game = (DATA / "known-games" / "all-timeouts.jsonl").read_bytes()
        start = (DATA / "known-games" / "mixed-a.jsonl").read_bytes().splitlines(True)[:3]
        return [game, compress(game), b"".join(start)]
    if reader == "manifest":
        return [path.read_bytes() for path in ROOT.glob("replays/*/submission.json")]
    odds = {"left": 0.7, "right": "0.3"}
    listed = [{"value": way, "probability": share} for way, share in odds.items()]
    text = {"type": "text", "text": '<think>up</think>Not up. {"move": "left"} Answer: left'}
    stream = [{"choices": [{"delta": {"content": "left"}, "finish_reason": "stop"}]}]
    stream += [{"type": "message_start", "message": {"usage": {}}}, {"delta": text}]
    stream += [{"type": "message_stop"}, {"type": "response.completed", "response": {}}]
    bodies = [
        odds | {"model": "m", "usage": {"input_tokens": 1, "cost": 0.1}},
        {"odds": odds, "costUsd": 1, "detail": [{"loc": ["body", "x"], "msg": "m"}]},
        {"answers": {"pacman": {"type": "choice", "choice": "left", "probabilities": odds}}},
        {"answers": [{"type": "choice", "choice": "left", "probabilities": listed}]},
        {"content": [{"type": "thinking", "thinking": "Up?"}, text], "stop_reason": "end_turn"},
        {
            "candidates": [{"content": {"parts": [text]}, "finishReason": "STOP"}],
            "usageMetadata": {},
        },
        {"output": [{"type": "message", "content": [text]}], "status": "completed"},
        [{"error": {"code": 429, "details": [{"retryDelay": "1s"}], "metadata": {"raw": "{}"}}}],
        *(json.loads(path.read_bytes())["body"] for path in DATA.glob("llama-server/*.json")),
    ]
    events = b"".join(b"data: %s\n\n" % json.dumps(each).encode() for each in stream + bodies[5:6])
    return [events, json.dumps(stream).encode(), *(json.dumps(body).encode() for body in bodies)]


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Half the time, swaps one JSON value for an awkward one: random bytes seldom stay JSON."""
    dice = random.Random(seed)
    lines = [data] if data.startswith(b"{\n") else data.split(b"\n")
    index = dice.randrange(len(lines))
    if dice.random() < 0.5:
        with suppress(ValueError, IndexError, TypeError, RecursionError):
            document = holder = json.loads(lines[index])
            while True:
                key = dice.choice([*holder] if isinstance(holder, dict) else range(len(holder)))
                if not isinstance(holder[key], dict | list) or dice.random() < 0.2:
                    break
                holder = holder[key]
            holder[key] = dice.choice(ODD_VALUES)
            lines[index] = json.dumps(document).encode()
            return b"\n".join(lines)[:max_size]
    return atheris.Mutate(data, max_size)


def main() -> None:
    readers = {"replay": read_replay, "manifest": read_manifest}
    readers |= {"quiz": read_quiz, "journal": read_unfinished_game}
    readers |= {protocol: answer_reader(protocol) for protocol in PROTOCOLS}
    if len(sys.argv) < 2 or sys.argv[1] not in readers:
        sys.exit(f"Name a reader: {', '.join(readers)}")
    name, *flags = sys.argv[1:]
    corpus = ROOT / "build" / "fuzz" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(samples(name)):
        (corpus / f"sample-{number}").write_bytes(sample)
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", "-timeout=10", *flags]
    atheris.Setup(arguments, readers[name], custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
