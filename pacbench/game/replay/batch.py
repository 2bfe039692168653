"""Finds replays, and reads many at once. A run is one game, or a folder with one header."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple, TypeVar

from pacbench.errors import ReplayError, reason
from pacbench.game.replay.container import read_file, unpack
from pacbench.game.replay.fields import read_header
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.game.replay.verification import load_replay, verify_bytes

REPLAY_SUFFIXES = (".zst", ".jsonl")

_CHUNK = 25  # An entry's games fall evenly to two or four cores.
_WORTH_A_POOL = 64

File = TypeVar("File")  # A path, or its bytes.
Result = TypeVar("Result")


def is_replay_name(name: str) -> bool:
    """Returns whether a file is named as a replay. `._x.zst` is only macOS's metadata."""
    return name.lower().endswith(REPLAY_SUFFIXES) and not name.startswith("._")


def find_replays(folder: str) -> Iterator[str]:
    """Yields the replays under a folder by name. An unreadable folder is yielded, so it fails."""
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
    """Returns the replays that are directly in a folder."""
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
    """Yields the results in order. It starts processes only if there are enough files."""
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
    """Makes a worker leave Ctrl-C to its parent, and end with it, however that is killed."""
    import gc
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # Or each collection would walk, and so copy, all that its parent holds.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=end_with_parent, daemon=True).start()


def run_paths(runs: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [os.fsdecode(run) for run in runs]


def load_one_game(path: str) -> Replay:
    if os.path.isdir(path):
        raise ReplayError(f"{path} is a folder: name one game in it, as in {run_files(path)[0]}")
    return load_replay(path)


def run_files(path: str) -> list[str]:
    files = replays_in(path) if os.path.isdir(path) else [path]
    if not files:
        raise ReplayError(f"{path} holds no replay: name one run's folder, or one game")
    return files


def load_run(path: str) -> dict[str, GameSummary]:
    """Returns each verified game of a run, by its file."""
    return dict(games_in(path, run_files(path)))


def games_in(path: str, files: list[str]) -> Iterator[tuple[str, GameSummary]]:
    check = RunCheck(path)
    for file, game in zip(files, map_files(summarise_file, files), strict=True):
        if isinstance(game, ReplayError):
            raise ReplayError(f"{file}: {game}")
        check.admit(file, game.seed, game.settings)
        yield file, game


class RunCheck:
    """Raises ReplayError unless games make one run, with one header and each seed once."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file_of_seed: dict[int, str] = {}
        self._settings: Settings | None = None

    def admit(self, file: str, seed: int, settings: Settings) -> None:
        if (first := self._file_of_seed.setdefault(seed, file)) != file:
            raise ReplayError(f"{file} repeats seed {seed} of {first}")
        self._settings = self._settings or settings
        if difference := settings.difference(self._settings):
            raise ReplayError(f"{self._path} mixes settings: in {file}, {difference}")


class Claims(NamedTuple):
    """What a replay says of itself, unchecked. It is for files that were verified before."""

    seed: int
    settings: Settings
    score: int
    digest: str
    decisions: int
    text: bytes

    @property
    def states(self) -> Iterator[object]:
        """The state at each question. They are parsed only as they are taken."""
        return (line.get("state") for line in self._played())

    @property
    def retried(self) -> int:
        return sum(bool(line.get("retries")) for line in self._played())

    def _played(self) -> Iterator[dict[str, Any]]:
        (lines := Lines(self.text)).next()
        return takewhile(lambda line: "outcome" in line, iter(lines.next, None))


def read_claims(data: bytes) -> Claims:
    lines = Lines(text := unpack(data))
    seed, settings = read_header(lines.next() or {})
    settings = settings._replace(player=settings.player.bounded())
    ending = lines.last()
    score, digest, decisions = map(ending.get, ("score", "digest", "decisions"))
    if not (isinstance(score, int) and isinstance(digest, str) and isinstance(decisions, int)):
        raise ReplayError("it has no end line")
    return Claims(seed, settings, score, digest, decisions, text)
