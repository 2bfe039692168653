"""The one loop that drives a player, for games, the quiz and the audit alike."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, cast

from pacbench._util.blocking import event_loop
from pacbench._util.options import option
from pacbench._util.text import listing
from pacbench.errors import EndpointError, StuckError
from pacbench.game.referee import Referee, Reply
from pacbench.jobs.asking.answer_log import FailureStreak
from pacbench.players.player import ForgottenGameError, PlayerSession, place_in_a_game

_MOST_STUCK = 10  # Each has taken all the user's patience.


class QuestionSource(Protocol):
    """Something with questions to ask in turn: a game, or a single position."""

    @property
    def place(self) -> str:
        """Where its open question is, for a message."""

    def question(self) -> Referee | None:
        """None once there are no more."""

    def take(self, reply: Reply) -> None: ...

    def keep(self) -> None:
        """Called once it is finished, and no outage can have had a part in that."""

    def start_again(self, cause: ForgottenGameError) -> None:
        """Raises the cause if it will not."""


class OneQuestion:
    def __init__(self, referee: Referee, place: str = "") -> None:
        self.place = place or place_in_a_game(referee)
        self._referee = referee
        self.reply: Reply | None = None

    def question(self) -> Referee | None:
        return None if self.reply else self._referee

    def take(self, reply: Reply) -> None:
        self.reply = reply

    def keep(self) -> None:
        pass

    def start_again(self, cause: ForgottenGameError) -> None:
        raise cause


class Asker:
    """It stops the job when the player is broken, and not just mistaken.

    A source that ends during a streak of failures is held back until an answer, or the control
    question, shows that the failures were the player's own.
    """

    def __init__(self, session: PlayerSession, *, is_timed: bool = False) -> None:
        self.failures = FailureStreak()
        self._held: list[QuestionSource] = []
        self._session = session
        self._is_timed = is_timed
        self._errors: list[BaseException] = []
        self._stuck: list[str] = []
        self._keeper: ThreadPoolExecutor | None = None

    async def __call__(self, referee: Referee) -> Reply:
        """For a question that depends on the answers before it."""
        await self._finish(source := OneQuestion(referee))
        self._require_none_stuck()
        assert source.reply is not None
        return source.reply

    async def ask_all(self, sources: Iterable[QuestionSource], spread_seconds: float = 0) -> None:
        """Starts are spread out: games in lockstep would queue here, and be charged for it.

        After an error, the other sources still get the answers that they are waiting for.
        """
        remaining, lanes = iter(sources), self._session.at_once
        if lanes == 1:
            await self._take_turns(remaining)
        else:
            await event_loop()
            with ThreadPoolExecutor(1) as self._keeper:
                async with asyncio.TaskGroup() as group:
                    for lane in range(lanes):
                        delay = min(spread_seconds, 1) * lane / lanes
                        group.create_task(self._take_turns(remaining, delay))
            self._keeper = None
        if self._errors:
            raise self._errors[0]
        if self._held and self.failures.length:
            await self._settle_failures()
        await self._keep_held()
        self._require_none_stuck()

    def _require_none_stuck(self) -> None:
        if self._stuck:
            advice = f"If a long thought is being cut off, add {option('stream', True)}, or raise"
            if self._session.info.agent:
                advice = "The agent's server may say why. To wait longer, raise"
            raise StuckError(
                f"the model answers other questions, but never {listing(self._stuck)}. Try again "
                f"later. {advice} {option('patience')}"
            )

    async def _take_turns(self, sources: Iterator[QuestionSource], delay: float = 0) -> None:
        if delay:
            await asyncio.sleep(delay)
        try:
            while (
                not self._errors
                and len(self._stuck) < _MOST_STUCK
                and (source := next(sources, None))
            ):
                await self._finish(source)
        except Exception as error:
            self._errors.append(error)
        except asyncio.CancelledError as error:
            if (
                self._keeper is None
                or cast(asyncio.Task[None], asyncio.current_task()).cancelling()
            ):
                raise
            self._errors.append(error)  # The player's own, which would end this lane unnoticed.

    async def _finish(self, source: QuestionSource) -> None:
        question = source.question()
        if question is None:
            self._held.append(source)
        while question is not None and not self._errors:
            try:
                reply = await self._session.checked_answer(question, is_timed=self._is_timed)
            except StuckError as cause:  # The other sources go on.
                self._stuck.append(f"{source.place} ({cause})")
                return
            except ForgottenGameError as cause:
                source.start_again(cause)
                question = source.question()
                continue
            if self._keeper:
                await asyncio.sleep(0)  # Replies that are waiting stop their clocks first.
            self.failures.note(reply)
            source.take(reply)
            if (question := source.question()) is None:
                self._held.append(source)
            if self.failures.is_too_long:
                await self._settle_failures()
            if self._held and not self.failures.length:
                await self._keep_held()

    async def _settle_failures(self) -> None:
        """Ends the streak if the failures are the player's own, and otherwise stops the job."""
        error, is_too_long = self.failures.error(), self.failures.is_too_long
        is_well = await self._session.is_well()
        if is_well is False:
            raise EndpointError(f"{error}, and nor does one that it answered before")
        if is_well is None and is_too_long:
            raise error
        self.failures.length = 0

    async def _keep_held(self) -> None:
        ready, self._held = self._held, []

        def keep() -> None:
            for source in ready:
                source.keep()

        if self._keeper and self._is_timed:  # Or the disk's delay would count as a model's.
            await asyncio.shield(asyncio.wrap_future(self._keeper.submit(keep)))
        else:
            keep()
