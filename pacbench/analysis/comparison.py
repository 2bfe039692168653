"""Tests of whether two sets of scores differ by more than luck."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist, fmean, variance

SIGNIFICANCE = 0.05
POWER = 0.8
FALSE_ALARM_RATE = 0.01
ENOUGH_FRESH_GAMES = 30


@dataclass(frozen=True)
class Difference:
    """A minus B. The interval and the p-value are None when a single game leaves no spread."""

    paired: bool
    games_a: int
    games_b: int
    mean_a: float
    mean_b: float
    difference: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    games_to_settle: int | None = None
    detectable_difference: float | None = None  # The smallest that it finds with POWER.

    @property
    def is_real(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


def difference_of(
    a: Mapping[int, int], b: Mapping[int, int], widening: float = 1, *, may_pair: bool = True
) -> Difference:
    """Tests scores by seed: paired if half of the smaller run is shared, else by Welch's test.

    The interval is for a significance that is `widening` times as strict.
    """
    shared = sorted(a.keys() & b.keys())
    paired = may_pair and len(shared) >= max(2, min(len(a), len(b)) / 2)
    first = [a[seed] for seed in (shared if paired else a)]
    second = [b[seed] for seed in (shared if paired else b)]
    difference = fmean(first) - fmean(second)
    facts = (paired, len(first), len(second), fmean(first), fmean(second), difference)
    if min(len(first), len(second)) < 2:
        return Difference(*facts)
    if paired:
        spread = variance([x - y for x, y in zip(first, second, strict=True)])
        squared_error = spread / len(first)
    else:
        variance_a, variance_b = variance(first), variance(second)
        spread = variance_a + variance_b
        squared_error = variance_a / len(first) + variance_b / len(second)
    if spread == 0:  # The t statistic would divide by it.
        return Difference(*facts, (difference, difference), 0.0 if difference else 1.0)
    from scipy import stats

    if paired:
        test = stats.ttest_rel(first, second)
    else:
        test = stats.ttest_ind(first, second, equal_var=False)
    low, high = test.confidence_interval(1 - SIGNIFICANCE / widening)
    needed = None
    if difference:
        z = stats.norm.ppf(1 - SIGNIFICANCE / 2) + stats.norm.ppf(POWER)
        needed = max(2, math.ceil(z**2 * spread / difference**2))
        if test.pvalue >= SIGNIFICANCE:  # The normal approximation runs short for a few games.
            needed = max(needed + 2, min(len(first), len(second)) + 1)
    errors = _detectable_errors(float(test.df), SIGNIFICANCE / widening)
    detectable = errors * math.sqrt(squared_error)
    is_right_or_wrong = {*first, *second} <= {0, 1}
    if is_right_or_wrong:  # Answers that differ so often bring that much spread with them.
        detectable = max(detectable, errors**2 / (len(first) + errors**2))
    return Difference(*facts, (float(low), float(high)), float(test.pvalue), needed, detectable)


@lru_cache(maxsize=256)
def _detectable_errors(degrees: float, significance: float) -> float:
    """Returns the true difference, in standard errors, that a t-test finds with POWER."""
    from scipy.special import nctdtrinc, stdtrit

    return float(nctdtrinc(degrees, 1 - POWER, stdtrit(degrees, 1 - significance / 2)))


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusts p-values by Holm's method, which bounds the chance of any false claim."""
    pairs = zip(p_values, holm_factors(p_values), strict=True)
    return [None if p is None else min(1.0, p * factor) for p, factor in pairs]


def holm_factors(p_values: Sequence[float | None]) -> list[float]:
    """Returns the factor by which Holm's method raises each p-value."""
    ordered = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    factors, least = [1.0] * len(p_values), 0.0
    for place, (p, index) in enumerate(ordered):
        factors[index] = max(len(ordered) - place, least / p if p else 1)
        least = p * factors[index]
    return factors


def inflation_p(recorded: Sequence[int], fresh: Sequence[int]) -> float:
    """Returns the chance that honest fresh games score so much less, doubled for the two tests.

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
    """Returns the chance that `first` would lead by as much, if all were dealt out at random."""
    error = math.sqrt(variance([*first, *second]) * (1 / len(first) + 1 / len(second)))
    return NormalDist().cdf((fmean(second) - fmean(first)) / error) if error else 1.0
