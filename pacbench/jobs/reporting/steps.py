"""Reads a training step from a checkpoint's name, as trainers write it."""

import re
from typing import NamedTuple

NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:[kKM](?![A-Za-z]))?"

_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}
_LEADS = ("step|iter", "checkpoint|ckpt", "epoch")  # A name may have several. The finest counts.


class Step(NamedTuple):
    before: str
    number: float


def step_in(name: str, *, takes_any_number: bool = False) -> Step | None:
    leads = [rf"(?i:{words})s?[-_= ]?" for words in _LEADS] + [r"(?<![0-9.])"] * takes_any_number
    for lead in leads:
        if found := re.fullmatch(rf"(.*{lead})({NUMBER}).*", name):
            return Step(found[1], number_in(found[2]))
    return None


def number_in(text: str) -> float:
    return float(text.rstrip("kKM")) * _MULTIPLES.get(text[-1], 1)
