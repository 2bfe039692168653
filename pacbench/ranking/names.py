"""Finds names that could pass for another entry's, or for one of the board's own labels."""

import unicodedata
from functools import cache

from pacbench.game.replay.manifest import name_key
from pacbench.ranking.baselines import BOTS

_BLANK_LETTERS = "\u115f\u1160\u2800\U0001d159"  # They draw nothing, yet count as visible.
_LABELS = ("baseline", "confirmed", "contradicted", "self-reported", "verified")
_TICKS = "\u2713\u2714\u2705\u2611\U0001f5f8\U0001f5f9"
_ALIKE_IN_SOME_CASE = str.maketrans("io", "10")


def _visible(text: str) -> str:
    return "".join(
        char
        for char in unicodedata.normalize("NFKD", text)
        if unicodedata.category(char)[0] not in "CZM" and char not in _BLANK_LETTERS
    )


@cache
def _usual_form(char: str) -> str:
    """Returns one form for all the characters that Unicode's table lists as alike."""
    from confusable_homoglyphs.confusables import confusables_data

    def alike(text: str) -> list[str]:
        return [each["c"] for each in confusables_data.get(text, [])]

    family = {char, *alike(char), *(far for near in alike(char) for far in alike(near))}
    return min(family, key=lambda form: (not form.isascii(), -len(form), form))


def _skeleton(name: str) -> str:
    text = _visible(name)
    for _ in range(2):  # A capital and its small letter look like different things.
        text = _visible("".join(map(_usual_form, text))).casefold()
    return text.translate(_ALIKE_IN_SOME_CASE)


def look_alike(first: str, second: str) -> bool:
    return name_key(first) == name_key(second) or _skeleton(first) == _skeleton(second)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, _skeleton(name)))


def name_fault(name: str, *, is_baseline: bool) -> str | None:
    """Says why a new entry may not have this name, if so. Stored names are not held to it."""
    if not _visible(name):
        return "it is invisible"
    for label in _LABELS:
        if _letters(label) in _letters(name):
            return f'it says "{label}", which only the leaderboard may say of an entry'
    if set(name) & set(_TICKS):
        return "it has a tick, which could pass for a status"
    if not is_baseline and _skeleton(name).startswith(_skeleton("bot:")):
        return 'it starts with "bot:", as the baselines do'
    if not is_baseline and any(look_alike(name, bot.title) for bot in BOTS.values()):
        return "a baseline has it"
    return None
