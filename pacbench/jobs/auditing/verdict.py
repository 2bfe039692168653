"""Compares a run's claims with the live answers, and turns the findings into a verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

from pacbench._util.options import option
from pacbench._util.text import listing, money, shorten
from pacbench.analysis.comparison import ENOUGH_FRESH_GAMES, FALSE_ALARM_RATE, p_text
from pacbench.analysis.totals import Totals, percentile, wilson_interval
from pacbench.game.referee import ANSWER, TIMEOUT, Reply
from pacbench.game.replay.fresh import PROVIDER, WEIGHTS
from pacbench.jobs.asking.recorded import Evidence, Recorded, move_of, names_in, providers_in
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.result import JobResult
from pacbench.player_settings import NOTES
from pacbench.ranking.status import GAMES_TO_RANK_ON, Confirmation

PASSED, FAILED, INCONCLUSIVE = "passed", "failed", "inconclusive"

_Z = NormalDist().inv_cdf(0.975)
_FAR_APART = 2  # times
_FIGURES: dict[str, tuple[Callable[[Reply], float | None], Callable[[float], str]]] = {
    "reads": (lambda reply: reply.tokens_in, "{:,.0f} tokens".format),
    "writes": (lambda reply: reply.tokens_out, "{:,.0f} tokens".format),
    "costs": (lambda reply: reply.cost_usd, money),
}

Sample = list[tuple[Recorded, Reply]]  # Recorded questions, each with its live reply.


class Speed(NamedTuple):
    median_ms: int
    p95_ms: int
    slow_share: float  # Of questions: those with a wait or a timeout.


class Agreement(NamedTuple):
    """How many moves agree, among the evenly drawn questions that got a usable answer."""

    agreed: int
    answered: int
    asked: int
    chance: float

    @property
    def is_mostly_unanswered(self) -> bool:
        return 2 * self.answered <= self.asked

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.agreed / self.answered, self.answered, _Z)


class FreshGames(NamedTuple):
    """Games on unseen seeds, beside the recorded ones."""

    fresh: Totals
    recorded: Totals
    p_value: float  # That honest games would score so much less.
    kept: Confirmation | None = None


@dataclass(repr=False)
class Audit(JobResult):
    """What `audit` returns. Its `verdict` is "passed", "failed" or "inconclusive".

    `failures` gives the reasons for a failure, `doubt` the reason for an inconclusive verdict, and
    `warnings` what else a maintainer should know. `untested` lists what a pass does not vouch for.
    `seed` asks the same questions again.
    """

    seed: int
    via: str
    live: Speed
    claimed: Speed
    agreement: Agreement | None = None  # None for an agent, which is asked no single questions.
    min_agreement: float | None = None
    evidence: Evidence | None = None  # None where `min_agreement` decides.
    discrepancies: list[str] = field(default_factory=list)
    fresh: FreshGames | None = None
    has_notes: bool = False

    @property
    def verdict(self) -> str:
        return FAILED if self.failures else INCONCLUSIVE if self.doubt else PASSED

    @property
    def failures(self) -> list[str]:
        agreement, evidence, least = self.agreement, self.evidence, self.min_agreement
        found = []
        high = agreement.interval[1] if agreement and agreement.agreed < agreement.answered else 1
        if least is not None and high < least:
            found.append(
                f"agreement is clearly below {least:.0%}, so this endpoint did not choose these "
                "moves, or it samples its answers."
            )
        if evidence and evidence.has_too_many_odd_records:
            found.append(
                f"{'agreement is clearly below 90%, and ' if high < 0.9 else ''}the endpoint "
                f"stands by other answers to {evidence.odd_records} questions, which its own noise "
                "does not explain: another model, checkpoint or setup gave the recorded ones."
            )
        if evidence and evidence.has_too_many_saves:
            found.append(
                f"the run escapes {evidence.saves} deaths that the endpoint walks into, and the "
                f"endpoint {evidence.falls} of the run's: something else chose those moves."
            )
        if self.fresh and self.fresh.p_value < FALSE_ALARM_RATE:
            found.append(
                "unseen seeds score clearly less, as they would if the recorded games were "
                "re-rolled, their seeds memorised, or their timings understated."
            )
        return found

    @property
    def doubt(self) -> str | None:
        """Why it has not passed, though nothing has failed."""
        agreement = self.agreement
        if agreement and agreement.is_mostly_unanswered:
            return (
                f"only {agreement.answered} of {agreement.asked} questions got a usable answer. "
                "Mend the endpoint, and audit again."
            )
        if self.evidence and self.evidence.is_unsettled:
            return (
                f"the endpoint stands by other answers to {self.evidence.odd_records} of "
                f"{self.evidence.questions} questions, too few to tell from noise. "
                f"Raise {option('sample')}."
            )
        if self.evidence and self.evidence.is_like_chance:
            return (
                "the endpoint's answers vary, and fit the recorded ones no better than chance "
                f"would. Raise {option('sample')}, or judge it by its scores alone, with "
                f"{option('min_agreement', 0)} and {option('fresh', 100)}."
            )
        return None

    @property
    def _is_slower_than_claimed(self) -> bool:
        return self.live.slow_share - self.claimed.slow_share > 0.1

    @property
    def untested(self) -> list[str]:
        """What a pass does not vouch for."""
        gaps = []
        if self.fresh is None:
            gaps.append(
                "whether it scores as well on unseen seeds. Memorised seeds, re-rolled games and "
                "false timings all pass an audit that plays no fresh games"
            )
        elif self.fresh.fresh.games < ENOUGH_FRESH_GAMES:
            gaps.append(
                f"any but a huge gap in score, which needs {ENOUGH_FRESH_GAMES} fresh games"
            )
        elif self.fresh.fresh.games < GAMES_TO_RANK_ON:
            gaps.append(f"its score, as an entry is confirmed only by {GAMES_TO_RANK_ON} games")
        if self.agreement is None:
            gaps.append("whether it chose the recorded moves, as those depend on its memory")
        if self.has_notes:
            gaps.append("whether it wrote the recorded notes, which its questions were asked with")
        if self.via not in (WEIGHTS, PROVIDER):
            gaps.append("what is behind the endpoint")
        return gaps

    def _cautions(self) -> Iterator[str]:
        if self._is_slower_than_claimed:
            yield "at today's speed he would wait far more often than the run claims."
        yield from self.discrepancies
        does_vary = self.evidence and self.evidence.odd_answers > 0.05 * self.evidence.draws
        if does_vary and self.fresh is None:
            yield f"the endpoint's answers vary, so they prove little: add {option('fresh', 30)}."

    def _fields(self) -> dict[str, Any]:
        agreement, evidence, games = self.agreement, self.evidence, self.fresh
        low, high = agreement.interval if agreement and agreement.answered else (None, None)
        return {
            "verdict": self.verdict,
            "failures": self.failures,
            "doubt": self.doubt,
            "untested": self.untested,
            "seed": self.seed,
            "via": self.via,
            "status": games.kept.status if games and games.kept else None,
            "agreement": agreement and agreement._asdict() | {"low": low, "high": high},
            "steadiness": evidence
            and {
                "questions": evidence.questions,
                "stood_by_other_answers": evidence.odd_records,
                "went_back_on_its_own": evidence.odd_answers,
            },
            "fatal_exits": evidence and {"live_only": evidence.saves, "run_only": evidence.falls},
            "latency": {"live": self.live._asdict(), "claimed": self.claimed._asdict()},
            "fresh": games
            and {
                "games": games.fresh.games,
                "mean": games.fresh.mean,
                "margin": games.fresh.margin,
                "recorded_mean": games.recorded.mean,
                "p_value": games.p_value,
            },
            **self._account(),
        }

    def _lines(self) -> Iterator[str]:
        yield from self.measurements()
        yield from self._spent.lines()
        if failures := self.failures:
            yield from (f"Failed: {failure}" for failure in failures)
        elif self.doubt:
            yield f"Inconclusive: {self.doubt}"
        else:
            scores = ", and unseen seeds do not score clearly less" if self.fresh else ""
            yield (
                f"Passed: the live answers fit the recorded ones{scores}."
                if self.agreement
                else "Passed: unseen seeds do not score clearly less."
            )
            if self._is_slower_than_claimed:
                yield (
                    f"Not borne out: the timings. {self.live.slow_share:.0%} of the live answers "
                    f"would wait or time out, and the run claims {self.claimed.slow_share:.0%}."
                )
            yield from (f"Not tested: {gap}." for gap in self.untested)
        if self.fresh and (kept := self.fresh.kept):
            yield f"Kept: its fresh games make the entry {kept.status}, as {kept.reason}."
            yield f"The board will say that {kept.note.who_ran_it}."

    def measurements(self) -> Iterator[str]:
        if self.agreement and self.agreement.answered:
            agreed, answered, asked, chance = self.agreement
            low, high = self.agreement.interval
            yield (
                f"Agreement   {agreed / answered:.1%} of {answered:,} questions "
                f"(95% interval {low:.1%} to {high:.1%}); chance is {chance:.1%}"
                + (f"; {asked - answered} more got no usable answer" if answered < asked else "")
            )
        if evidence := self.evidence:
            yield (
                f"Steadiness  on {evidence.questions:,} questions, it stood by "
                f"{evidence.odd_records} other answers, and went back on {evidence.odd_answers} "
                "of its own"
            )
            yield (
                f"Fatal exits {evidence.saves} taken only by the endpoint, "
                f"and {evidence.falls} only by the run"
            )
        speeds = {"Latency     live   ": self.live, "            claimed": self.claimed}
        for label, speed in speeds.items():
            yield (
                f"{label} median {speed.median_ms:,} ms, p95 {speed.p95_ms:,} ms, "
                f"a wait or a timeout at {speed.slow_share:.0%} of questions"
            )
        if games := self.fresh:
            yield (
                f"Fresh       {games.fresh.score_text} on {games.fresh.games} unseen seeds, "
                f"against {games.recorded.score_text} recorded ({p_text(games.p_value)})"
            )


def audit_of_games(seed: int, via: str, games: FreshGames) -> Audit:
    """Returns the audit of an agent, which only plays fresh games."""

    def speed(totals: Totals) -> Speed:
        slow_share = max(totals.wait_rate, totals.backup_rates[TIMEOUT])
        return Speed(totals.latency_median_ms, totals.latency_p95_ms, slow_share)

    return Audit(seed, via, speed(games.fresh), speed(games.recorded), fresh=games)


def audit_of_sample(
    seed: int, via: str, plan: Plan, sample: Sample, evidence: Evidence | None
) -> Audit:
    answered = [(old, new) for old, new in sample if new.outcome == ANSWER]
    agreed = sum(move_of(new, old.referee) == old.decision.move for old, new in answered)
    chance = fmean(1 / len(old.referee.exits()) for old, _ in sample)
    agreement = Agreement(agreed, len(answered), len(sample), chance)
    speeds = _live_speed(sample), _claimed_speed(sample, plan)
    odd = list(_discrepancies([(old.decision.reply, new) for old, new in answered]))
    has_notes = plan.settings.player.memory == NOTES
    return Audit(seed, via, *speeds, agreement, plan.min_agreement, evidence, odd, None, has_notes)


def _live_speed(sample: Sample) -> Speed:
    latencies = [reply.latency_ms for _, reply in sample]
    slow = [
        reply.latency_ms > referee.deadline_ms or referee.wait_for(reply.latency_ms) > 0
        for (referee, _), reply in sample
    ]
    return Speed(percentile(latencies, 50), percentile(latencies, 95), fmean(slow))


def _claimed_speed(sample: Sample, plan: Plan) -> Speed:
    """Adds the run's own timeouts to the waits, as the sample holds only answered questions."""
    latencies = [latency for game in plan.games for latency in game.latencies]
    timeouts = sum(game.backups[TIMEOUT] for game in plan.games) / len(latencies)
    waits = fmean(old.decision.wait > 0 for old, _ in sample)
    slow_share = timeouts + (1 - timeouts) * waits
    return Speed(percentile(latencies, 50), percentile(latencies, 95), slow_share)


def _discrepancies(pairs: list[tuple[Reply, Reply]]) -> Iterator[str]:
    """Compares the size, cost and source of recorded and live answers, where both give them."""
    for verb, (figure, text) in _FIGURES.items():
        known = [(a, b) for old, new in pairs if None not in (a := figure(old), b := figure(new))]
        if known:
            claimed, live = (fmean(pair[side] or 0 for pair in known) for side in (0, 1))
            if max(claimed, live) > _FAR_APART * min(claimed, live):
                yield f"a live answer {verb} {text(live)}, and the run claims {text(claimed)}."
    for source in (names_in, providers_in):
        named, found = (source(pair[side] for pair in pairs) for side in (0, 1))
        if named and found and not named & found:
            now, then = (shorten(listing(sorted(names)), 200) for names in (found, named))
            yield f"the live answers are served by {now}, and the run's by {then}."
