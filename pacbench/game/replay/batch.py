"""Finding replays, and verifying many at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from pacbench.errors import ReplayError, reason
from pacbench.game.replay.container import read_file
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.game.replay.verification import verify_bytes

REPLAY_SUFFIXES = (".zst", ".jsonl")

_CHUNK = 25  # An entry's games fall evenly to two or four cores.
_WORTH_A_POOL = 64

File = TypeVar("File")  # A path, or its bytes.
Result = TypeVar("Result")


def is_replay_name(name: str) -> bool:
    """`._x.zst` is the metadata that macOS leaves on foreign disks."""
    return name.lower().endswith(REPLAY_SUFFIXES) and not name.startswith("._")


def find_replays(folder: str) -> Iterator[str]:
    """In order of name. A folder that cannot be read is yielded too, so that it fails by name."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        yield folder
        return
    for name in names:
        path = os.path.join(folder, name)
        if is_replay_name(name) and (os.path.isfile(path) or not os.path.exists(path)):
            yield path
        elif os.path.isdir(path) and not os.path.islink(path) and not name.startswith("."):
            yield from find_replays(path)


def replays_in(folder: str) -> list[str]:
    """The replays directly in a folder."""
    try:
        names = sorted(filter(is_replay_name, os.listdir(folder)))
    except OSError as error:
        raise ReplayError(f"cannot read {folder}: {reason(error)}") from None
    return [os.path.join(folder, name) for name in names]


def summarise_bytes(data: bytes) -> GameSummary | ReplayError:
    try:
        return summarise(verify_bytes(data))
    except ReplayError as error:
        return error


def summarise_file(path: str) -> GameSummary | ReplayError:
    try:
        return summarise_bytes(read_file(path))
    except ReplayError as error:
        return error


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_files(
    work: Callable[[File], Result],
    files: Iterable[File],
    jobs: int | None = None,
    *,
    is_slow_work: bool = False,
) -> Iterator[Result]:
    """Results in order, as they come. Few files are not worth starting processes for."""
    files = iter(files)
    chunk, worth_a_pool = (1, 2) if is_slow_work else (_CHUNK, _WORTH_A_POOL)
    first = list(islice(files, worth_a_pool))
    jobs = min(jobs or available_cores(), available_cores(), 61)  # 61 is Windows' limit.
    if jobs == 1 or len(first) < worth_a_pool:
        yield from map(work, chain(first, files))
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
    try:
        yield from pool.map(work, chain(first, files), chunksize=chunk)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """It leaves Ctrl-C to its parent, and ends with it, however that is killed."""
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=end_with_parent, daemon=True).start()
