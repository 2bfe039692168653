"""The geometry of the site's charts. The templates draw them."""

from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from pacbench.ranking.board import Standing

_LATENCY_LIMITS_MS = [10, 30, 100, 300, 1000, 2000]
_MOST_TICKS = 5


class ScoreAxis:
    """An axis from 0 to the end of the highest margin, so that a bar's length is its score."""

    def __init__(self, standings: list[Standing]) -> None:
        scores = (standing.entry.score for standing in standings)
        self._end = max(10, *(each.mean + (each.margin or 0) for each in scores))
        steps = (multiple * 10**power for power in range(8) for multiple in (1, 2, 5))
        step = next(each for each in steps if self._end // each < _MOST_TICKS)
        self.ticks = list(range(0, int(self._end) + 1, step))

    def at(self, score: float) -> float:
        """Returns a score's place, as a percentage of the axis."""
        return round(100 * max(0, score) / self._end, 2)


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
