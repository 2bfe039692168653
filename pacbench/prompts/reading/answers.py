"""Reads choices and odds from JSON and from logprobs, for every protocol."""

import json
import math
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, Reply

# Beside ASCII: typographic quotes, and the marks that tokenizers use for a space or a newline.
_DECORATION = string.whitespace + string.punctuation + "\u201c\u201d\u2018\u2019\u2581\u0120\u010a"
_REAL_MASS = 0.1  # On the legal directions. Less is the noise in any list of 20 tokens.
_MOST_MASS = 0.5


class Token(NamedTuple):
    """A token that was written, and the likeliest in its place, each with its logprob."""

    text: object
    candidates: list[tuple[object, object]]


def parse_json(body: bytes | str) -> Any:
    """Returns the JSON in a body, or None if there is none."""
    try:  # Unlike orjson, this takes a BOM, UTF-16, NaN and lone surrogates.
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def dig(document: Any, *path: str | int) -> Any:
    """Returns the value at a path of keys and indexes, or None if there is no such path."""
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
    """Reads a number, even in a string. Anything else is NaN, which fails every range check."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (ValueError, OverflowError, TypeError):
        return math.nan


def sum_odds(pairs: Iterable[tuple[object, object]]) -> dict[str, float]:
    """Returns the probability of each direction that is named, adding up its spellings."""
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
    """Returns the reply of a protocol that may state a choice, odds or both."""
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


def odds_of_only_word(tokens: Sequence[Token], text: str, legal: Sequence[str]) -> dict[str, float]:
    """Returns the odds at a one-word reply, if it is a direction or most of its odds are."""
    words = _words(tokens)
    if not words or _bare(words[0].text) != _bare(text):
        return {}
    odds = _odds(words[0], legal)
    return odds if direction_named(_bare(text)) or sum(odds.values()) >= _MOST_MASS else {}


def odds_behind(
    move: str, tokens: Sequence[Token], text: str, is_preceded: bool, legal: Sequence[str]
) -> dict[str, float]:
    """Returns the odds at the move's own token, if that is at the text's end or start."""
    words, written = _words(tokens), re.findall(r"[^\W_]+", text.lower())
    if not words or not written:
        return {}
    for place in (-1,) if is_preceded else (-1, 0):
        is_that_word = written[place] == move == _bare(words[place].text)
        if is_that_word and (place == -1 or written.count(move) == 1):
            return _odds(words[place], legal)
    return {}


def _words(tokens: Sequence[Token]) -> list[Token]:
    """Leaves out punctuation, and special tokens such as <|im_end|>."""
    return [t for t in tokens if _bare(t.text) and not re.fullmatch("<.+>", str(t.text))]


def _bare(token: object) -> str:
    return token.strip(_DECORATION).lower() if isinstance(token, str) else ""


def _odds(token: Token, legal: Sequence[str]) -> dict[str, float]:
    odds = sum_odds((_bare(text), _probability(logprob)) for text, logprob in token.candidates)
    return odds if sum(odds.get(way, 0) for way in legal) >= _REAL_MASS else {}


def _probability(logprob: object) -> float | None:
    if logprob is None:  # How servers write minus infinity.
        return None
    try:
        return math.exp(as_number(logprob))
    except OverflowError:
        return math.inf
