"""Asks a quiz's positions, and keeps each answer as it comes."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pacbench.analysis.asking import Asker, Recorded
from pacbench.analysis.quiz import DEFAULT_QUIZ, positions
from pacbench.analysis.quiz_file import Answers, is_quiz_file, read_answers
from pacbench.errors import PacbenchError, reason
from pacbench.files import write_file
from pacbench.players.spending import BudgetError
from pacbench.players.streak import FailureStreak
from pacbench.recording.recheck import ChangedModelError, gave_these_answers, signature
from pacbench.referee import DEFAULT_DEADLINE_MS, ERROR, PAUSED, TIMEOUT, Decision, Referee, Reply
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import Settings

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint
    from pacbench.providers.warmup import WarmUp

_RECHECK_POOL = 20


class Sitting:
    """One command's share of a quiz. With no path, it can only warm up."""

    def __init__(self, path: Path | None, player: PlayerInfo, questions: int) -> None:
        self.answers = _resumed(path, player) or Answers(DEFAULT_QUIZ, player)
        self.to_ask = [n for n in range(questions) if n not in self.answers.replies]
        self.on_answer: Callable[[], None] = lambda: None
        self._path = path

    def sit_in_process(self, ask: Callable[[Referee], Reply]) -> None:
        with self._keeping() as keep:
            for number in self.to_ask:
                keep(number, ask(self._question(number)))

    async def warm_up(self, endpoint: "Endpoint") -> "WarmUp":
        from pacbench.providers.warmup import warm_up

        settings = _settings(self.answers.player)
        warm = await warm_up(endpoint, settings, is_timed=False)
        self.answers.player = warm.player
        return warm

    async def sit(self, endpoint: "Endpoint") -> None:
        async with endpoint:
            warm = await self.warm_up(endpoint)
            if self.answers.warm_up != signature(warm.replies) or not self.to_ask:
                await self._recheck(endpoint)
            self.answers.warm_up = signature(warm.replies)
            with self._keeping() as keep:
                await self._ask_all(endpoint, keep)

    def _question(self, number: int) -> Referee:
        return positions(self.answers.quiz)[number].referee(self.answers.quiz)

    async def _recheck(self, endpoint: "Endpoint") -> None:
        answers = self.answers
        ways = {number: way for number in answers.replies if (way := answers.way(number))}
        pool = [
            Recorded(self._question(number), Decision(0, 0, answers.replies[number], way, 0))
            for number, way in list(ways.items())[:_RECHECK_POOL]
        ]
        if not await gave_these_answers(Asker(endpoint, answers.player), pool):
            raise ChangedModelError(
                f"the endpoint now answers differently, so {self._path} seems to be another "
                "model's: delete it, or choose another file"
            )

    async def _ask_all(self, endpoint: "Endpoint", keep: Callable[[int, Reply], None]) -> None:
        """A failure is kept only once an answer, or the control, shows that it is the model's."""
        numbers, failures = iter(self.to_ask), FailureStreak()
        unsure: dict[int, Reply] = {}
        errors: list[PacbenchError] = []

        def keep_unsure() -> None:
            while unsure:
                keep(*unsure.popitem())

        async def ask_in_turn() -> None:
            try:
                while not errors and (number := next(numbers, None)) is not None:
                    reply = (
                        await endpoint.ask_untimed(self._question(number), self.answers.player)
                    ).reply
                    reply.outcome = ERROR if reply.outcome == TIMEOUT else reply.outcome
                    unsure[number] = reply
                    failures.note(reply)
                    if failures.is_too_long:
                        await failures.settle(endpoint.is_well)
                    if not failures.length:
                        keep_unsure()
            except PacbenchError as error:
                errors.append(error)

        await asyncio.gather(*(ask_in_turn() for _ in range(endpoint.games_at_once)))
        if unsure and not errors:
            await failures.settle(endpoint.is_well)
        if all(isinstance(error, BudgetError) for error in errors):
            keep_unsure()
        if errors:
            raise errors[0]

    @contextmanager
    def _keeping(self) -> Iterator[Callable[[int, Reply], None]]:
        answers, path = self.answers, self._path
        assert path is not None

        def keep(number: int, reply: Reply) -> None:
            answers.replies[number] = reply
            try:
                with path.open("ab") as file:
                    file.write(answers.line(number))
            except OSError as error:
                del answers.replies[number]
                raise PacbenchError(f"cannot write {path}: {reason(error)}") from None
            self.on_answer()

        def write_whole() -> None:
            lines = map(answers.line, sorted(answers.replies))
            write_file(path, b"".join([answers.header_line(), *lines]))

        if self.to_ask:
            write_whole()  # Without a torn last line.
        yield keep
        if self.to_ask:
            write_whole()  # In order.


def _settings(player: PlayerInfo) -> Settings:
    return Settings(PAUSED, DEFAULT_DEADLINE_MS[PAUSED], player)


def _resumed(path: Path | None, player: PlayerInfo) -> Answers | None:
    if path is None or not os.path.lexists(path):
        return None
    if not is_quiz_file(str(path)):
        raise PacbenchError(f"{path} exists, and is no quiz file: choose another")
    answers = read_answers(str(path))
    if not answers.replies:
        return None
    settled = replace(player, parameters=answers.player.parameters)
    if difference := _settings(answers.player).difference(_settings(settled)):
        raise PacbenchError(
            f"{path} was answered with other settings (its {difference}): "
            "use the same settings, or another file"
        )
    return answers
