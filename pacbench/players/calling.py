"""Calling a user's function, sync or async, and timing it."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from multiprocessing.pool import ThreadPool
from typing import Any, Self

from pacbench._util.blocking import event_loop
from pacbench._util.text import printable, shorten
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext, hearing_seconds, place_in_a_game
from pacbench.players.spending import Meter


def header_name(name: str) -> str:
    return shorten(printable(name), MAX_DETAIL_LENGTH)


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


async def awaited(returned: Any) -> Any:
    """A function's result, whether the function is sync or async."""
    if not hasattr(returned, "__await__"):
        return returned
    await event_loop()
    return await returned


class CallingSession(LocalSession):
    """A sync function runs in the caller's thread, unless several calls are to go at once."""

    def __init__(
        self, info: PlayerInfo, context: JobContext, meter: Meter, function: Callable[[Any], Any]
    ) -> None:
        super().__init__(info, context, meter)
        self._function = function
        self._needs_threads = context.at_once > 1 and not inspect.iscoroutinefunction(function)
        self._threads: ThreadPool | None = None
        self._due: dict[Referee, float] = {}  # When each open question is worth a report.

    async def __aenter__(self) -> Self:
        if self._needs_threads:  # Its threads are daemons, so a call that hangs ends with Ctrl-C.
            self._threads = ThreadPool(self.at_once)
        return await super().__aenter__()

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if self._threads:
            self._threads.terminate()

    async def _unless_blank(self, referee: Referee) -> Reply:
        self._due[referee] = time.monotonic() + hearing_seconds(referee)
        try:
            return await super()._unless_blank(referee)
        finally:
            self._due.pop(referee, None)

    def _on_beat(self) -> None:
        """Reports a call that may hang. Nothing can stop one that runs in the caller's thread."""
        now = time.monotonic()
        if late := [referee for referee, due in self._due.copy().items() if now > due]:
            self._due.clear()
            self.notifier.alert(
                f"{self.info.model} has not answered {place_in_a_game(late[0])} for "
                f"{hearing_seconds(late[0]):.0f} s. If it hangs, press Ctrl-C, and give its client "
                "a timeout."
            )

    async def call(self, argument: object) -> tuple[Any, int]:
        """What the function returned, and the milliseconds that it took."""
        started = time.perf_counter()
        if self._threads:
            await event_loop()
            call: Future[Any] = Future()
            self._threads.apply_async(copy_context().run, (self._call_in_a_thread, argument, call))
            returned = await asyncio.wrap_future(call)
        else:
            returned = self._function(argument)
        return await awaited(returned), math.ceil((time.perf_counter() - started) * 1000)

    def _call_in_a_thread(self, argument: object, call: Future[Any]) -> None:
        if not call.set_running_or_notify_cancel():
            return
        try:
            try:
                call.set_result(self._function(argument))
            except StopIteration as error:  # A future cannot hold one, and would never finish.
                raise RuntimeError("the function raised StopIteration") from error
        except BaseException as error:
            call.set_exception(error)
