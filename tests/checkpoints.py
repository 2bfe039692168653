"""One small model as every kind of player, and every job that can ask it."""

import json
import re
import zlib

import pacbench

JOBS = {
    "record": lambda player: pacbench.record(
        player, "out", seeds=range(3), clock="paused", parallel=1
    ),
    "quiz": lambda player: pacbench.quiz(player, "out.jsonl", 70, parallel=1),
    "audit": lambda player: pacbench.audit("entry", player, sample=70, seed=1),
    "kept audit": lambda player: pacbench.audit(
        "entry", player, sample=8, seed=1, fresh=3, keep=True, by="ada"
    ),
}
LAST_ANSWER = 60
_ODDS = {}  # Each version of the tiny model works a question out once, to keep the tests quick.


class Checkpoint:
    """It never varies. Any `version` but 0 makes another move at one question in ten."""

    def __init__(self, version=0, on_hang=None, one_in=10):
        self.one_in = one_in
        self.version, self.on_hang, self.calls = version, on_hang, 0

    def count(self):
        if self.on_hang and self.calls == LAST_ANSWER:
            self.on_hang()
        self.calls += 1

    def move(self, legal, text):
        self.count()
        is_changed = (
            self.version and zlib.crc32(f"{self.version}{text}".encode()) % self.one_in == 0
        )
        return legal[1 if is_changed else 0]

    def decide(self, question):
        return self.move(question["legal"], json.dumps(question["routes"]))

    def chat(self, messages):
        text = messages[-1]["content"]
        return self.move(re.findall(r"Go (\w+): ", text), text)

    async def chat_async(self, messages):
        return self.chat(messages)

    def as_player(self, kind, url, patch=setattr):
        if kind == "hf":
            from pacbench.players.hf.model import LoadedModel

            odds = getattr(LoadedModel.odds, "original", LoadedModel.odds)

            def one(model, question):
                self.count()
                key = self.version, json.dumps(question)
                return _ODDS.get(key) or _ODDS.setdefault(key, odds(model, [question])[0])

            def counted(model, questions):
                return [one(model, question) for question in questions]

            counted.original = odds
            patch(LoadedModel, "odds", counted)
            return pacbench.hf_player("chat", view="routes")
        return {
            "url": lambda: pacbench.endpoint(url, view="routes"),
            "chat url": lambda: pacbench.endpoint(f"{url}/v1/chat/completions", view="routes"),
            "function": lambda: self.decide,
            "chat function": lambda: pacbench.chat_player(self.chat, view="routes"),
            "async function": lambda: pacbench.chat_player(self.chat_async, view="routes"),
        }[kind]()
