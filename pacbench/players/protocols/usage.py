"""The tokens and the cost of a request, as servers report them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pacbench.players.answers import as_number, dig
from pacbench.replay.fields import MAX_COST_USD, MAX_COUNT


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None


def common_usage(document: Any, headers: Mapping[str, str]) -> Usage:
    usage = dig(document, "usage")
    return Usage(
        tokens(dig(usage, "input_tokens"), dig(usage, "prompt_tokens")),
        tokens(dig(usage, "output_tokens"), dig(usage, "completion_tokens")),
        dollars(dig(usage, "cost"), dig(document, "costUsd"), headers.get("X-Opper-Cost")),
    )


def tokens(*values: object) -> int | None:
    """The first value that is a sensible count."""
    number = _first(MAX_COUNT, values)
    return None if number is None else int(number)


def dollars(*values: object) -> float | None:
    return _first(MAX_COST_USD, values)


def _first(most: float, values: tuple[object, ...]) -> float | None:
    for value in values:
        if value is not None and 0 <= (number := as_number(value)) <= most:
            return number
    return None
