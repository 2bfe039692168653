"""Runs an async job from ordinary code, even in a notebook, where an event loop is running.

A job starts with no event loop, in the caller's thread, so a plain function that it calls is called
just as its owner would call it. When it first awaits `event_loop()`, it moves onto a loop in a
thread of its own, and the caller's thread only waits, and passes Ctrl-C on.
"""

import asyncio
import atexit
import contextvars
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_INTERRUPTS_TO_ABANDON = 3  # Before that, a job is given the time to tidy up.

# Loops are used again, as a user's async client belongs to the loop that it first ran on. They are
# listed by process, as a forked child must leave its parent's alone.
_idle: defaultdict[int, list[asyncio.AbstractEventLoop]] = defaultdict(list)


async def event_loop() -> None:
    """Must be awaited before anything that needs a running loop."""
    await asyncio.sleep(0)


async def pause(seconds: float) -> None:
    """It leaves a job that has no event loop in its caller's thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        time.sleep(seconds)
    else:
        await asyncio.sleep(seconds)


def blocking(
    job: Callable[Arguments, Coroutine[Any, Any, Outcome]],
) -> Callable[Arguments, Outcome]:
    """From `NAME_async`, the function `NAME`, which waits for its result."""

    @wraps(job)
    def wait(*arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        try:
            return _run(job(*arguments, **options))
        except RuntimeError as error:
            if isinstance(error.__cause__, StopIteration):  # A player's own, which Python wrapped.
                raise error.__cause__ from None
            raise

    wait.__name__ = wait.__qualname__ = job.__name__.removesuffix("_async")
    return wait


def _run(job: Coroutine[Any, Any, Outcome]) -> Outcome:
    context = contextvars.copy_context()  # The job takes it along when it moves.
    try:
        context.run(job.send, None)
    except StopIteration as finished:
        return cast(Outcome, finished.value)
    idle = _idle[os.getpid()]
    loop = idle.pop() if idle else asyncio.new_event_loop()
    try:
        return _run_in_a_thread(loop, loop.create_task(job, context=context))
    finally:
        if not loop.is_running():
            idle.append(loop)


def _run_in_a_thread(loop: asyncio.AbstractEventLoop, task: asyncio.Task[Outcome]) -> Outcome:
    stopped = threading.Event()

    def run() -> None:
        while not task.done():  # A SystemExit in one of its own tasks stops the loop early.
            with suppress(BaseException):  # The task holds it.
                loop.run_until_complete(task)
        stopped.set()

    interrupts = 0

    def note_interrupt(*_: object) -> None:
        nonlocal interrupts
        interrupts += 1

    with _instead_of_keyboard_interrupt(note_interrupt):
        threading.Thread(target=run, daemon=True).start()
        while not stopped.is_set():
            try:
                if interrupts and not task.cancelling():
                    loop.call_soon_threadsafe(task.cancel)
                stopped.wait(0.05)
            except KeyboardInterrupt:  # From a handler of the caller's own.
                note_interrupt()
            if interrupts >= _INTERRUPTS_TO_ABANDON:
                raise KeyboardInterrupt
    if interrupts and task.cancelled():
        raise KeyboardInterrupt
    return task.result()


@contextmanager
def _instead_of_keyboard_interrupt(handler: Callable[..., None]) -> Iterator[None]:
    """An exception can strike between any two lines, and would leave the job running unseen."""
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@atexit.register
def _close_loops() -> None:
    for loop in _idle[os.getpid()]:
        loop.close()
