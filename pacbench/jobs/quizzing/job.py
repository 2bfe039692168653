"""`quiz`: asks any player the solved positions, and keeps each answer as it comes."""

import os
import random
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pacbench._util.files import require_replaceable
from pacbench._util.locks import locked
from pacbench._util.options import another_output
from pacbench._util.portal import blocking
from pacbench._util.progress import Notifier
from pacbench._util.text import count
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.referee import ERROR, TIMEOUT, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.jobs.asking.answer_log import AnswerLog, Line, set_aside
from pacbench.jobs.asking.forecast import Remaining
from pacbench.jobs.asking.job import Allow, Job, terms_of
from pacbench.jobs.asking.loop import OneQuestion
from pacbench.jobs.asking.recorded import Recorded, StoredAnswers
from pacbench.jobs.asking.same_model import POOL, QUESTIONS
from pacbench.jobs.quizzing import sets
from pacbench.jobs.quizzing.answers import Answers, read_answers
from pacbench.jobs.quizzing.recognising import is_quiz_file
from pacbench.jobs.quizzing.score import QuizResult
from pacbench.players.roster import AnyPlayer, as_player


async def quiz_async(
    player: AnyPlayer,
    out: str | os.PathLike[str],
    questions: int = sets.USUAL_QUESTIONS,
    *,
    rules: str = DEFAULT_RULES,
    hard: bool = False,
    view: str | None = None,
    wording: int | None = None,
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
    name = sets.quiz_for(rules, hard)
    questions = sets.checked_size("questions", questions, sets.LEAST_QUESTIONS, name)
    chosen = as_player(player, view=view, wording=wording)
    sets.require_fit_for_a_quiz(chosen.info)
    job = Job(chosen, notifier, terms_of(parallel, max_cost, allow, reuse), is_quiz=True)
    runner = await give_quiz(path, questions, name, chosen.info, job)
    return QuizResult(path, runner.answers, questions, job.session)


quiz = blocking(quiz_async)


def quiz_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out)
    if path.suffix.lower() != ".jsonl":
        raise UsageError(f"{path} must end in .jsonl")
    return path


class QuizRunner:
    """A quiz file, as a job's work. Only `ask` and `set_aside_new` change it."""

    is_timed = False

    def __init__(self, path: Path, questions: int, quiz: str, player: PlayerInfo) -> None:
        self.answers = _stored_answers(path, player, quiz) or Answers(quiz, player)
        self.settings, self.price = self.answers.settings, self.answers.price
        self.has_answers = self.has_results = bool(self.answers.replies)
        self._to_ask = [n for n in range(questions) if n not in self.answers.replies]
        self._path = path
        self._log: AnswerLog | None = None
        if self._to_ask:
            require_replaceable(path)

    def contents(self) -> list[object]:
        """Returns a fingerprint, which changes whenever an answer is added or replaced."""
        replies = sorted(self.answers.replies.items())
        return [(number, reply.latency_ms, self.answers.way(number)) for number, reply in replies]

    def remaining(self) -> Remaining:
        return Remaining((len(self._to_ask), len(self._to_ask)))

    def stored(self) -> StoredAnswers:
        replies = self.answers.replies
        first, later = sorted(replies)[:QUESTIONS], sorted(replies)[QUESTIONS:]
        some = first + random.Random(len(replies)).sample(later, min(len(later), POOL))
        return StoredAnswers.in_order([Recorded.of(self._question(n), replies[n]) for n in some])

    def place(self) -> str:
        return f"the answers in {self._path}"

    def how_to_start_again(self) -> str:
        return f"To start again, delete that file, or choose {another_output()}"

    def start_again(self, cause: str, notifier: Notifier) -> None:
        """Does nothing: every stored answer is a result, so none is set aside."""

    def what_is_kept(self) -> str | None:
        kept = self._log.kept if self._log else len(self.answers.replies)
        return f"{count(kept, 'answer')} in {self._path}" if kept else None

    def what_is_lost(self) -> None:
        return None

    async def ask(self, job: Job) -> None:
        answers = self.answers
        if answers.replies:
            reused, left = count(len(answers.replies), "answer"), len(self._to_ask)
            job.notifier.say(f"Reused {reused} from {self._path}; {left:,} left to ask.")
        if not self._to_ask:
            return
        job.overrides.note(answers.overrides)
        answers.player, answers.overrides = job.session.info, job.overrides.used
        self._log = log = job.log(self._path, answers.header(), self._lines(answers.replies))

        def keep(number: int, reply: Reply) -> None:
            if reply.outcome == TIMEOUT:  # A quiz has no deadline to miss.
                reply.outcome = ERROR
            answers.replies[number] = reply
            log.add(answers.line(number), reply)
            on_answer()

        with job.notifier.counting(len(self._to_ask), "answers") as on_answer:
            await job.asker().ask_all(
                OneQuestion(self._question(n), f"position {n}", partial(keep, n))
                for n in self._to_ask
            )
        log.replace_answers(self._lines(answers.replies))

    def set_aside_new(self) -> Path:
        assert self._log is not None
        aside = set_aside([self._path])
        if earlier := self.answers.replies.keys() - set(self._to_ask):
            self._log.replace_answers(self._lines(earlier))
        else:
            self._log.discard()
        return aside

    def _question(self, number: int) -> Referee:
        return sets.positions(self.answers.quiz)[number].referee(self.answers.quiz)

    def _lines(self, numbers: Iterable[int]) -> Iterator[Line]:
        return map(self.answers.line, sorted(numbers))


async def give_quiz(
    path: Path, questions: int, name: str, player: PlayerInfo, job: Job
) -> QuizRunner:
    with locked(path):
        runner = QuizRunner(path, questions, name, player)
        await job.run(runner)
    return runner


def _stored_answers(path: Path, player: PlayerInfo, quiz: str) -> Answers | None:
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        return None
    if not is_quiz_file(str(path)):
        raise PacbenchError(f"{path} exists, and is no quiz file: choose another")
    answers = read_answers(str(path))
    if not answers.replies:
        return None
    if answers.quiz != quiz and sets.QUIZZES[answers.quiz] == sets.QUIZZES[quiz]:
        raise PacbenchError(f"{path} has answers to {answers.quiz}, not {quiz}: use another file")
    wanted = Answers(quiz, player.settled_like(answers.player).resuming(answers.player))
    if difference := answers.settings.difference(wanted.settings):
        raise PacbenchError(
            f"{path} was answered with other settings (its {difference}): "
            f"use the same settings, or {another_output()}"
        )
    return answers
