"""Calling a user's function, sync or async, and timing it."""

import asyncio
import inspect
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from pacbench._util.blocking import event_loop
from pacbench._util.text import printable, shorten
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext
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
        needs_threads = context.at_once > 1 and not inspect.iscoroutinefunction(function)
        self._threads = ThreadPoolExecutor(context.at_once) if needs_threads else None

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def call(self, argument: object) -> tuple[Any, int]:
        """What the function returned, and the milliseconds that it took."""
        started = time.perf_counter()
        if self._threads:
            await event_loop()
            call = self._threads.submit(copy_context().run, self._call_in_a_thread, argument)
            returned = await asyncio.wrap_future(call)
        else:
            returned = self._function(argument)
        return await awaited(returned), math.ceil((time.perf_counter() - started) * 1000)

    def _call_in_a_thread(self, argument: object) -> Any:
        try:
            return self._function(argument)
        except StopIteration as error:  # A future cannot hold one, and would never finish.
            raise RuntimeError("the function raised StopIteration") from error
