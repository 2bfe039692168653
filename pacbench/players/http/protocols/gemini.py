"""`gemini`: Google's generateContent."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from pacbench.errors import UnusableAnswerError
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import THINKING_BUDGETS, Streamed, merged, thinking_limit
from pacbench.players.http.protocols.written import TextProtocol, items, joined, token_of
from pacbench.players.prices import Usage, lowered, tokens, tokens_of
from pacbench.prompts.questions.messages import Message, picture_and_text, prompt_of
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import Token, dig

_UNFINISHED = ("MAX_TOKENS", "CONTINUATION")
_TOKENS_IN, _CACHE_READS = "promptTokenCount", "cachedContentTokenCount"
_TOKENS_OUT = ("candidatesTokenCount", "thoughtsTokenCount")
_LOGPROBS = {"responseLogprobs": True, "logprobs": 20}
_CHOSEN, _LIKELIEST = "chosenCandidates", "topCandidates"
_ROLES = {"user": "user", "assistant": "model"}


class Gemini(TextProtocol):
    path_endings = (":generatecontent", "%3ageneratecontent", ":streamgeneratecontent")
    usual_path = "/models/MODEL:generateContent"
    takes_prefill = True
    stop_reason_path = ("candidates", 0, "finishReason")
    token_limit_path = ("generationConfig", "maxOutputTokens")
    key_header = "X-Goog-Api-Key"
    names_model_in_body = False
    served_by_key = "modelVersion"
    unstreamed_fields: Mapping[str, bool] = {}  # The address decides.

    def model_in(self, url: str) -> str | None:
        found = re.search("/models/([^:]+):", unquote(urlsplit(url).path))
        return found[1] if found else None

    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        contents = [{"role": _ROLES[t["role"]], "parts": _parts(t)} for t in turns]
        instruction = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        return {**instruction, "contents": contents}

    def raw_writing(self, document: Any) -> Writing:
        candidate = dig(document, "candidates", 0)
        if isinstance(blocked := dig(document, "promptFeedback", "blockReason"), str):
            return Writing("", refusal=f"the model refused the prompt ({blocked})")
        if not isinstance(candidate, dict):
            raise UnusableAnswerError("the reply has no candidates[0]")
        parts, finish = items(dig(candidate, "content", "parts")), candidate.get("finishReason")
        is_stopped = isinstance(finish, str) and finish not in ("STOP", *_UNFINISHED)
        return Writing(
            joined([part for part in parts if not dig(part, "thought")]),
            joined([part for part in parts if dig(part, "thought")], separator="\n"),
            has_thought=bool(tokens(dig(document, "usageMetadata", "thoughtsTokenCount"))),
            is_cut_off=finish in _UNFINISHED,
            refusal=f"the model refused, or was stopped ({finish})" if is_stopped else None,
            tokens=_tokens(candidate.get("logprobsResult")),
            has_tool_call=any(dig(part, "functionCall") for part in parts),
        )

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        usage = dig(document, "usageMetadata")
        return Usage(
            tokens(dig(usage, _TOKENS_IN)),
            tokens_of(usage, *_TOKENS_OUT),
            cache_reads=tokens(dig(usage, _CACHE_READS)) or 0,
            tier=lowered(dig(usage, "serviceTier")),
        )

    def temperature_fields(self, temperature: float) -> dict[str, Any]:
        return {"generationConfig": {"temperature": temperature}}

    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        return {"generationConfig": config}

    def streaming(self, url: str, *, with_counts: bool) -> tuple[str, Fields]:
        parts = urlsplit(url)
        path = re.sub("(?i)(:|%3a)generateContent/?$", ":streamGenerateContent", parts.path)
        query = "&".join(dict.fromkeys(filter(None, [*parts.query.split("&"), "alt=sse"])))
        return parts._replace(path=path, query=query).geturl(), {}

    def assembled(self, events: list[Any]) -> Streamed:
        """Joins the events, each of which is shaped like a whole reply and has the next parts."""
        document: dict[str, Any] = {}
        candidate: dict[str, Any] = {}
        for event in filter(lambda event: isinstance(event, dict), events):
            document |= event
            candidate |= own if isinstance(own := dig(event, "candidates", 0), dict) else {}

        def gathered(*path: str) -> list[Any]:
            return [each for event in events for each in items(dig(event, "candidates", 0, *path))]

        pieces = gathered("content", "parts")
        parts = [
            {"text": joined([each for each in pieces if dig(each, "thought")]), "thought": True},
            {"text": joined([each for each in pieces if not dig(each, "thought")])},
            *(each for each in pieces if dig(each, "functionCall")),
        ]
        logprobs = {key: gathered("logprobsResult", key) for key in (_CHOSEN, _LIKELIEST)}
        candidate |= {"content": {"parts": parts}, "logprobsResult": logprobs}
        document["candidates"] = [candidate]
        is_whole = "finishReason" in candidate or dig(document, "promptFeedback", "blockReason")
        return Streamed(document, bool(is_whole))

    def next_part(self, document: Any) -> dict[str, Any] | None:
        token = dig(document, "candidates", 0, "continuationToken")
        goes_on = token and dig(document, "candidates", 0, "finishReason") == "CONTINUATION"
        return {"continuationToken": token} if goes_on else None

    def joined_parts(self, earlier: Any, later: Any) -> Any:
        """Joins the texts and adds up the counts, as each part is billed whole."""
        whole = self.assembled([earlier, later]).document
        counts = {
            key: [tokens(dig(each, "usageMetadata", key)) or 0 for each in (earlier, later)]
            for key in (_TOKENS_IN, *_TOKENS_OUT, _CACHE_READS)
        }
        return merged(whole, {"usageMetadata": {key: sum(each) for key, each in counts.items()}})

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        if player.think is None:
            return _config(player, {"includeThoughts": True})
        if player.think == OFF:
            return _config(player, {"thinkingBudget": 0})
        if player.think.isdigit():
            return _budgeted(player, int(player.think))
        return _config(player, {"includeThoughts": True, "thinkingLevel": player.think.upper()})

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        yield merged(current, {"generationConfig": dict.fromkeys(_LOGPROBS)})  # Few give any.
        if player.think in (None, OFF):  # A model that never thinks takes no such settings.
            yield merged(current, {"generationConfig": {"thinkingConfig": None}})
        elif budget := THINKING_BUDGETS.get(player.think or ""):  # Gemini 2.5 takes no level.
            yield _budgeted(player, budget)


PROTOCOL = Gemini()


def _parts(turn: Message) -> list[dict[str, Any]]:
    picture, text = picture_and_text(turn)
    image = [{"inlineData": {"mimeType": "image/png", "data": picture}}] if picture else []
    return [*image, {"text": text}]


def _config(player: PlayerInfo, thinking: Fields, budget: int = 0) -> dict[str, Any]:
    config = {"maxOutputTokens": budget + thinking_limit(player), "thinkingConfig": thinking}
    return {"generationConfig": config | (_LOGPROBS if prompt_of(player).is_json else {})}


def _budgeted(player: PlayerInfo, budget: int) -> dict[str, Any]:
    return _config(player, {"includeThoughts": True, "thinkingBudget": budget}, budget)


def _tokens(result: Any) -> list[Token]:
    return [
        token_of(chosen, dig(result, _LIKELIEST, index, "candidates"), "logProbability")
        for index, chosen in enumerate(items(dig(result, _CHOSEN)))
    ]
