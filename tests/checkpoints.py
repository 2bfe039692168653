"""One small model as every kind of player."""

import json
import os
import re
import zlib
from pathlib import Path

from servers import Response
from writers import completion

import pacbench

OVER_HTTP = ["url", "chat url", "served agent"]
AGENTS = ["agent", "served agent"]
KINDS = [*OVER_HTTP, "function", "chat function", "async function", "agent", "hf"]
LAST_ANSWER = 60
_ODDS = {}  # Each version of the tiny model works a question out once, to keep the tests quick.


class ProviderError(Exception):
    """With an HTTP status and a message."""


class Checkpoint:
    """It never varies. Any `version` but 0 makes another move at one question in ten.

    `at` has functions to call before so many answers. What one returns replaces the answer.
    """

    price = 0.01

    def __init__(self, version=0, one_in=10, at=None, patience=60):
        self.one_in, self.at, self.patience = one_in, at or {}, patience
        self.version, self.calls = version, 0

    def count(self):
        trouble = self.at.get(self.calls)
        self.calls += 1
        return trouble and trouble()

    def move(self, legal, text):
        instead = self.count()
        is_changed = (
            self.version and zlib.crc32(f"{self.version}{text}".encode()) % self.one_in == 0
        )
        return instead if isinstance(instead, str) else legal[1 if is_changed else 0]

    def decide(self, question):
        return self.move(question["legal"], json.dumps(question["routes"]))

    def chat(self, messages):
        text = messages[-1]["content"]
        return self.move(re.findall(r"Go (\w+): ", text), text)

    def priced(self, messages):
        return pacbench.ChatReply(self.chat(messages), cost_usd=self.price)

    async def priced_async(self, messages):
        return self.priced(messages)

    def make(self):
        return lambda turn: pacbench.ChatReply(self.decide(turn.question), cost_usd=self.price)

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
        asked = {"view": "routes", "patience": self.patience}
        return {
            "url": lambda: pacbench.endpoint(url, **asked),
            "chat url": lambda: pacbench.endpoint(f"{url}/v1/chat/completions", **asked),
            "served agent": lambda: pacbench.endpoint(url, agent=True, **asked),
            "function": lambda: self.decide,
            "chat function": lambda: pacbench.chat_player(self.priced, model="chat", view="routes"),
            "async function": lambda: pacbench.chat_player(self.priced_async, view="routes"),
            "agent": lambda: pacbench.agent_player(self.make, view="routes"),
        }[kind]()


def behind_http(checkpoint):
    def behaviour(request):
        try:
            if "messages" in request.body:
                answer = completion(checkpoint.chat(request.body["messages"]))
            else:
                answer = {checkpoint.decide(request.body): 1}
        except ProviderError as error:
            return Response({"error": {"message": error.args[1]}}, error.args[0])
        return answer | {"usage": {"cost": checkpoint.price}}

    return behaviour


def stored_files():
    """All that the jobs of a test have written."""
    roots = [Path(), Path(os.environ["XDG_STATE_HOME"])]
    found = [path for root in roots for path in root.rglob("*") if path.is_file()]
    return {
        path: path.read_bytes()
        for path in found
        if path.parts[0] not in ("chat", "s.toml") and not path.name.endswith("lock")
    }
