"""The statistics of a run of games."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple, Self

from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.referee import BACKUP_CAUSES
from pacbench.game.replay.fields import MAX_COUNT
from pacbench.game.replay.overrides import overrides_of
from pacbench.game.replay.summary import GameSummary

# Retries are off the clock, so a server could use them to buy thinking time.
HIGH_RETRY_RATE = 0.05

_MOST_GAMES_FOR_T = 61  # With more games, Student's t is below 2.


class Score(NamedTuple):
    mean: float
    margin: float | None  # One game has none.

    @classmethod
    def of(cls, scores: Sequence[int]) -> Self:
        if (games := len(scores)) < 2:
            return cls(fmean(scores), None)
        return cls(fmean(scores), stdev(scores) / math.sqrt(games) * errors_in_a_margin(games))

    @property
    def text(self) -> str:
        return f"{self.mean:,.0f}" + ("" if self.margin is None else f" ± {self.margin:,.0f}")


@dataclass(frozen=True)
class Totals:
    """A run's figures. Rates are per question; survival, pellets, ghosts and cost are per game."""

    games: int
    mean: float
    scores: list[int]  # The margin is worked out on demand, as it may need SciPy.
    high_score: int
    survival_seconds: float
    longest_seconds: float
    pellets: float
    ghosts_eaten: float
    best_level: int
    questions: int
    backup_rate: float
    backup_rates: dict[str, float]
    retry_rate: float
    high_retry_rate: bool
    wait_rate: float
    latency_median_ms: int
    latency_p95_ms: int
    cost_per_game_usd: float | None
    served_by: list[str]
    cost_is_estimate: bool
    tokens_in: int | None
    tokens_out: int | None
    overrides: list[str]
    providers: list[str]  # Behind a router.
    new_agents: int  # How often a server lost its agent's memory.

    @property
    def margin(self) -> float | None:
        return Score.of(self.scores).margin

    @property
    def score_text(self) -> str:
        return Score.of(self.scores).text

    def fields(self) -> dict[str, Any]:
        figures = asdict(self)
        del figures["scores"]
        return {"games": self.games, "mean": self.mean, "margin": self.margin} | figures

    @property
    def tokens_text(self) -> str | None:
        if self.tokens_in is None and self.tokens_out is None:
            return None
        return f"{self.tokens_in or 0:,} in, {self.tokens_out or 0:,} out"

    @property
    def backup_causes_text(self) -> str:
        rates = self.backup_rates.items()
        return ", ".join(f"{cause} {percent_text(rate)}" for cause, rate in rates if rate)


def errors_in_a_margin(games: int) -> float:
    """Returns the standard errors in a 95% margin: two, or Student's t where that is more."""
    if games > _MOST_GAMES_FOR_T:
        return 2
    from scipy.special import stdtrit  # Only here: the gate runs without SciPy.

    return float(stdtrit(games - 1, 0.975))


def wilson_interval(share: float, tries: float, z: float) -> tuple[float, float]:
    pull = z * z / tries
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def percentile(values: Iterable[int], percent: int) -> int:
    """Returns the percentile by nearest rank, so that it is a value that was measured."""
    ordered = sorted(values)
    return ordered[max(0, (len(ordered) * percent + 99) // 100 - 1)]


def percent_text(rate: float) -> str:
    return "0%" if rate == 0 else "<0.1%" if rate < 0.001 else f"{rate:.1%}"


def total(games: list[GameSummary]) -> Totals:
    scores = [game.ending.score for game in games]
    seconds = [game.ending.ticks / TICKS_PER_SECOND for game in games]
    latencies = sorted(latency for game in games for latency in game.latencies)
    questions = len(latencies)
    backups = {cause: sum(game.backups[cause] for game in games) for cause in BACKUP_CAUSES}
    retry_rate = sum(game.retried for game in games) / questions
    costs = [game.cost_usd for game in games if game.cost_usd is not None]
    models = Counter(model for game in games for model in game.served_by)
    providers = Counter(name for game in games for name in game.providers)
    noted = {name for game in games for name in game.overrides}
    return Totals(
        games=len(games),
        mean=fmean(scores),
        scores=scores,
        high_score=max(scores),
        survival_seconds=fmean(seconds),
        longest_seconds=max(seconds),
        pellets=fmean(game.pellets for game in games),
        ghosts_eaten=fmean(game.ghosts for game in games),
        best_level=max(game.ending.level for game in games),
        questions=questions,
        backup_rate=sum(backups.values()) / questions,
        backup_rates={cause: number / questions for cause, number in backups.items()},
        retry_rate=retry_rate,
        high_retry_rate=retry_rate > HIGH_RETRY_RATE,
        wait_rate=sum(game.waited for game in games) / questions,
        latency_median_ms=percentile(latencies, 50),
        latency_p95_ms=percentile(latencies, 95),
        cost_per_game_usd=fmean(costs) if len(costs) == len(games) else None,
        served_by=[model for model, _ in models.most_common(5)],
        cost_is_estimate=len(costs) == len(games) and any(g.is_cost_estimated for g in games),
        tokens_in=_sum_of_known(game.tokens_in for game in games),
        tokens_out=_sum_of_known(game.tokens_out for game in games),
        overrides=overrides_of(games[0].settings.player, noted),
        providers=[name for name, _ in providers.most_common(5)],
        new_agents=sum(game.new_agents for game in games),
    )


def _sum_of_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return min(sum(known), MAX_COUNT) if known else None
