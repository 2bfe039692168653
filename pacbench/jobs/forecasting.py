"""`forecast`: what a run, a quiz or an audit would take, judging by its warm-up."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pacbench._util.blocking import blocking
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, money
from pacbench.errors import UsageError
from pacbench.game.referee import PAUSED, REALTIME
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import RANKED_SEEDS, checked_seeds
from pacbench.jobs.asking.job import Job
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, asked_as_recorded, plan_audit
from pacbench.jobs.quizzing.examiner import Examiner
from pacbench.jobs.quizzing.job import quiz_path
from pacbench.jobs.quizzing.sets import LEAST_QUESTIONS, checked_size, quiz_for
from pacbench.jobs.recording.job import warn_if_never_ranked
from pacbench.jobs.recording.output import Credits, Output
from pacbench.jobs.recording.recorder import Recorder
from pacbench.jobs.result import JobResult
from pacbench.players.clocks import settings_of
from pacbench.players.roster import AnyPlayer, as_player

# From the leaderboard's weakest entry to its strongest: a model that lives longer is asked more.
QUESTIONS_A_GAME = (20, 360)

Span = tuple[float, float]


@dataclass(repr=False)
class Forecast(JobResult):
    """What `forecast` returns. Each pair is the least and the most, and None is unknown."""

    games: int | None  # None for a quiz or an audit.
    questions: tuple[int, int]
    tokens_in: Span | None
    tokens_out: Span | None
    cost_usd: Span | None
    cost_from: str | None
    hours: Span
    parallel: int

    def _fields(self) -> dict[str, Any]:
        return asdict(self) | self._account()

    def _lines(self) -> Iterator[str]:
        fewest, most = self.questions
        if self.games is None:
            yield f"Questions   {fewest:,}" + (f" to {most:,}" if most > fewest else "")
        else:
            games = count(self.games, "game")
            yield f"Questions   {fewest:,} to {most:,} in {games}, more the better it plays"
        if self.tokens_in is None:
            yield "Tokens      unknown: the model counts none"
        else:
            spans = (*self.tokens_in, *(self.tokens_out or (0, 0)))
            yield "Tokens      {:,.0f} to {:,.0f} in, {:,.0f} to {:,.0f} out".format(*spans)
        if self.cost_usd is None:
            yield f"Cost        unknown: give {option('price')}, if the model counts tokens"
        else:
            least, dearest = map(money, self.cost_usd)
            yield f"Cost        {least} to {dearest}, estimated from {self.cost_from}"
        shortest, longest = map(_hours_text, self.hours)
        at_once = count(self.parallel, "request")
        yield f"Time        {shortest} to {longest} hours, with {at_once} at once"
        yield from self._spent.lines()


async def forecast_async(
    player: AnyPlayer,
    out: str | os.PathLike[str] | None = None,
    *,
    questions: int | None = None,
    hard: bool = False,
    seeds: Iterable[int] | None = None,
    rules: str = DEFAULT_RULES,
    view: str | None = None,
    clock: str | None = None,
    deadline_ms: int | None = None,
    parallel: int | None = None,
    max_cost: float | None = None,
    name: str | None = None,
    by: str | None = None,
    url: str | None = None,
    trained: bool | None = None,
    verbose: bool = False,
) -> Forecast:
    """Pay for the warm-up alone, and say what `record` would take, or with `questions`, `quiz`.

    The arguments are theirs. Nothing is written, and what `out` already holds is not counted.

    Raises UsageError for a bot or a plain function, which have no warm-up. Otherwise it raises what
    `record` and `quiz` would raise before their first question.
    """
    notifier, chosen = Notifier(verbose), as_player(player, view=view)
    credits = Credits(name, by, url, trained)
    job = Job(chosen, notifier, parallel, max_cost, is_quiz=questions is not None)
    if questions is not None:
        settings = settings_of(chosen.info, PAUSED, rules=rules)
        quiz = quiz_for(rules, hard)
        left = checked_size("questions", questions, LEAST_QUESTIONS, quiz)
        if out is not None:
            examiner = Examiner(quiz_path(out), left, quiz, job)
            settings, left = examiner.answers.settings, len(examiner.to_ask)
        return await forecast_of(job, settings, None, (left, left))
    settings = settings_of(chosen.info, clock or REALTIME, deadline_ms, rules)
    chosen_seeds = checked_seeds(seeds)
    left = len(chosen_seeds or RANKED_SEEDS)
    if out is not None:
        output = Output(Path(out), chosen_seeds, credits)
        warn_if_never_ranked(output, settings, notifier)
        output.look()
        recorder = Recorder(output, settings, job)
        settings, left = recorder.run.settings, len(recorder.run.to_play)
    fewest, most = QUESTIONS_A_GAME
    return await forecast_of(job, settings, left, (left * fewest, left * most))


forecast = blocking(forecast_async)


async def forecast_audit_async(
    run: str | os.PathLike[str],
    player: AnyPlayer,
    *,
    sample: int = USUAL_SAMPLE,
    fresh: int | None = None,
    seed: int | None = None,
    min_agreement: float | None = None,
    send_extra_body: bool = False,
    max_cost: float | None = None,
    verbose: bool = False,
) -> Forecast:
    """Pay for the warm-up alone, and say what `audit` would take with these arguments.

    Raises UsageError for a bot or a plain function, which have no warm-up. Otherwise it raises what
    `audit` would raise before its first question.
    """
    notifier, plan = Notifier(verbose), plan_audit(run, sample, fresh, seed, min_agreement)
    chosen = asked_as_recorded(as_player(player), plan, send_extra_body, notifier)
    settings = plan.settings._replace(player=chosen.info)
    return await forecast_of(Job(chosen, notifier, 1, max_cost), settings, None, plan.questions)


forecast_audit = blocking(forecast_audit_async)


async def forecast_of(
    job: Job, settings: Settings, games: int | None, questions: tuple[int, int]
) -> Forecast:
    """An exact number of questions may still be half as long as the warm-up's, or twice."""
    with job.running():
        async with job.session as session:
            await job.warm_up(settings, is_timed=games is not None)
    replies = job.warm.replies
    if not replies:
        raise UsageError("a forecast is for endpoints and chat functions, which have a warm-up")
    fewest, most = questions
    low, high = (fewest / 2, most * 2) if fewest == most else questions
    at_once = session.at_once if games is None else min(session.at_once, games)

    def span(values: Iterable[float | None]) -> Span | None:
        known = [value for value in values if value is not None]
        return (low * fmean(known), high * fmean(known)) if known else None

    cost = span(reply.cost_usd for reply in replies)
    latency = fmean(reply.latency_ms for reply in replies[1:] or replies) / 1000
    overlap = 1 if session.shares_its_time else max(1, at_once)
    hours = max(latency / overlap, session.seconds_between_requests) / 3600
    expected = Forecast(
        games=games,
        questions=questions,
        tokens_in=span(reply.tokens_in for reply in replies),
        tokens_out=span(reply.tokens_out for reply in replies),
        cost_usd=cost,
        cost_from=cost and (session.meter.estimated_from or "what the warm-up cost"),
        hours=(low * hours, high * hours),
        parallel=at_once,
    )
    expected._take_account(session)
    return expected


def _hours_text(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.001 else "0"
