"""Runs an async job from ordinary code, even in a notebook, where an event loop is running.

A job starts with no event loop, in the caller's thread, so a plain function that it calls is called
just as its owner would call it. It moves onto a loop when it first awaits `event_loop()`.
"""

import asyncio
import atexit
import os
from collections import defaultdict
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

# Loops are used again, as a user's async client belongs to the loop that it first ran on. They are
# listed by process, as a forked child must leave its parent's alone.
_idle: defaultdict[int, list[asyncio.Runner]] = defaultdict(list)


async def event_loop() -> None:
    """Must be awaited before anything that needs a running loop."""
    await asyncio.sleep(0)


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
    try:
        job.send(None)
    except StopIteration as finished:
        return cast(Outcome, finished.value)
    run = _run_in_a_thread if _is_a_loop_running() else _run_here
    idle = _idle[os.getpid()]
    runner = idle.pop() if idle else asyncio.Runner(loop_factory=asyncio.new_event_loop)
    try:
        return run(runner, job)
    finally:
        idle.append(runner)


def _is_a_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run_here(runner: asyncio.Runner, job: Coroutine[Any, Any, Outcome]) -> Outcome:
    try:
        return runner.run(job, context=copy_context())
    except KeyboardInterrupt:  # A second Ctrl-C stops the loop while the job is still tidying up.
        loop = runner.get_loop()
        for task in asyncio.all_tasks(loop):
            if task.get_coro() is job:
                task.cancel()
                loop.run_until_complete(asyncio.wait([task]))
        raise


def _run_in_a_thread(runner: asyncio.Runner, job: Coroutine[Any, Any, Outcome]) -> Outcome:
    loop = runner.get_loop()
    task = loop.create_task(job)
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(loop.run_until_complete, task).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise


@atexit.register
def _close_loops() -> None:
    for runner in _idle[os.getpid()]:
        runner.get_loop().close()
