"""Do recorded games score more than the same player does on unseen seeds?

The gate runs without SciPy, so both tests use the normal distribution.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance

FALSE_ALARM_RATE = 0.01
ENOUGH_FRESH_GAMES = 30


def inflation_p(recorded: Sequence[int], fresh: Sequence[int]) -> float:
    """The chance that honest games would score so much less, doubled because two tests are made.

    Ranks show a shift in most games, and means show a few that are far too good. A few fresh games
    often miss a long tail, so means are compared only when there are enough.
    """
    ordered = sorted([*recorded, *fresh])
    ranks = [bisect_left(ordered, s) + bisect_right(ordered, s) for s in [*recorded, *fresh]]
    chance = _chance_by_shuffling(ranks[: len(recorded)], ranks[len(recorded) :])
    if len(fresh) >= ENOUGH_FRESH_GAMES:
        chance = min(chance, _chance_by_shuffling(recorded, fresh))
    return min(1.0, 2 * chance)


def _chance_by_shuffling(first: Sequence[int], second: Sequence[int]) -> float:
    """That the first's mean would lead by as much, if all the values were dealt out at random."""
    error = math.sqrt(variance([*first, *second]) * (1 / len(first) + 1 / len(second)))
    return NormalDist().cdf((fmean(second) - fmean(first)) / error) if error else 1.0
