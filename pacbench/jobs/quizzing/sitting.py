"""Asks a quiz's positions, and keeps each answer as it comes."""

import os
from collections.abc import Callable
from pathlib import Path

from pacbench._util.files import write_file
from pacbench._util.progress import Notifier
from pacbench._util.text import count
from pacbench.errors import BudgetError, ChangedModelError, PacbenchError, reason
from pacbench.game.referee import ERROR, TIMEOUT, Decision, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.loop import Asker, OneQuestion
from pacbench.jobs.asking.recheck import FEW_QUESTIONS, QUESTIONS, gave_these_answers
from pacbench.jobs.asking.recorded import Recorded
from pacbench.jobs.asking.streak import may_be_an_outage
from pacbench.jobs.quizzing.answers import Answers, is_quiz_file, read_answers
from pacbench.jobs.quizzing.sets import positions
from pacbench.players.player import PlayerSession

_RECHECK_POOL = 20


class Sitting:
    """One job's share of a quiz."""

    def __init__(self, path: Path, player: PlayerInfo, questions: int, quiz: str) -> None:
        self.answers = _resumed(path, player, quiz) or Answers(quiz, player)
        self.to_ask = [n for n in range(questions) if n not in self.answers.replies]
        self._path = path

    @property
    def settings(self) -> Settings:
        return self.answers.settings

    async def sit(self, session: PlayerSession, notifier: Notifier) -> None:
        answers = self.answers
        if answers.replies:
            reused = count(len(answers.replies), "answer")
            notifier.say(f"Reused {reused} from {self._path}; {len(self.to_ask):,} left to ask.")
        for remark in session.meter.resume_price([answers.price]):
            notifier.say(remark)
        is_brief = bool(answers.replies and self.to_ask and session.meter.limit_usd)
        with notifier.what_is_kept(self._what_is_kept):
            async with session:
                warm = await session.warm_up(self.settings, is_timed=False, is_brief=is_brief)
                is_alike = warm.matches(answers.warm_up)
                if is_brief or not is_alike or not self.to_ask:
                    await self._recheck(
                        session, FEW_QUESTIONS if is_brief and is_alike else QUESTIONS
                    )
                answers.player, answers.price = session.info, session.meter.price
                answers.warm_up = answers.warm_up if is_alike else warm.signature
                if self.to_ask:
                    self._write_whole()  # Without a torn last line.
                    with notifier.counting(len(self.to_ask), "answers") as on_answer:
                        await self._ask_all(session, on_answer)
                    self._write_whole()  # In order.

    def _what_is_kept(self) -> str | None:
        kept = len(self.answers.replies)
        return f"{count(kept, 'answer')} in {self._path}" if kept else None

    def _question(self, number: int) -> Referee:
        return positions(self.answers.quiz)[number].referee(self.answers.quiz)

    async def _recheck(self, session: PlayerSession, size: int) -> None:
        answers = self.answers
        ways = {number: way for number in answers.replies if (way := answers.way(number))}
        pool = [
            Recorded(self._question(number), Decision(0, 0, answers.replies[number], way, 0))
            for number, way in list(ways.items())[:_RECHECK_POOL]
        ]
        if not await gave_these_answers(Asker(session), pool, size):
            raise ChangedModelError(
                f"the model now answers differently, so {self._path} seems to be another "
                "model's: delete it, or choose another file"
            )

    async def _ask_all(self, session: PlayerSession, on_answer: Callable[[], None]) -> None:
        def keep(number: int, reply: Reply) -> None:
            self._append(number, reply)
            on_answer()

        asker = Asker(session)
        try:
            await asker.ask_all(_Position(n, self._question(n), keep) for n in self.to_ask)
        except BudgetError:  # No control question can be bought, so only what it wrote is kept.
            for held in asker.held:
                if isinstance(held, _Position) and held.reply and not may_be_an_outage(held.reply):
                    held.keep()
            raise

    def _append(self, number: int, reply: Reply) -> None:
        if not self._path.exists():  # Somebody has deleted it.
            self._write_whole()
        self.answers.replies[number] = reply
        try:
            with self._path.open("ab") as file:
                file.write(self.answers.line(number))
        except OSError as error:
            del self.answers.replies[number]
            raise PacbenchError(f"cannot write {self._path}: {reason(error)}") from None

    def _write_whole(self) -> None:
        lines = map(self.answers.line, sorted(self.answers.replies))
        write_file(self._path, b"".join([self.answers.header_line(), *lines]))


class _Position(OneQuestion):
    def __init__(self, number: int, referee: Referee, keep: Callable[[int, Reply], None]) -> None:
        super().__init__(referee, f"position {number}")
        self._number = number
        self._keep = keep

    def keep(self) -> None:
        assert self.reply is not None
        if self.reply.outcome == TIMEOUT:  # A quiz has no deadline to miss.
            self.reply.outcome = ERROR
        self._keep(self._number, self.reply)


def _resumed(path: Path, player: PlayerInfo, quiz: str) -> Answers | None:
    if not os.path.lexists(path):
        return None
    if not is_quiz_file(str(path)):
        raise PacbenchError(f"{path} exists, and is no quiz file: choose another")
    answers = read_answers(str(path))
    if not answers.replies:
        return None
    wanted = Answers(quiz, player.settled_like(answers.player))
    if difference := answers.settings.difference(wanted.settings):
        raise PacbenchError(
            f"{path} was answered with other settings (its {difference}): "
            "use the same settings, or another file"
        )
    return answers
