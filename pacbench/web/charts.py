"""The geometry of the site's charts. The templates draw them."""

import math
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from pacbench.ranking.board import Standing

_LATENCY_LIMITS_MS = [10, 30, 100, 300, 1000, 2000]
_COARSE_TO_FINE = [
    (1, 3),
    (1, 2, 5),
    (1, 1.5, 2, 3, 5, 7),
    (1, 1.2, 1.4, 1.7, 2, 2.4, 2.8, 3.4, 4, 4.6, 5.4, 6.4, 7.4, 8.6),
]
_LEAST_TICKS = 3


class ScoreAxis:
    """A logarithmic axis, because the best baseline scores many times what models do."""

    def __init__(self, standings: list[Standing]) -> None:
        scores = [standing.entry.score for standing in standings]
        self._low = max(10, min(each.mean - (each.margin or 0) for each in scores)) / 1.3
        self._high = max(10, *(each.mean + (each.margin or 0) for each in scores)) * 1.3
        for multiples in _COARSE_TO_FINE:
            ticks = [round(multiple * 10**power) for power in range(6) for multiple in multiples]
            self.ticks = [tick for tick in ticks if 4 < self.at(tick) < 96]
            if len(self.ticks) >= _LEAST_TICKS:
                break

    def at(self, score: float) -> float:
        """Returns a score's place, as a percentage of the axis."""
        share = math.log(max(score, self._low) / self._low) / math.log(self._high / self._low)
        return round(100 * share, 2)


class Bar(NamedTuple):
    label: str
    description: str
    number: int


def score_bars(scores: list[int]) -> list[Bar]:
    widths = (multiple * 10**power for power in range(1, 7) for multiple in (1, 2, 5))
    width = next(each for each in widths if max(scores) // each - min(scores) // each < 14)
    counts = Counter(score // width * width for score in scores)
    return [
        Bar(short_number(start), f"{start:,} to {start + width - 1:,} points", counts[start])
        for start in range(min(counts), max(counts) + 1, width)
    ]


def latency_bars(latencies: list[int]) -> list[Bar]:
    counts = Counter(bisect_left(_LATENCY_LIMITS_MS, latency) for latency in latencies)
    labels = [f"≤{short_number(limit)}" for limit in _LATENCY_LIMITS_MS]
    if len(labels) in counts:
        labels.append(f">{short_number(_LATENCY_LIMITS_MS[-1])}")
    return [Bar(label, f"{label} ms", counts[index]) for index, label in enumerate(labels)]


def short_number(number: int) -> str:
    return f"{number / 1000:g}k" if number >= 1000 else str(number)
