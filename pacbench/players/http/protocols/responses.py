"""`responses`: OpenAI's Responses API."""

from collections.abc import Iterator, Mapping
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Streamed, merged, thinking_limit
from pacbench.players.http.protocols.decisions import openai_input
from pacbench.players.http.protocols.failures import Failure, Kind, error_text
from pacbench.players.http.protocols.written import TextProtocol, items, joined, listed_tokens
from pacbench.players.prices import tokens
from pacbench.prompts.questions.messages import Message, picture_and_text, prompt_of
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import dig

_LOGPROBS = {"top_logprobs": 20, "include": ["message.output_text.logprobs"]}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_UNFINISHED = ("failed", "cancelled", "queued", "in_progress")


class Responses(TextProtocol):
    path_endings = ("/responses",)
    usual_path = "/responses"
    stop_reason_path = ("incomplete_details", "reason")
    token_limit_path = ("max_output_tokens",)

    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        question = {"input": _input(turns)}
        return ({"instructions": system} if system else {}) | question

    def raw_writing(self, document: Any) -> Writing:
        output = dig(document, "output")
        if not isinstance(output, list):
            raise UnusableAnswerError("the reply has no output")
        answer: list[Any] = []
        thoughts: list[Any] = []
        for item in output:
            parts = items(dig(item, "content"))
            if dig(item, "type") == "reasoning" or dig(item, "phase") == "commentary":
                thoughts += parts or items(dig(item, "summary"))
            elif dig(item, "type") == "message":
                answer += parts
        stop = dig(document, "incomplete_details", "reason")
        is_refused = stop == "content_filter" or any(dig(p, "type") == "refusal" for p in answer)
        counted = dig(document, "usage", "output_tokens_details", "reasoning_tokens")
        return Writing(
            joined(answer),
            joined(thoughts, separator="\n"),
            has_thought=bool(tokens(counted)),
            is_cut_off=dig(document, "status") == "incomplete",
            refusal="the model refused" if is_refused else None,
            tokens=[token for part in answer for token in listed_tokens(dig(part, "logprobs"))],
            has_tool_call=any(str(dig(item, "type")).endswith("_call") for item in output),
        )

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        state, code = dig(document, "status"), dig(document, "error", "code")
        if status != 200 or state not in _UNFINISHED:
            return super().failure(status, document, headers)
        if code in ("rate_limit_exceeded", "insufficient_quota"):
            return super().failure(429, document, headers)
        kind = Kind.OUTAGE if code in (None, "server_error") else Kind.CRASH
        return Failure(kind, status, error_text(document) or f"the response is {state}")

    def writing(self, document: Any, player: PlayerInfo) -> Writing:
        limit = self.sent_limit(player)
        is_full = limit and dig(document, "usage", "output_tokens") == limit
        if is_full and dig(document, "status") == "completed":  # llama.cpp says so even then.
            document = document | {"status": "incomplete"}
        return super().writing(document, player)

    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        named = {"type": "json_schema", "name": "move", "strict": True, "schema": schema}
        return {"text": {"format": named}}

    def assembled(self, events: list[Any]) -> Streamed:
        """Returns the last event's reply, which is whole."""
        last = [dig(event, "response") for event in events if dig(event, "type") in _LAST_EVENTS]
        return Streamed(dig(last, 0), bool(last))

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        first: dict[str, Any] = {"max_output_tokens": thinking_limit(player), "store": False}
        first |= _LOGPROBS if prompt_of(player).is_json else {}
        if player.think is None:
            return first
        if player.think == OFF:
            return {**first, "reasoning": {"effort": "none"}}
        return {**first, "reasoning": {"effort": player.think, "summary": "auto"}}

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        yield merged(current, dict.fromkeys(_LOGPROBS))  # A model that thinks gives none.
        if player.think == OFF:  # A model that never thinks may not know the parameter.
            yield merged(current, {"reasoning": None})
        elif player.think:  # Not every account may see summaries.
            yield merged(current, {"reasoning": {"summary": None}})
        yield merged(current, {"store": None})


PROTOCOL = Responses()


def _input(turns: list[Message]) -> str | list[Message]:
    each = [openai_input(*picture_and_text(turn)) for turn in turns]
    if len(turns) == 1:
        return each[0]
    return [
        {"type": "message", "role": turn["role"], "content": own}
        if isinstance(own, str)
        else own[0]
        for turn, own in zip(turns, each, strict=True)
    ]
