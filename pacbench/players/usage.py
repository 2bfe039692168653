"""The tokens and the cost of one answer."""

from typing import NamedTuple

from pacbench.game.replay.fields import MAX_COST_USD, MAX_COUNT
from pacbench.prompts.reading.answers import as_number


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None  # Thoughts included.
    cost_usd: float | None = None
    cache_reads: int = 0  # These two are parts of `tokens_in`, at other prices.
    cache_writes: int = 0
    tier: str | None = None  # The service tier, such as `flex`, which has its own price.
    speed: str | None = None  # Anthropic's `fast`, likewise.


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
