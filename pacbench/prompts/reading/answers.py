"""Reading what a player sent back: the parts that all protocols share."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, Reply


def parse_json(body: bytes | str) -> Any:
    """The JSON in a body, or None if there is none."""
    try:  # Unlike orjson, this takes a BOM, UTF-16, NaN and lone surrogates.
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def dig(document: Any, *path: str | int) -> Any:
    """The value at a path of keys and indexes, or None if the document has another shape."""
    for step in path:
        if document is None:
            break
        if isinstance(step, str) and isinstance(document, dict):
            document = document.get(step)
        elif isinstance(step, int) and isinstance(document, list) and step < len(document):
            document = document[step]
        else:
            return None
    return document


def direction_named(word: object) -> str | None:
    name = word.strip().lower() if isinstance(word, str) else None
    return name if name in DIRECTION_NAMES else None


def as_number(value: Any) -> float:
    """A number, or one in a string. Anything else is NaN, which fails every range check."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (ValueError, OverflowError, TypeError):
        return math.nan


def sum_odds(pairs: Iterable[tuple[object, object]]) -> dict[str, float]:
    """The probability of each direction that is named, adding up its spellings."""
    odds: dict[str, float] = {}
    for key, value in pairs:
        name = direction_named(key)
        if name is None or value is None:
            continue
        number = as_number(value)
        odds[name] = odds.get(name, 0.0) + number
        if not (number >= 0 and math.isfinite(odds[name])):
            plain = isinstance(value, str | bool | float) or number < 0
            shown = repr(value) if plain else "not a finite number"
            raise UnusableAnswerError(f"the probability of {name} is {shown}")
    return odds


def stated_answer(choice: object, odds: dict[str, float]) -> Reply:
    """The answer in a protocol that may state its choice."""
    if choice is None:
        if not odds:
            raise UnusableAnswerError("the answer has neither a choice nor probabilities")
        return Reply(ANSWER, odds=odds)
    name = direction_named(choice)
    if name is None:
        shown = f" {choice!r}" if isinstance(choice, str) else ""
        raise UnusableAnswerError(f"the choice{shown} is not a direction")
    return Reply(ANSWER, odds=odds or None, choice=name)


def read_odds(document: Any) -> Reply:
    if not isinstance(document, Mapping):
        raise UnusableAnswerError('the answer is not an object such as {"up": 0.7, "left": 0.3}')
    if odds := sum_odds(document.items()):
        return Reply(ANSWER, odds=odds)
    for key, nested in document.items():
        is_wrapper = str(key).lower() in ("probabilities", "odds") and isinstance(nested, Mapping)
        if is_wrapper and (odds := sum_odds(nested.items())):
            return Reply(ANSWER, odds=odds)
    raise UnusableAnswerError("the answer has no probability for up, down, left or right")
