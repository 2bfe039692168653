"""Gathers the open questions of many games, to be answered together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from pacbench._util.blocking import event_loop

Asked = TypeVar("Asked")
Answered = TypeVar("Answered")

_TURNS_TO_GATHER = 8  # Of the event loop. A game takes a few from its answer to its next question.


class Batcher(Generic[Asked, Answered]):
    """The work is done in one other thread, so that Ctrl-C is heard in the middle of it."""

    def __init__(self, answer: Callable[[Sequence[Asked]], list[Answered]]) -> None:
        self._answer = answer
        self._waiting: list[tuple[Asked, asyncio.Future[Answered]]] = []
        self._worker = ThreadPoolExecutor(1)
        self._task: asyncio.Task[None] | None = None

    async def together(self, question: Asked) -> Answered:
        await event_loop()
        future: asyncio.Future[Answered] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await future

    async def alone(self, question: Asked) -> Answered:
        return (await self._in_the_worker([question]))[0]

    def close(self) -> None:
        if self._task:
            self._task.cancel()
        self._worker.shutdown(cancel_futures=True)

    async def _in_the_worker(self, questions: Sequence[Asked]) -> list[Answered]:
        await event_loop()
        return await asyncio.wrap_future(self._worker.submit(self._answer, questions))

    async def _work(self) -> None:
        while True:
            for _ in range(_TURNS_TO_GATHER):
                await asyncio.sleep(0)
            batch, self._waiting = self._waiting, []
            if not batch:
                return
            try:
                answers = await self._in_the_worker([question for question, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), answer in zip(batch, answers, strict=True):
                    if not future.done():
                        future.set_result(answer)
