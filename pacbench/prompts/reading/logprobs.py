"""Odds from logprobs, which count only where they describe the answer's own token."""

import math
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from pacbench.prompts.reading.answers import as_number, direction_named, sum_odds

# Beside ASCII: typographic quotes, and the marks that tokenizers use for a space or a newline.
_DECORATION = string.whitespace + string.punctuation + "\u201c\u201d\u2018\u2019\u2581\u0120\u010a"
_REAL_MASS = 0.1  # On the legal directions. Less is the noise in any list of 20 tokens.
_MOST_MASS = 0.5


class Token(NamedTuple):
    """A token that was written, and the likeliest in its place, each with its logprob."""

    text: object
    candidates: list[tuple[object, object]]


def odds_of_only_word(tokens: Sequence[Token], text: str, legal: Sequence[str]) -> dict[str, float]:
    """A word that is no direction still gives odds, if the model would mostly write one there."""
    words = _words(tokens)
    if not words or _bare(words[0].text) != _bare(text):
        return {}
    odds = _odds(words[0], legal)
    return odds if direction_named(_bare(text)) or sum(odds.values()) >= _MOST_MASS else {}


def odds_behind(
    move: str, tokens: Sequence[Token], text: str, has_thought: bool, legal: Sequence[str]
) -> dict[str, float]:
    """The odds at a move that ends the text, or opens it, if they favour that move."""
    words, written = _words(tokens), re.findall(r"[^\W_]+", text.lower())
    if not words or not written:
        return {}
    for place in (-1,) if has_thought else (-1, 0):
        is_that_word = written[place] == move == _bare(words[place].text)
        if is_that_word and (place == -1 or written.count(move) == 1):
            odds = _odds(words[place], legal)
            return odds if max(legal, key=lambda way: odds.get(way, 0)) == move else {}
    return {}


def _words(tokens: Sequence[Token]) -> list[Token]:
    """Without punctuation, and without marks such as <|im_end|>."""
    return [
        each for each in tokens if _bare(each.text) and not re.fullmatch("<.+>", str(each.text))
    ]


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
