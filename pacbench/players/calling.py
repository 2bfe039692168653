"""A user's Python function as a player: calling it, timing it, and reading its direction or odds.

Chat functions and agents are called in the same way.
"""

import asyncio
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from pacbench._util import options
from pacbench._util.portal import in_callers_thread
from pacbench._util.text import printable, shorten
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ANSWER, INVALID, TIMEOUT, Referee, Reply, choose_move
from pacbench.game.replay.player_info import PYTHON, PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext, Player, hearing_seconds, place_in_a_game
from pacbench.players.prices import Seller
from pacbench.players.secrets import without_keys
from pacbench.players.spending import Meter
from pacbench.players.warmup import require_speed
from pacbench.prompts.questions.messages import shown_to, with_wording
from pacbench.prompts.questions.views import FULL, HINTS, VIEWS, own_observation
from pacbench.prompts.reading.answers import read_odds, stated_answer

Question = dict[str, Any]
Answer = str | Mapping[str, float]
Function = Callable[[Question], Answer | Awaitable[Answer]]


def header_name(name: str) -> str:
    return shorten(printable(name), MAX_DETAIL_LENGTH)


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


async def timed_call(function: Callable[[], Any], at_once: int = 1) -> tuple[Any, int]:
    """Returns the result of a sync or async function, and the milliseconds that it took.

    A sync function runs in the caller's thread, unless several calls are to go at once.
    """

    def call() -> tuple[Any, float]:
        started = time.perf_counter()
        return function(), time.perf_counter() - started

    if inspect.iscoroutinefunction(function):
        await asyncio.sleep(0)  # Lets Ctrl-C cancel a job whose function never waits.
        returned, seconds = call()
    elif at_once == 1:
        returned, seconds = await in_callers_thread(call)
    else:
        from anyio import CapacityLimiter, to_thread

        unlimited = CapacityLimiter(math.inf)  # AnyIO's default is 40 threads.
        returned, seconds = await to_thread.run_sync(
            call, abandon_on_cancel=True, limiter=unlimited
        )
    if hasattr(returned, "__await__"):
        started = time.perf_counter()
        returned = await returned
        seconds += time.perf_counter() - started
    return returned, math.ceil(seconds * 1000)


class CallingSession(LocalSession):
    """The session of a user's function. It reports a call that seems to hang."""

    def __init__(
        self, info: PlayerInfo, context: JobContext, meter: Meter, function: Callable[..., Any]
    ) -> None:
        super().__init__(info, context, meter)
        self._function = function
        self._due: dict[Referee, float] = {}  # When each open question is worth a report.

    async def _call(self, argument: object) -> tuple[Any, int]:
        return await timed_call(partial(self._function, argument), self.context.at_once)

    async def _unless_blank(self, referee: Referee) -> Reply:
        self._due[referee] = time.monotonic() + hearing_seconds(referee)
        try:
            return await super()._unless_blank(referee)
        finally:
            self._due.pop(referee, None)

    def _on_beat(self) -> None:
        now = time.monotonic()
        if late := [referee for referee, due in self._due.copy().items() if now > due]:
            self._due.clear()
            self.notifier.alert(
                f"{self.info.model} has not answered {place_in_a_game(late[0])} for "
                f"{hearing_seconds(late[0]):.0f} s. If it hangs, press Ctrl-C, and give its client "
                "a timeout."
            )


class FunctionPlayer(Player):
    """A function that takes an `odds` request, and returns a direction or odds."""

    def __init__(
        self,
        function: Function,
        name: str | None = None,
        view: str | None = None,
        wording: int | None = None,
    ) -> None:
        view = None if view is None else options.one_of("view", view, VIEWS)
        view = None if view == FULL else view
        info = PlayerInfo(PYTHON, header_name(name or name_of(function)), view=view)
        self.info = with_wording(info, wording, default=1)
        self._function = function

    def session(self, context: JobContext) -> CallingSession:
        # It reports no cost. Like a local server, it may go on under a suite's budget.
        meter = Meter(Seller(is_free=True), budget=context.budget)
        meter.require_prices()
        return _FunctionSession(self.info, context, meter, self._function)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        view = FULL if shown_to(recorded) == HINTS else recorded.view  # FULL holds all the hints.
        return FunctionPlayer(self._function, self.info.model, view, recorded.wording_number)


class _FunctionSession(CallingSession):
    _is_speed_known = False

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """Asks the function. It has no warm-up, so its first timed answer checks its speed."""
        reply = await super().ask(referee, is_timed=is_timed)
        if is_timed and not self._is_speed_known:
            if reply.outcome == TIMEOUT:  # That call may have loaded a model.
                warm = await super().ask(referee, is_timed=False)
                require_speed(warm.latency_ms, referee.clock, referee.deadline_ms, self.overrides)
            self._is_speed_known = True
        return reply

    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        question = own_observation(referee, self.info.view or FULL, self.info.wording_number)
        answer, latency_ms = await self._call(question)
        reply = reply_of(answer, referee)
        reply.latency_ms = latency_ms
        return reply, False


def reply_of(answer: Answer, referee: Referee) -> Reply:
    """Reads a direction or odds. The reply is invalid unless they name a legal direction."""
    try:
        return read_answer(answer, referee)
    except UnusableAnswerError as error:
        return invalid_reply(error)


def read_answer(answer: Answer, referee: Referee) -> Reply:
    """Reads a direction or odds. Raises UnusableAnswerError unless they name a legal direction."""
    if type(answer) is str and answer in referee.legal():  # The usual case, and much the quickest.
        return Reply(ANSWER, 0, None, answer)
    reply = stated_answer(answer, {}) if isinstance(answer, str) else read_odds(answer)
    choose_move(reply, referee.exits())
    return reply


def invalid_reply(error: UnusableAnswerError) -> Reply:
    line = printable(without_keys(str(error))[: 10 * MAX_DETAIL_LENGTH]).strip()
    return Reply(INVALID, detail=shorten(line, MAX_DETAIL_LENGTH))
