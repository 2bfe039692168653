"""Tests against a live endpoint what no replay can prove: who played, how fast, and how often."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from scipy import stats

from pacbench.analysis.asking import Recorded, move_of, sample_questions
from pacbench.analysis.consistency import MOST_ROUNDS, Ask, Consistency, Evidence, examine
from pacbench.analysis.totals import percentile
from pacbench.errors import PacbenchError
from pacbench.referee import ANSWER, MAX_SEED, TIMEOUT, Reply
from pacbench.replay.summary import GameSummary

_FIRST_FRESH_SEED = 1_000_000  # Past the seeds that people train on.
_FALSE_ALARM_RATE = 0.01


class Agreement(NamedTuple):
    """On the moves, among the evenly drawn questions that got a usable answer."""

    agreed: int
    answered: int
    asked: int
    chance: float

    @property
    def interval(self) -> tuple[float, float]:
        low, high = stats.binomtest(self.agreed, self.answered).proportion_ci(method="wilson")
        return float(low), float(high)


class Speed(NamedTuple):
    median_ms: int
    p95_ms: int
    slow_share: float  # Of questions: those with a wait or a timeout.


@dataclass
class Audit:
    agreement: Agreement
    live: Speed
    claimed: Speed
    min_agreement: float | None
    evidence: Evidence | None  # None where `min_agreement` decides.
    fresh_p: float | None = None

    def failures(self) -> Iterator[str]:
        agreement, evidence, least = self.agreement, self.evidence, self.min_agreement
        if (
            least is not None
            and agreement.agreed < agreement.answered
            and agreement.interval[1] < least
        ):
            yield (
                f"agreement is clearly below {least:.0%}, so this endpoint did not choose these "
                "moves, or it samples its answers."
            )
        if evidence and evidence.has_too_many_odd_records:
            is_far = agreement.answered and agreement.interval[1] < 0.9
            yield (
                f"{'agreement is clearly below 90%, and ' if is_far else ''}the endpoint stands by "
                f"other answers to {evidence.odd_records} questions, which its own noise does not "
                "explain: another model, checkpoint or setup gave the recorded ones."
            )
        if evidence and evidence.has_too_many_saves:
            yield (
                f"the run escapes {evidence.saves} deaths that the endpoint walks into, and the "
                f"endpoint {evidence.falls} of the run's: something else chose those moves."
            )
        if self.fresh_p is not None and self.fresh_p < _FALSE_ALARM_RATE:
            yield (
                "unseen seeds score clearly less, as they would if the recorded games were "
                "re-rolled, their seeds memorised, or their timings understated."
            )

    def doubt(self) -> str | None:
        """Why it is no pass, though nothing has failed."""
        agreement = self.agreement
        if 2 * agreement.answered <= agreement.asked:
            return (
                f"only {agreement.answered} of {agreement.asked} questions got a usable answer. "
                "Mend the endpoint, and audit again."
            )
        if self.evidence and self.evidence.finding is Consistency.UNSETTLED:
            return (
                f"the endpoint stands by other answers to {self.evidence.odd_records} of "
                f"{self.evidence.questions} questions, too few to tell from noise. Raise --sample."
            )
        return None

    def warnings(self) -> Iterator[str]:
        if self.live.slow_share - self.claimed.slow_share > 0.1:
            yield "at today's speed he would wait far more often than the run claims."
        if (
            self.evidence
            and self.evidence.odd_answers > 0.05 * self.evidence.draws
            and self.fresh_p is None
        ):
            yield "the endpoint's answers vary, so they prove little: add --fresh 30."


async def audit(
    ask: Ask, games: Mapping[str, GameSummary], size: int, seed: int, min_agreement: float | None
) -> Audit:
    pool = sample_questions(games, size * (MOST_ROUNDS if min_agreement is None else 1), seed)
    if not pool:
        raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
    sample = pool[:size]
    replies = [await ask(question.referee) for question in sample]
    evidence = await examine(ask, pool, replies) if min_agreement is None else None
    speeds = _live_speed(sample, replies), _claimed_speed(sample, list(games.values()))
    return Audit(_agreement(sample, replies), *speeds, min_agreement, evidence)


def _agreement(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Agreement:
    verdicts = [
        move_of(reply, referee) == decision.move
        for (referee, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    chance = fmean(1 / len(question.referee.exits()) for question in sample)
    return Agreement(sum(verdicts), len(verdicts), len(sample), chance)


def _live_speed(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Speed:
    latencies = [reply.latency_ms for reply in replies]
    slow = [
        ms > referee.deadline_ms or referee.wait_for(ms) > 0
        for (referee, _), ms in zip(sample, latencies, strict=True)
    ]
    return Speed(percentile(latencies, 50), percentile(latencies, 95), fmean(slow))


def _claimed_speed(sample: Sequence[Recorded], games: Sequence[GameSummary]) -> Speed:
    """The sample holds only answers, so the timeouts that the run owns up to are added."""
    latencies = [latency for game in games for latency in game.latencies]
    timeouts = sum(game.backups[TIMEOUT] for game in games) / len(latencies)
    waits = fmean(question.decision.wait > 0 for question in sample)
    slow_share = timeouts + (1 - timeouts) * waits
    return Speed(percentile(latencies, 50), percentile(latencies, 95), slow_share)


def fresh_seeds(number: int, recorded: set[int], seed: int | None) -> list[int]:
    """Without a seed, nobody can know them in advance."""
    drawn = random.Random(seed).sample(range(_FIRST_FRESH_SEED, MAX_SEED), number + len(recorded))
    return [each for each in drawn if each not in recorded][:number]


def inflation_p(recorded: Sequence[int], fresh: Sequence[int]) -> float:
    """By ranks: a few fresh games often miss the long tail, which misleads a t-test."""
    return float(stats.mannwhitneyu(recorded, fresh, alternative="greater").pvalue)
