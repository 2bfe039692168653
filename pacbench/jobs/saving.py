"""Saves a file under a name that the user chose, without destroying what is already there."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from pacbench._util.files import is_device, require_replaceable, write_file
from pacbench._util.locks import locked
from pacbench._util.options import option
from pacbench.errors import ReplayError, UsageError
from pacbench.game.replay.batch import is_replay_name
from pacbench.game.replay.container import MAX_FILE_BYTES, read_file, unpack
from pacbench.game.replay.lines import Lines


def require_free_name(path: Path, *, force: bool) -> None:
    """Raises UsageError if saving there would lose a file. Even `force` spares recorded answers."""
    if not path.is_file() or not path.stat().st_size:
        return
    if _holds_recorded_answers(path):
        raise UsageError(
            f"{path} holds recorded answers, which are never replaced: choose another name"
        )
    if not force:
        raise UsageError(
            f"{path} exists already: choose another name, or add {option('force')} to replace it"
        )
    require_replaceable(path)


def save_as(path: Path, data: bytes | IO[bytes], *, force: bool) -> None:
    with nullcontext() if is_device(path) else locked(path):
        require_free_name(path, force=force)
        write_file(path, data)


@contextmanager
def export_stream(out: Path, runs: Iterable[str], *, force: bool) -> Iterator[IO[bytes]]:
    """Opens the file for rows from these runs, which appears only once it is whole, or stdout."""
    if out.suffix == ".zst":
        raise UsageError(f"{out} is named like a replay: write the rows to a .jsonl file")
    if is_replay_name(out.name) and out.resolve().parent in (Path(run).resolve() for run in runs):
        raise UsageError(f"{out} would be taken for a game of that run: write it elsewhere")
    if str(out) == "-":
        yield sys.stdout.buffer
    elif is_device(out):
        with out.open("wb") as device:
            yield device
    else:
        require_free_name(out, force=force)
        # The rows gather in a file with no name, so a kill leaves nothing behind.
        folder = next(each for each in out.absolute().parents if each.is_dir())
        with tempfile.TemporaryFile(dir=folder) as rows:
            yield rows
            rows.seek(0)
            save_as(out, rows, force=force)


def _holds_recorded_answers(path: Path) -> bool:
    """Whether it is a replay, a journal or a quiz file, even a damaged one."""
    if path.resolve().suffix.lower() == ".zst":
        return True
    try:
        header = Lines(unpack(read_file(str(path))[:MAX_FILE_BYTES])).next() or {}
    except ReplayError:
        return False
    return "pacbench" in header or "pacbench_quiz" in header
