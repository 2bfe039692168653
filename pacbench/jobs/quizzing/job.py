"""`quiz`: ask any player the solved positions, and mark its answers."""

import os
from pathlib import Path

from pacbench._util.blocking import blocking
from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench.errors import UsageError
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.terms import Allow, terms_of
from pacbench.jobs.quizzing.runner import QuizRunner
from pacbench.jobs.quizzing.score import QuizResult
from pacbench.jobs.quizzing.sets import LEAST_QUESTIONS, USUAL_QUESTIONS, checked_size, quiz_for
from pacbench.players.roster import AnyPlayer, as_player


async def quiz_async(
    player: AnyPlayer,
    out: str | os.PathLike[str],
    questions: int = USUAL_QUESTIONS,
    *,
    rules: str = DEFAULT_RULES,
    hard: bool = False,
    view: str | None = None,
    parallel: int | None = None,
    max_cost: float | None = None,
    allow: Allow = (),
    reuse: bool = False,
    verbose: bool = False,
) -> QuizResult:
    """Ask the first `questions` solved positions, and save the answers in the .jsonl file `out`.

    The other arguments are as for `record`, and each of the `rules` has its own positions. With
    `hard`, they are 400 in which only looking ahead is right. Time is not scored. Whatever stops
    the job, the same call resumes it.

    Raises EndpointError if the player breaks, and BudgetError if the money runs out. Raises
    ChangedModelError or ReplayError if `out` holds another model's answers or is damaged, and
    PacbenchError if it has other settings or cannot be written. Raises UsageError or TypeError for
    a senseless argument. What a function raises comes through as it is.
    """
    path, notifier = quiz_path(out), Notifier(verbose)
    name = quiz_for(rules, hard)
    questions = checked_size("questions", questions, LEAST_QUESTIONS, name)
    chosen = as_player(player, view=view)
    job = Job(chosen, notifier, terms_of(parallel, max_cost, allow, reuse), is_quiz=True)
    runner = await give_quiz(path, questions, name, job)
    return QuizResult(path, runner.answers, questions, job.session)


quiz = blocking(quiz_async)


async def give_quiz(path: Path, questions: int, name: str, job: Job) -> QuizRunner:
    with locked(path):
        runner = QuizRunner(path, questions, name, job.session.info)
        await job.run(runner)
    return runner


def quiz_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out)
    if path.suffix.lower() != ".jsonl":
        raise UsageError(f"{path} must end in .jsonl")
    return path
