"""`anthropic`: Anthropic's Messages API."""

from collections.abc import Iterator, Mapping
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import Referee
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.player_settings import HISTORY
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import THINKING_BUDGETS, Streamed, merged, thinking_limit
from pacbench.players.http.protocols.written import TextProtocol, joined, with_cache_marks
from pacbench.players.prices import Usage, tokens, tokens_of
from pacbench.prompts.questions.messages import Message, picture_and_text
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import dig

_CACHE_KEYS = ("cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic(TextProtocol):
    path_endings = ("/v1/messages",)
    usual_path = "/messages"
    takes_prefill = True
    stop_reason_path = ("stop_reason",)
    token_limit_path = ("max_tokens",)
    # This version takes no temperature, and the key as a bearer token.
    headers: Mapping[str, str] = {"Anthropic-Version": "2026-10-21"}

    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        return ({"system": system} if system else {}) | {"messages": list(map(_message, turns))}

    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        body = super().question(referee, player)
        if player.memory == HISTORY:
            body["messages"] = with_cache_marks(body["messages"])
        return body

    def raw_writing(self, document: Any) -> Writing:
        blocks, stop = dig(document, "content"), dig(document, "stop_reason")
        if not isinstance(blocks, list):
            raise UnusableAnswerError("the reply has no content")
        return Writing(
            joined([block for block in blocks if dig(block, "type") == "text"]),
            joined(blocks, "thinking", "\n"),
            has_thought=any(dig(b, "type") in ("thinking", "redacted_thinking") for b in blocks),
            is_cut_off=stop in ("max_tokens", "model_context_window_exceeded", "pause_turn"),
            refusal=_refusal(dig(document, "stop_details")) if stop == "refusal" else None,
            has_tool_call=stop == "tool_use" or any(dig(b, "type") == "tool_use" for b in blocks),
        )

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        usage = dig(document, "usage")
        reads, writes = (tokens(dig(usage, key)) or 0 for key in _CACHE_KEYS)
        tokens_in = tokens_of(usage, "input_tokens", *_CACHE_KEYS)
        common = super().usage(document, headers)
        return common._replace(tokens_in=tokens_in, cache_reads=reads, cache_writes=writes)

    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    def assembled(self, events: list[Any]) -> Streamed:
        """Joins all the blocks of one kind, as only the kind matters to the reader."""
        message: dict[str, Any] = {}
        for event in events:
            news = {"message_start": dig(event, "message"), "message_delta": dig(event, "delta")}
            if isinstance(fields := news.get(str(dig(event, "type"))), dict):
                message = merged(message, fields)
                if isinstance(usage := dig(event, "usage"), dict):
                    counted = {key: value for key, value in usage.items() if value is not None}
                    message = merged(message, {"usage": counted})
        pieces = [dig(event, "content_block") or dig(event, "delta") for event in events]
        message["content"] = [{"type": "text", "text": joined(pieces)}]
        if any("thinking" in str(dig(piece, "type")) for piece in pieces):
            message["content"].append({"type": "thinking", "thinking": joined(pieces, "thinking")})
        is_whole = any(dig(event, "type") == "message_stop" for event in events)
        return Streamed(message, is_whole, bool(message.get("stop_reason")))

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        first = {"max_tokens": thinking_limit(player)}
        if player.think is None:
            return first
        if player.think == OFF:
            return {**first, "thinking": {"type": "disabled"}}
        if player.think.isdigit():
            return _budgeted(player, int(player.think))
        thinking = {"type": "adaptive", "display": "summarized"}
        return {**first, "thinking": thinking, "output_config": {"effort": player.think}}

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        if player.think == OFF:  # With no tools, this is as good as off.
            yield merged(current, {"thinking": {"type": "between_tools"}})
        elif budget := THINKING_BUDGETS.get(player.think or ""):  # Older models take no effort.
            yield merged(current, {"thinking": {"display": None}})
            yield _budgeted(player, budget)


PROTOCOL = Anthropic()


def _message(turn: Message) -> Message:
    picture, text = picture_and_text(turn)
    if picture is None:
        return turn
    source = {"type": "base64", "media_type": "image/png", "data": picture}
    return turn | {"content": [{"type": "image", "source": source}, {"type": "text", "text": text}]}


def _refusal(details: Any) -> str:
    fields = [dig(details, key) for key in ("category", "explanation")]
    given = [text for text in fields if isinstance(text, str)]
    return "the model refused" + (f" ({': '.join(given)})" if given else "")


def _budgeted(player: PlayerInfo, budget: int) -> dict[str, Any]:
    thinking = {"type": "enabled", "budget_tokens": budget}
    return {"max_tokens": budget + thinking_limit(player), "thinking": thinking}
