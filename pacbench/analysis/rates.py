"""Shares of questions, with intervals that allow for the questions of one game being alike."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

from pacbench.analysis.totals import errors_in_a_margin

_LIKENESS_IN_ONE_GAME = 2  # A single game cannot show it, so two questions count as one.


class Rate(NamedTuple):
    hits: Counter[int]  # Both by game.
    tries: Counter[int]

    @classmethod
    def of(cls, outcomes: Iterable[tuple[int, bool]]) -> Self:
        """From pairs of a game and whether it was a hit."""
        pairs = list(outcomes)
        return cls(
            Counter(game for game, is_hit in pairs if is_hit), Counter(game for game, _ in pairs)
        )

    @property
    def questions(self) -> int:
        return self.tries.total()

    @property
    def share(self) -> float:
        return self.hits.total() / max(1, self.questions)

    @property
    def worth(self) -> float:
        """How many independent questions these are worth. It is never more than there are."""
        games, number, share = len(self.tries), self.questions, self.share
        if games < 2:
            return number / _LIKENESS_IN_ONE_GAME
        spread = sum((self.hits[game] - share * tries) ** 2 for game, tries in self.tries.items())
        variance = spread / number**2 * games / (games - 1)
        return min(number, share * (1 - share) / variance) if variance > 1e-12 else number

    def interval(self, strictness: float = 1) -> tuple[float, float]:
        """Wilson's, at 95%. A strictness of 1.6 makes each end wrong about once in a thousand."""
        if not self.questions:
            return 0, 1
        # With very few games t would say nothing at all, and `worth` is capped anyway.
        z = strictness * errors_in_a_margin(max(5, len(self.tries)))
        return wilson_interval(self.share, self.worth, z)

    def errors_above(self, other: "Rate") -> float:
        """By how many standard errors this share exceeds another."""
        if not self.questions or not other.questions:
            return 0
        pooled = (self.hits + other.hits).total() / (self.questions + other.questions)
        error = math.sqrt(pooled * (1 - pooled) * (1 / self.worth + 1 / other.worth))
        return (self.share - other.share) / error if error else 0


def wilson_interval(share: float, tries: float, z: float) -> tuple[float, float]:
    pull = z * z / tries
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))
