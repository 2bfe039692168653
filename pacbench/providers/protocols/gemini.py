"""`gemini`: Google's generateContent."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from pacbench.errors import UnusableAnswerError
from pacbench.players.usage import Usage, tokens
from pacbench.providers.protocols.failures import Failure, Kind
from pacbench.providers.protocols.negotiation import OFF, ROOM_TO_THINK
from pacbench.providers.protocols.usage import tokens_of
from pacbench.providers.protocols.written import (
    TextProtocol,
    items,
    joined,
    merged,
    thinking_budget,
)
from pacbench.reading import Writing
from pacbench.reading.answers import dig
from pacbench.reading.logprobs import Token
from pacbench.replay.player_info import Fields, PlayerInfo

_ROLES = {"user": "user", "assistant": "model"}


class Gemini(TextProtocol):
    path_endings = (":generatecontent", "%3ageneratecontent")
    usual_path = "/models/MODEL:generateContent"
    takes_prefill = True
    room_path = ("generationConfig", "maxOutputTokens")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"X-Goog-Api-Key": key} if key else {}

    def naming(self, player: PlayerInfo) -> dict[str, Any]:
        return {}

    def model_in(self, url: str) -> str | None:
        found = re.search("/models/([^:]+):", unquote(urlsplit(url).path))
        return found[1] if found else None

    def envelope(self, system: str | None, turns: list[dict[str, str]]) -> dict[str, Any]:
        contents = [{"role": _ROLES[t["role"]], "parts": [{"text": t["content"]}]} for t in turns]
        instruction = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        return {**instruction, "contents": contents}

    def raw_writing(self, document: Any) -> Writing:
        candidate = dig(document, "candidates", 0)
        if isinstance(blocked := dig(document, "promptFeedback", "blockReason"), str):
            return Writing("", refusal=f"the model refused the prompt ({blocked})")
        if not isinstance(candidate, dict):
            raise UnusableAnswerError("the reply has no candidates[0]")
        parts, finish = items(dig(candidate, "content", "parts")), candidate.get("finishReason")
        is_stopped = isinstance(finish, str) and finish not in ("STOP", "MAX_TOKENS")
        return Writing(
            joined([part for part in parts if not dig(part, "thought")]),
            joined([part for part in parts if dig(part, "thought")], separator="\n"),
            has_thought=bool(tokens(dig(document, "usageMetadata", "thoughtsTokenCount"))),
            is_cut_off=finish == "MAX_TOKENS",
            refusal=f"the model refused, or was stopped ({finish})" if is_stopped else None,
            tokens=_tokens(candidate.get("logprobsResult")),
        )

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        usage = dig(document, "usageMetadata")
        return Usage(
            tokens(dig(usage, "promptTokenCount")),
            tokens_of(usage, "candidatesTokenCount", "thoughtsTokenCount"),
            cache_reads=tokens(dig(usage, "cachedContentTokenCount")) or 0,
        )

    def served_by(self, document: Any) -> object:
        return dig(document, "modelVersion")

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        if dig(document, "candidates", 0, "finishReason") == "OTHER":
            return Failure(Kind.CRASH, status, "the reply broke off with OTHER")
        return super().failure(status, document, headers)

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        if player.think is None:
            return _config({"includeThoughts": True})
        if player.think == OFF:
            return _config({"thinkingBudget": 0})
        if player.think.isdigit():
            return _budgeted(int(player.think))
        return _config({"includeThoughts": True, "thinkingLevel": player.think.upper()})

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        if player.think in (None, OFF):  # A model that never thinks takes no such settings.
            yield merged(current, {"generationConfig": {"thinkingConfig": None}})
        elif budget := thinking_budget(player.think):  # Gemini 2.5 takes no level.
            yield _budgeted(budget)


PROTOCOL = Gemini()


def _config(thinking: Fields, room: int = ROOM_TO_THINK) -> dict[str, Any]:
    return {"generationConfig": {"maxOutputTokens": room, "thinkingConfig": thinking}}


def _budgeted(budget: int) -> dict[str, Any]:
    return _config({"includeThoughts": True, "thinkingBudget": budget}, budget + ROOM_TO_THINK)


def _tokens(result: Any) -> list[Token]:
    return [
        Token(
            dig(chosen, "token"),
            [
                (dig(each, "token"), dig(each, "logProbability"))
                for each in items(dig(result, "topCandidates", index, "candidates")) or [chosen]
            ],
        )
        for index, chosen in enumerate(items(dig(result, "chosenCandidates")))
    ]
