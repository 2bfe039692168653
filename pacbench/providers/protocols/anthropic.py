"""`anthropic`: Anthropic's Messages API."""

from collections.abc import Iterator, Mapping
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.players.usage import Usage, tokens
from pacbench.providers.protocols.failures import Failure, Kind, error_text
from pacbench.providers.protocols.negotiation import OFF, ROOM_TO_THINK
from pacbench.providers.protocols.usage import tokens_of
from pacbench.providers.protocols.written import TextProtocol, joined, merged, thinking_budget
from pacbench.reading import Writing
from pacbench.reading.answers import dig
from pacbench.replay.player_info import Fields, PlayerInfo

_VERSION = "2026-10-21"  # It takes no temperature, and the key as a bearer token.
_CACHE_KEYS = ("cache_read_input_tokens", "cache_creation_input_tokens")
_PASSING_ERRORS = ("overloaded_error", "rate_limit_error", "api_error", "timeout_error")


class Anthropic(TextProtocol):
    path_endings = ("/v1/messages",)
    usual_path = "/messages"
    takes_prefill = True
    room_path = ("max_tokens",)

    def headers(self, key: str | None) -> dict[str, str]:
        return super().headers(key) | {"Anthropic-Version": _VERSION}

    def envelope(self, system: str | None, turns: list[dict[str, str]]) -> dict[str, Any]:
        return ({"system": system} if system else {}) | {"messages": turns}

    def raw_writing(self, document: Any) -> Writing:
        blocks, stop = dig(document, "content"), dig(document, "stop_reason")
        if not isinstance(blocks, list):
            raise UnusableAnswerError("the reply has no content")
        return Writing(
            joined([block for block in blocks if dig(block, "type") == "text"]),
            joined(blocks, "thinking", "\n"),
            has_thought=any(dig(b, "type") in ("thinking", "redacted_thinking") for b in blocks),
            is_cut_off=stop in ("max_tokens", "model_context_window_exceeded", "pause_turn"),
            refusal="the model refused" if stop == "refusal" else None,
        )

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        usage = dig(document, "usage")
        reads, writes = (tokens(dig(usage, key)) or 0 for key in _CACHE_KEYS)
        tokens_in = tokens_of(usage, "input_tokens", *_CACHE_KEYS)
        common = super().usage(document, headers)
        return common._replace(tokens_in=tokens_in, cache_reads=reads, cache_writes=writes)

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        if status == 200 and dig(document, "error", "type") in _PASSING_ERRORS:
            return Failure(Kind.OUTAGE, status, error_text(document))
        return super().failure(status, document, headers)

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        if player.think is None:
            return {"max_tokens": ROOM_TO_THINK}
        if player.think == OFF:
            return {"max_tokens": ROOM_TO_THINK, "thinking": {"type": "disabled"}}
        if player.think.isdigit():
            return _budgeted(int(player.think))
        return {
            "max_tokens": ROOM_TO_THINK,
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": player.think},
        }

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        if player.think == OFF:  # With no tools, this is as good as off.
            yield merged(current, {"thinking": {"type": "between_tools"}})
        elif budget := thinking_budget(player.think):  # Older models take no effort.
            yield merged(current, {"thinking": {"display": None}})
            yield _budgeted(budget)


PROTOCOL = Anthropic()


def _budgeted(budget: int) -> dict[str, Any]:
    thinking = {"type": "enabled", "budget_tokens": budget}
    return {"max_tokens": budget + ROOM_TO_THINK, "thinking": thinking}
