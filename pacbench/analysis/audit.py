"""Tests against a live endpoint what no replay can prove: who played, how fast, and how often."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from pacbench.players.endpoint import Endpoint
from pacbench.players.streak import FailureStreak
from pacbench.referee import ANSWER, MAX_SEED, Decision, Referee, Reply
from pacbench.replay.player import Player

if TYPE_CHECKING:
    from pacbench.analysis.comparison import Comparison

_FIRST_FRESH_SEED = 1_000_000  # Past the seeds that people train on.
_FALSE_ALARM_RATE = 0.01


@dataclass
class Agreement:
    agreed: int = 0
    changed: int = 0  # In the move, or in the odds.
    unanswered: int = 0
    chances: list[float] = field(default_factory=list)
    claimed_ms: list[int] = field(default_factory=list)
    live_ms: list[int] = field(default_factory=list)
    claimed_waits: int = 0
    live_waits: int = 0

    @property
    def asked(self) -> int:
        return len(self.chances)

    @property
    def chance(self) -> float:
        return fmean(self.chances)

    @property
    def interval(self) -> tuple[float, float]:
        from scipy import stats

        low, high = stats.binomtest(self.agreed, self.asked).proportion_ci(method="wilson")
        return float(low), float(high)


async def ask_again(
    endpoint: Endpoint, player: Player, questions: Iterator[tuple[Referee, Decision]]
) -> Agreement:
    agreement = Agreement()
    streak = FailureStreak()
    for referee, decision in questions:
        reply = (await endpoint.ask_untimed(referee, player)).reply
        streak.note(reply)
        agreement.chances.append(1 / len(referee.exits()))
        agreement.claimed_ms.append(decision.reply.latency_ms)
        agreement.live_ms.append(reply.latency_ms)
        agreement.claimed_waits += decision.wait > 0
        agreement.live_waits += referee.wait_for(reply.latency_ms) > 0
        agreement.unanswered += reply.outcome != ANSWER
        agreement.agreed += referee.repeats(reply, decision)
        agreement.changed += not referee.repeats(reply, decision) or _odds_differ(
            reply, decision.reply
        )
    return agreement


def _odds_differ(now: Reply, then: Reply) -> bool:
    if not now.odds or not then.odds:
        return False
    # Five moves can agree by luck where the odds do not. Caches shift those by about 0.01.
    scale = sum(then.odds.values())
    return any(abs(now.odds.get(way, 0) - odds) > 0.1 * scale for way, odds in then.odds.items())


def fresh_seeds(number: int, recorded: set[int], seed: int | None) -> list[int]:
    """Without a seed, nobody can know them in advance."""
    drawn = random.Random(seed).sample(range(_FIRST_FRESH_SEED, MAX_SEED), number + len(recorded))
    return [each for each in drawn if each not in recorded][:number]


def is_inflated(recorded_less_fresh: "Comparison") -> bool:
    """One-sided, and stricter than `compare`, because it accuses someone."""
    p_value = recorded_less_fresh.p_value
    is_higher = recorded_less_fresh.difference > 0
    return is_higher and p_value is not None and p_value / 2 < _FALSE_ALARM_RATE
