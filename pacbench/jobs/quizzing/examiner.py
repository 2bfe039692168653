"""Asks a quiz's positions, and keeps each answer as it comes."""

import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pacbench._util.files import require_replaceable
from pacbench._util.text import count
from pacbench.errors import ChangedModelError, PacbenchError
from pacbench.game.referee import ERROR, TIMEOUT, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.jobs.asking.answer_log import AnswerLog
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import OneQuestion
from pacbench.jobs.asking.recorded import Recorded
from pacbench.jobs.asking.same_model import POOL
from pacbench.jobs.quizzing.answers import Answers, is_quiz_file, read_answers
from pacbench.jobs.quizzing.sets import QUIZZES, positions


class Examiner:
    """One job's share of a quiz. Only `ask` changes the file."""

    def __init__(self, path: Path, questions: int, quiz: str, job: Job) -> None:
        player = job.session.info
        self.answers = stored_answers(path, player, quiz) or Answers(quiz, player)
        self.to_ask = [n for n in range(questions) if n not in self.answers.replies]
        self._path, self._job = path, job
        self._log: AnswerLog | None = None
        if self.to_ask:
            require_replaceable(path)
        job.resume_price([self.answers.price])

    def what_is_kept(self) -> str | None:
        kept = self._log.kept if self._log else len(self.answers.replies)
        return f"{count(kept, 'answer')} in {self._path}" if kept else None

    async def resume(self) -> None:
        """After the warm-up. Raises ChangedModelError if the answers are another model's."""
        replies = self.answers.replies
        some = random.Random(len(replies)).sample(sorted(replies), min(len(replies), POOL))
        stored = [Recorded.of(self._question(number), replies[number]) for number in some]
        if change := await self._job.change_of_model(stored):
            raise ChangedModelError(
                f"{change}, so {self._path} seems to be another model's: delete it, or choose "
                "another file"
            )
        if replies:
            reused, left = count(len(replies), "answer"), len(self.to_ask)
            self._job.notifier.say(f"Reused {reused} from {self._path}; {left:,} left to ask.")

    async def ask(self) -> None:
        if not self.to_ask:
            return
        self.answers.player = self._job.session.info
        log = self._write_in_order()

        def keep(number: int, reply: Reply) -> None:
            if reply.outcome == TIMEOUT:  # A quiz has no deadline to miss.
                reply.outcome = ERROR
            self.answers.replies[number] = reply
            log.add(self.answers.line(number), reply)
            on_answer()

        with self._job.notifier.counting(len(self.to_ask), "answers") as on_answer:
            await self._job.asker().ask_all(
                _Position(self._question(n), n, partial(keep, n)) for n in self.to_ask
            )
        log.close()
        self._write_in_order()

    def _question(self, number: int) -> Referee:
        return positions(self.answers.quiz)[number].referee(self.answers.quiz)

    def _write_in_order(self) -> AnswerLog:
        lines = map(self.answers.line, sorted(self.answers.replies))
        self._log = self._job.log(self._path, self.answers.header(), lines)
        return self._log


class _Position(OneQuestion):
    def __init__(self, referee: Referee, number: int, keep: Callable[[Reply], None]) -> None:
        super().__init__(referee, f"position {number}")
        self._keep = keep

    def take(self, reply: Reply) -> None:
        super().take(reply)
        self._keep(reply)


def stored_answers(path: Path, player: PlayerInfo, quiz: str) -> Answers | None:
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        return None
    if not is_quiz_file(str(path)):
        raise PacbenchError(f"{path} exists, and is no quiz file: choose another")
    answers = read_answers(str(path))
    if not answers.replies:
        return None
    if answers.quiz != quiz and QUIZZES[answers.quiz] == QUIZZES[quiz]:
        raise PacbenchError(f"{path} has answers to {answers.quiz}, not {quiz}: use another file")
    wanted = Answers(quiz, player.settled_like(answers.player))
    if difference := answers.settings.difference(wanted.settings):
        raise PacbenchError(
            f"{path} was answered with other settings (its {difference}): "
            "use the same settings, or another file"
        )
    return answers
