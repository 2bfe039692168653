"""The one lock that every command takes on its output."""

import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pacbench._util.files import PARTIAL_SUFFIX, hidden_beside
from pacbench.errors import PacbenchError, reason

_LOCK_NAME = "pacbench-lock"
_WITHOUT_LOCKS = "PACBENCH_NO_LOCKS"
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, 524)  # Some NFS mounts, and Cray's DVS.


@contextmanager
def locked(output: Path, *, is_folder: bool = False, wait_seconds: float = 0.2) -> Iterator[None]:
    """Keeps other jobs out, and clears away what a killed one left half written.

    The lock lies in the folder, or beside the file, as that is the one place that every writer
    shares. An output that cannot be written fails now, and not once a request has been paid for.
    """
    target = Path(os.path.realpath(output))
    folder = target if is_folder else target.parent
    prefix = "." if is_folder else hidden_beside(target, ".").name
    with ExitStack() as stack:
        try:
            if folder.is_file():
                raise NotADirectoryError(f"{folder.name} is a file")
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, folder)
            lock = folder / f"{prefix}{_LOCK_NAME}"
            if os.environ.get(_WITHOUT_LOCKS) != "1":
                stack.enter_context(FileLock(lock, timeout=wait_seconds, thread_local=False))
            stack.callback(_remove, lock)
            for leftover in folder.glob(f"{glob.escape(prefix)}*{PARTIAL_SUFFIX}"):
                _remove(leftover)
            with tempfile.TemporaryFile(suffix=PARTIAL_SUFFIX, dir=folder, buffering=0) as probe:
                probe.write(bytes(4096))
        except Timeout:
            raise PacbenchError(
                f"another pacbench is writing to {output}: wait for it to finish, or stop it"
            ) from None
        except OSError as error:
            if error.errno in _NO_LOCKS:
                raise PacbenchError(
                    f"the file system of {output} has no file locks. If no other pacbench is "
                    f"writing there, set {_WITHOUT_LOCKS}=1 to go on without one"
                ) from None
            raise PacbenchError(f"cannot write to {output}: {reason(error)}") from None
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
