"""Runs an async job from ordinary code, even in a notebook, where an event loop is running.

The job runs behind an AnyIO portal, on an event loop in another thread. Meanwhile the caller's
thread makes the calls that the job sends it, and cancels the job at Ctrl-C.
"""

import asyncio
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial, wraps
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_POLL_SECONDS = 0.05  # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.

# Loops are reused, as a user's async client belongs to the loop that it first ran on. They are
# listed by process, as a forked child must not share its parent's.
_idle: defaultdict[int, list[asyncio.AbstractEventLoop]] = defaultdict(list)
_caller: ContextVar["_Caller"] = ContextVar("caller")


def blocking(job: Callable[Arguments, Coroutine[Any, Any, Result]]) -> Callable[Arguments, Result]:
    """Turns `NAME_async` into the function `NAME`, which waits for its result."""

    @wraps(job)
    def wait(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return _Caller().run(job(*arguments, **options))
        except RuntimeError as error:
            if isinstance(error.__cause__, StopIteration):  # A player's own, which Python wrapped.
                raise error.__cause__ from None
            raise

    wait.__name__ = wait.__qualname__ = job.__name__.removesuffix("_async")
    return wait


async def in_callers_thread(function: Callable[[], Result]) -> Result:
    """Calls a sync function in the thread that started the job, where Ctrl-C can interrupt it.

    The event loop waits for it, as for a direct call. That is much cheaper than waking the loop.
    """
    caller = _caller.get(None)
    if not (caller and caller.task and caller.task.get_loop() is asyncio.get_running_loop()):
        return function()  # The job was awaited, so this is its caller's thread.
    if not caller.is_stopping:
        if caller.context is None:
            caller.context = copy_context()
        caller.calls.put(partial(caller.context.run, function))
        result: Result
        result, error = caller.answers.get()
        if error is not None:
            raise error
        if not caller.is_stopping:
            return result
    return await asyncio.Future[Result]()  # The job is about to be cancelled.


class _Caller:
    """The thread that waits for one blocking job."""

    def __init__(self) -> None:
        self.calls: SimpleQueue[Callable[[], object] | None] = SimpleQueue()  # None ends them.
        self.answers: SimpleQueue[tuple[Any, Exception | None]] = SimpleQueue()
        self.task: asyncio.Task[Any] | None = None
        self.context: Context | None = None  # From the first call on, a copy of the job's.
        self.is_stopping = False

    def run(self, job: Coroutine[Any, Any, Result]) -> Result:
        idle = _idle[os.getpid()]
        loop = idle.pop() if idle else asyncio.new_event_loop()
        portal, thread = _open_portal(loop)
        try:
            portal.call(self._start_job, job, copy_context())
            self._make_calls()
        except BaseException:
            try:
                self._stop_job()
            except KeyboardInterrupt:  # Only a third Ctrl-C abandons a job that is tidying up.
                self._stop_job()
            raise
        finally:
            if self.task and self.task.done():
                portal.call(portal.stop)  # This also ends AnyIO's worker threads.
                thread.join()
                idle.append(loop)
        return cast(asyncio.Task[Result], self.task).result()

    def _start_job(self, job: Coroutine[Any, Any, Any], context: Context) -> None:
        context.run(_caller.set, self)
        self.task = asyncio.create_task(job, context=context)
        self.task.add_done_callback(lambda _: self.calls.put(None))
        if self.is_stopping:
            self.task.cancel()

    def _make_calls(self) -> None:
        while True:
            with suppress(Empty):
                if (function := self.calls.get(timeout=_POLL_SECONDS)) is None:
                    return
                try:
                    self.answers.put((function(), None))
                except Exception as error:
                    self.answers.put((None, error))

    def _stop_job(self) -> None:
        """Cancels the job once, unlike a cancel scope, so that it can still await as it closes."""
        self.is_stopping = True
        self.answers.put((None, None))
        while (task := self.task) and not task.done():
            task.get_loop().call_soon_threadsafe(lambda: task.cancelling() or task.cancel())
            time.sleep(_POLL_SECONDS)


def _open_portal(loop: asyncio.AbstractEventLoop) -> tuple["BlockingPortal", threading.Thread]:
    """Runs the loop in a thread until its portal is stopped. AnyIO's starter would close it."""
    from anyio.from_thread import BlockingPortal

    opened: SimpleQueue[BlockingPortal] = SimpleQueue()

    async def keep_open() -> None:
        async with BlockingPortal() as portal:
            opened.put(portal)
            await portal.sleep_until_stopped()

    def run_loop() -> None:
        task = loop.create_task(keep_open())
        while not task.done():
            # asyncio stops the loop when any task raises these, but the task also keeps them.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_until_complete(task)

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    return opened.get(), thread
