"""The one loop that asks a player questions, for games, quizzes and audits alike."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from pacbench._util.options import option
from pacbench._util.text import listing
from pacbench.errors import EndpointError, StuckError
from pacbench.game.referee import Referee, Reply
from pacbench.jobs.asking.answer_log import is_failure
from pacbench.players.player import ForgottenGameError, PlayerSession, place_in_a_game

_MOST_FAILURES_IN_A_ROW = 10
_MOST_STUCK = 10  # Each has already used up the outage timeout.


class QuestionSource(ABC):
    """A game or a single position. Until it is finished, `referee` holds its next question."""

    referee: Referee

    @abstractmethod
    def is_finished(self) -> bool: ...

    @abstractmethod
    def take(self, reply: Reply) -> None: ...

    def place(self) -> str:
        """Names its next question, for a message."""
        return place_in_a_game(self.referee)

    def keep(self) -> None:
        """Is called once it is finished, and no outage can have affected it."""
        return

    def hand_over(self, cause: ForgottenGameError) -> None:
        raise cause


class OneQuestion(QuestionSource):
    def __init__(
        self, referee: Referee, place: str = "", on_reply: Callable[[Reply], None] = lambda _: None
    ) -> None:
        self.referee, self._place, self._on_reply = referee, place, on_reply
        self.reply: Reply | None = None

    def is_finished(self) -> bool:
        return self.reply is not None

    def take(self, reply: Reply) -> None:
        self.reply = reply
        self._on_reply(reply)

    def place(self) -> str:
        return self._place or super().place()


class Asker:
    """Asks a session questions, and stops the job if the player is broken and not just mistaken.

    A source that ends during a streak of failures is held back until an answer, or the control
    question, shows that the failures were the player's own.
    """

    def __init__(self, session: PlayerSession, *, is_timed: bool = False) -> None:
        self.failures_in_a_row = 0
        self.last_failure: str | None = None
        self._held: list[QuestionSource] = []
        self._session = session
        self._is_timed = is_timed
        self._errors: list[BaseException] = []
        self._stuck: list[str] = []
        self._keeper: ThreadPoolExecutor | None = None

    async def ask(self, source: OneQuestion) -> Reply:
        """Asks one question alone, for a caller whose next question depends on the reply."""
        await self._finish(source)
        self._require_none_stuck()
        assert source.reply is not None
        return source.reply

    async def ask_each(self, referees: Iterable[Referee]) -> list[Reply]:
        await self.ask_all(sources := [OneQuestion(referee) for referee in referees])
        return [source.reply for source in sources if source.reply]

    async def ask_all(self, sources: Iterable[QuestionSource], spread_seconds: float = 0) -> None:
        """Finishes every source. After an error, the requests in flight still get their replies.

        The starts are spread out, as games in lockstep would queue here and be charged for it.
        """
        remaining, lanes = iter(sources), self._session.at_once
        if lanes == 1:
            await self._take_turns(remaining)
        else:
            with ThreadPoolExecutor(1) as self._keeper:
                async with asyncio.TaskGroup() as group:
                    for lane in range(lanes):
                        delay = min(spread_seconds, 1) * lane / lanes
                        group.create_task(self._take_turns(remaining, delay))
            self._keeper = None
        if self._errors:
            raise self._errors[0]
        if self._held and self.failures_in_a_row:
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
        if source.is_finished():
            self._held.append(source)
        while not source.is_finished() and not self._errors:
            try:
                reply = await self._session.checked_answer(source.referee, is_timed=self._is_timed)
            except StuckError as cause:  # The other sources go on.
                self._stuck.append(f"{source.place()} ({cause})")
                return
            except ForgottenGameError as cause:
                source.hand_over(cause)
                continue
            if self._keeper:
                await asyncio.sleep(0)  # Replies that are waiting stop their clocks first.
            self.failures_in_a_row = self.failures_in_a_row + 1 if is_failure(reply) else 0
            if self.failures_in_a_row:
                self.last_failure = reply.detail
            source.take(reply)
            if source.is_finished():
                self._held.append(source)
            if self.failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                await self._settle_failures()
            if self._held and not self.failures_in_a_row:
                await self._keep_held()

    async def _settle_failures(self) -> None:
        """Ends the streak if the failures are the player's own, and otherwise stops the job."""
        streak = self.failures_in_a_row
        questions = f"{streak} questions in a row" if streak > 1 else "the last question"
        cause = f"{questions} got no usable answer (the last: {self.last_failure})"
        is_well = await self._session.is_well()
        if is_well is False:
            raise EndpointError(f"{cause}, and nor does one that it answered before")
        if is_well is None and streak >= _MOST_FAILURES_IN_A_ROW:
            raise EndpointError(cause)
        self.failures_in_a_row = 0

    async def _keep_held(self) -> None:
        ready, self._held = self._held, []

        def keep() -> None:
            for source in ready:
                source.keep()

        if self._keeper and self._is_timed:  # Or the disk's delay would count as a model's.
            await asyncio.shield(asyncio.wrap_future(self._keeper.submit(keep)))
        else:
            keep()
