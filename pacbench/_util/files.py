"""Writing files so that a crash leaves the whole of one or none of it."""

import errno
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pacbench.errors import PacbenchError, reason

PARTIAL_SUFFIX = ".pacbench-partial"


@contextmanager
def writing(path: Path, *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """The file takes its name, durably, only once all of it is written."""
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:48]}.{os.getpid()}{PARTIAL_SUFFIX}"
    try:
        if overwrite and path.exists() and not path.is_file():
            with path.open("wb") as device:  # A pipe or /dev/null must not be replaced.
                yield device
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            _sync(file.fileno())
        if overwrite:
            partial.replace(target)
        else:
            _link_new(partial, target)
        _sync_folder(target.parent)
    except OSError as error:
        raise PacbenchError(f"cannot write {path}: {reason(error)}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, data: bytes, *, overwrite: bool = True) -> None:
    with writing(path, overwrite=overwrite) as file:
        file.write(data)


def require_writable(folder: Path, output: Path) -> None:
    """Fails now, and not after the first request has been paid for."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(suffix=PARTIAL_SUFFIX, dir=nearest) as probe:
            probe.write(bytes(4096))
            probe.flush()
    except OSError as error:
        raise PacbenchError(f"cannot write to {output}: {reason(error)}") from None


def _link_new(source: Path, path: Path) -> None:
    try:
        os.link(source, path)
    except OSError:  # The name is taken, or the file system has no hard links.
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "it exists already") from None
        source.rename(path)


def _sync(handle: int) -> None:
    try:
        os.fsync(handle)
    except OSError as error:  # Some mounts cannot sync. Any other error means that data is lost.
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP):
            raise


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Some network file systems cannot.
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other recorders out. The lock's file lies elsewhere, so that nobody commits it."""
    from filelock import FileLock, Timeout  # The gate runs without it.

    tag = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    lock = FileLock(
        Path(tempfile.gettempdir(), f"pacbench-{tag}.lock"), 0, 0o666, thread_local=False
    )
    try:
        held = lock.acquire()
    except Timeout:
        raise PacbenchError(
            f"another pacbench is recording into {folder}: wait for it, or choose another folder"
        ) from None
    with held:
        yield
