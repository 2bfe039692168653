"""Keeps keys out of text, without taking every name for one."""

import os
import re
import sys
import traceback
from collections.abc import Iterable
from urllib.parse import quote

_GIVEAWAY_LENGTH = 8  # Servers echo keys in part, so any run this long counts as the key.
_SHORTEST_GUESS = 6  # Under any other name, a shorter value is a setting, such as `true`.
# Local servers want some key, and are given one of these, which may be in a model's name too.
_PLACEHOLDER = re.compile(
    r".{1,3}|o?llama(file|.?cpp)?|lm.?studio|vllm|local|empty|none|dummy|test|anything"
    r"|placeholder|not.needed|sk-no-key-required",
    re.IGNORECASE,
)
_PUBLIC_NAME = re.compile("version|model|deployment|region|location|format", re.IGNORECASE)
_SECRET_NAME = re.compile("key|token|secret|sig|auth|pass|code|cred|session", re.IGNORECASE)
_READS_LIKE_A_NAME = re.compile(r"(?:(?:[a-z]{1,12}|[a-z0-9]{1,4})(?:[-._/ ]|$))+")
_KEY_VARIABLE = re.compile("(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_PROVIDERS_KEY = r"\b(?:sk-[\w-]{12,}|AIza[\w-]{30,}|(?:gsk_|xai-|hf_)[A-Za-z0-9]{30,})"
_POSSIBLE_KEY = re.compile(
    r"(?:(?<=Bearer )|(?<=key=)|(?<=token=))[\w.~+/-]{8,}|\b(?=\w*\d)[A-Za-z0-9]{20,}\b"
)
_SHORTEST_KEY_IN_A_VARIABLE = 12
_HIDDEN = "[hidden]"


def is_secret_name(name: str) -> bool:
    """Returns whether a field of a URL's query is named like a key."""
    return bool(_SECRET_NAME.search(name))


def without_keys(text: str) -> str:
    """Hides keys that pacbench was not given: those in the environment, and those of a known shape.

    A user's function or server may quote its own provider's key in a reply or an error.
    """
    if len(text) < _SHORTEST_KEY_IN_A_VARIABLE:
        return text
    for name in filter(_KEY_VARIABLE.search, os.environ):
        key = os.environ[name].strip()
        if len(key) >= _SHORTEST_KEY_IN_A_VARIABLE and not _PLACEHOLDER.fullmatch(key):
            text = text.replace(key, _HIDDEN)
    return re.sub(_PROVIDERS_KEY, _HIDDEN, text)


def print_exception() -> None:
    """Prints the traceback of a user's own code, without anything that could be a key."""
    print(_POSSIBLE_KEY.sub(_HIDDEN, without_keys(traceback.format_exc())), end="", file=sys.stderr)


class Secrets:
    """Hides an endpoint's keys, even in part. What may be only a name is hidden as a whole word."""

    def __init__(self, credentials: Iterable[str], query: Iterable[tuple[str, str]]) -> None:
        keys: list[str] = []
        words: list[str] = []
        for credential in filter(None, credentials):
            (words if _PLACEHOLDER.fullmatch(credential) else keys).append(credential)
        for name, value in query:
            if is_secret_name(name):
                (words if _PLACEHOLDER.fullmatch(value) else keys).append(value)
            elif len(value) >= _SHORTEST_GUESS and not _PUBLIC_NAME.search(name):
                is_key = len(value) >= _GIVEAWAY_LENGTH and not _READS_LIKE_A_NAME.fullmatch(
                    value[:64]
                )
                (keys if is_key else words).append(value)
        self._pieces = {piece for key in filter(None, keys) for piece in _pieces(key)}
        self._words = [_pattern(each) for word in filter(None, words) for each in _spellings(word)]

    def are_in(self, text: str) -> bool:
        return any(piece in text for piece in self._pieces)

    def hidden(self, text: str, others: Iterable[str] = ()) -> str:
        spans = [found.span() for word in self._words for found in word.finditer(text)]
        for piece in [*self._pieces, *others]:
            start = text.find(piece)
            while start >= 0:
                spans.append((start, start + len(piece)))
                start = text.find(piece, start + 1)
        parts, position = [], -1
        for start, end in sorted(spans):
            if start > position:
                parts += [text[max(position, 0) : start], _HIDDEN]
            position = max(position, end)
        return without_keys("".join([*parts, text[max(position, 0) :]]))


def _spellings(secret: str) -> set[str]:
    return {secret, quote(secret, safe=""), secret.replace("/", "\\/"), repr(secret)[1:-1]}


def _pieces(secret: str) -> list[str]:
    return [
        spelling[start : start + _GIVEAWAY_LENGTH]
        for spelling in _spellings(secret)
        for start in range(max(1, len(spelling) - _GIVEAWAY_LENGTH + 1))
    ]


def _pattern(word: str) -> re.Pattern[str]:
    """Matches a whole word, but a short code such as `abc1234` even inside other text."""
    if _SHORTEST_GUESS <= len(word) < _GIVEAWAY_LENGTH and not word.isalpha():
        return re.compile(re.escape(word))
    return re.compile(rf"(?<![\w./-]){re.escape(word)}(?![\w/-]|[.:]\w)")
