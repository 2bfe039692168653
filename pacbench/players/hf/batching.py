"""Gathers the open questions of many games into batches, on one machine or for a cluster."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from pacbench.game.referee import Referee, Reply

_TURNS_TO_GATHER = 8  # Of the event loop. A game takes a few from its answer to its next question.


class Batcher:
    """Shares the open questions evenly among as many batches as there are `copies` of the model."""

    def __init__(
        self, answer: Callable[[list[Referee]], Awaitable[list[Reply]]], copies: int = 1
    ) -> None:
        self._answer, self._copies = answer, copies
        self._waiting: list[tuple[Referee, asyncio.Future[Reply]]] = []
        self._open = 0  # The questions that are waiting or being answered.
        self._tasks: list[asyncio.Task[None]] = []

    async def ask(self, question: Referee) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, future))
        self._open += 1
        self._tasks = [task for task in self._tasks if not task.done()]
        if len(self._tasks) < self._copies:
            self._tasks.append(asyncio.create_task(self._work()))
        return await future

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _work(self) -> None:
        while True:
            for _ in range(_TURNS_TO_GATHER):
                await asyncio.sleep(0)
            size = math.ceil(self._open / self._copies)
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            if not batch:
                return
            try:
                replies = await self._answer([question for question, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), reply in zip(batch, replies, strict=True):
                    if not future.done():
                        future.set_result(reply)
            self._open -= len(batch)
