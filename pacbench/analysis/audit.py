"""Tests against a live endpoint what no replay can prove: who played, how fast, and how often."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from scipy import stats

from pacbench.analysis.comparison import Comparison
from pacbench.errors import PacbenchError
from pacbench.players.endpoint import Endpoint
from pacbench.recording.run import FailureStreak
from pacbench.referee import ANSWER, MAX_SEED, Decision, Referee
from pacbench.replay.summary import GameSummary
from pacbench.replay.verification import load_replay

_FIRST_FRESH_SEED = 1_000_000  # Past the seeds that people train on.
_FALSE_ALARM_RATE = 0.01


@dataclass
class Agreement:
    agreed: int = 0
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
        low, high = stats.binomtest(self.agreed, self.asked).proportion_ci(method="wilson")
        return float(low), float(high)


def sample_questions(
    games: dict[str, GameSummary], size: int, seed: int
) -> Iterator[tuple[Referee, Decision]]:
    """Drawn evenly from the questions that the model itself answered."""
    answered = [
        (file, index)
        for file, game in games.items()
        for index in range(game.ending.decisions - game.ending.backups)
    ]
    if not answered:
        raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
    chosen: dict[str, set[int]] = {}
    for file, index in random.Random(seed).sample(answered, min(size, len(answered))):
        chosen.setdefault(file, set()).add(index)
    for file, indexes in chosen.items():
        questions = load_replay(file).questions()
        own = (question for question in questions if question[1].reply.outcome == ANSWER)
        yield from (question for index, question in enumerate(own) if index in indexes)


async def ask_again(endpoint: Endpoint, questions: Iterator[tuple[Referee, Decision]]) -> Agreement:
    agreement = Agreement()
    streak = FailureStreak()
    for referee, decision in questions:
        reply = (await endpoint.ask_untimed(referee)).reply
        streak.note(reply)
        agreement.chances.append(1 / len(referee.exits()))
        agreement.claimed_ms.append(decision.reply.latency_ms)
        agreement.live_ms.append(reply.latency_ms)
        agreement.claimed_waits += decision.wait > 0
        agreement.live_waits += referee.wait_for(reply.latency_ms) > 0
        agreement.unanswered += reply.outcome != ANSWER
        agreement.agreed += referee.repeats(reply, decision)
    return agreement


def fresh_seeds(number: int, recorded: set[int], seed: int | None) -> list[int]:
    """Without a seed, nobody can know them in advance."""
    drawn = random.Random(seed).sample(range(_FIRST_FRESH_SEED, MAX_SEED), number + len(recorded))
    return [each for each in drawn if each not in recorded][:number]


def is_inflated(recorded_less_fresh: Comparison) -> bool:
    """One-sided, and stricter than `compare`, because it accuses someone."""
    p_value = recorded_less_fresh.p_value
    is_higher = recorded_less_fresh.difference > 0
    return is_higher and p_value is not None and p_value / 2 < _FALSE_ALARM_RATE
