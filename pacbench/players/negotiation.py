"""Finds chat parameters that a server accepts. No one body suits every server."""

from collections.abc import Iterator
from typing import Any

from pacbench.players.answers import dig, error_text
from pacbench.players.protocols import chat
from pacbench.referee import UnusableAnswerError

Parameters = dict[str, Any]

_ROOM_FOR_A_WORD = 16  # Also the least that some providers accept.
_REFUSALS = (400, 422)


def alternatives(player: dict[str, Any], status: int, document: Any) -> Iterator[Parameters]:
    """What to try after this response, likeliest first. Nothing if all is well."""
    current = player["parameters"]
    if status in _REFUSALS:
        complaint = f"{dig(document, 'error', 'param')} {error_text(document)}".lower()
        yield from _after_refusal(current, complaint)
    elif status == 200:
        yield from _after_answer(player, document)


def _after_refusal(current: Parameters, complaint: str) -> Iterator[Parameters]:
    plain = _roomier(_without(current, "logprobs", "top_logprobs"))
    if "reasoning" in complaint and "reasoning_effort" in current:
        yield _without(plain, "reasoning_effort")
    if "max_completion_tokens" in complaint and "max_tokens" in current:
        yield _without(current, "max_tokens") | {"max_completion_tokens": current["max_tokens"]}
    if "_tokens" in complaint:
        yield _roomier(current)
    if "temperature" in complaint:
        yield _without(current, "temperature")
    if "top_logprobs" in complaint and "top_logprobs" in current:
        yield current | {"top_logprobs": 5}
    if "logprobs" in complaint:
        yield current | {"reasoning_effort": "none"}  # Reasoning models give them only so.
    # The server names no culprit, or the remedy failed: ask for less and less.
    yield _without(plain, "reasoning_effort")
    yield _without(plain, "reasoning_effort", "temperature")


def _after_answer(player: dict[str, Any], document: Any) -> Iterator[Parameters]:
    current = player["parameters"]
    if chat.has_thoughts(document):
        yield current | {"reasoning_effort": "none"}
    try:
        needs_room = chat.read(document, player).odds is None
    except UnusableAnswerError:
        needs_room = True
    if needs_room or not chat.written_text(document, player):
        yield _roomier(current)


def _without(parameters: Parameters, *keys: str) -> Parameters:
    return {key: value for key, value in parameters.items() if key not in keys}


def _roomier(parameters: Parameters) -> Parameters:
    length = "max_tokens" if "max_tokens" in parameters else "max_completion_tokens"
    return parameters | {length: _ROOM_FOR_A_WORD}
