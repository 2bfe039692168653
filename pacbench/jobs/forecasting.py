"""`forecast`: what a run, a quiz or an audit would take, judging by its warm-up."""

import os
from collections.abc import Iterable
from pathlib import Path

from pacbench._util.portal import blocking
from pacbench._util.progress import Notifier
from pacbench.game.referee import PAUSED, REALTIME
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import RANKED_SEEDS, checked_seeds
from pacbench.jobs.asking.forecast import Forecast, Remaining
from pacbench.jobs.asking.job import Allow, Job, Work, terms_of
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, Plan, asked_as_recorded
from pacbench.jobs.quizzing.job import QuizRunner, quiz_path
from pacbench.jobs.quizzing.sets import (
    LEAST_QUESTIONS,
    checked_size,
    quiz_for,
    require_fit_for_a_quiz,
)
from pacbench.jobs.recording.job import warn_if_never_ranked
from pacbench.jobs.recording.output import Credits, Output
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import settings_of
from pacbench.players.roster import AnyPlayer, as_player


async def forecast_async(
    player: AnyPlayer,
    out: str | os.PathLike[str] | None = None,
    *,
    questions: int | None = None,
    hard: bool = False,
    seeds: Iterable[int] | None = None,
    rules: str = DEFAULT_RULES,
    view: str | None = None,
    wording: int | None = None,
    memory: str | None = None,
    clock: str | None = None,
    deadline_ms: int | None = None,
    parallel: int | None = None,
    max_cost: float | None = None,
    allow: Allow = (),
    reuse: bool = False,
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
    notifier, chosen = Notifier(verbose), as_player(player, None, view, wording, memory)
    credits = Credits(name, by, url, trained)
    terms = terms_of(parallel, max_cost, allow, reuse)
    job = Job(chosen, notifier, terms, is_quiz=questions is not None)
    work: Work
    if questions is not None:
        require_fit_for_a_quiz(chosen.info)
        quiz = quiz_for(rules, hard)
        questions = checked_size("questions", questions, LEAST_QUESTIONS, quiz)
        if out is None:
            settings = settings_of(chosen.info, PAUSED, rules=rules)
            return await job.forecast(settings, Remaining((questions, questions)))
        work = QuizRunner(quiz_path(out), questions, quiz, chosen.info)
    else:
        settings = settings_of(chosen.info, clock or REALTIME, deadline_ms, rules)
        chosen_seeds = checked_seeds(seeds)
        if out is None:
            return await job.forecast(settings, Remaining.of(len(chosen_seeds or RANKED_SEEDS)))
        output = Output(Path(out), chosen_seeds, credits)
        warn_if_never_ranked(output, settings, notifier)
        output.look()
        work = Recorder(output, settings)
    return await job.forecast(work.settings, work.remaining(), work.price)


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
    parallel: int | None = None,
    max_cost: float | None = None,
    allow: Allow = (),
    reuse: bool = False,
    verbose: bool = False,
) -> Forecast:
    """Pay for the warm-up alone, and say what `audit` would take with these arguments.

    Raises UsageError for a bot or a plain function, which have no warm-up. Otherwise it raises what
    `audit` would raise before its first question.
    """
    notifier, plan = Notifier(verbose), Plan(run, sample, fresh, seed, min_agreement)
    chosen = asked_as_recorded(as_player(player), plan, send_extra_body, notifier)
    settings = plan.settings._replace(player=chosen.info)
    job = Job(chosen, notifier, terms_of(parallel, max_cost, allow, reuse))
    return await job.forecast(settings, Remaining(plan.questions(plan.fresh)))


forecast_audit = blocking(forecast_audit_async)
