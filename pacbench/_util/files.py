"""Writes files so that a crash leaves either the whole of one or none of it."""

import errno
import io
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from pacbench.errors import PacbenchError, reason

PARTIAL_SUFFIX = ".pacbench-partial"


def hidden_beside(path: Path, suffix: str) -> Path:
    start = os.fsencode(path.name)[:200].decode(errors="ignore")  # A name may have 255 bytes.
    return path.with_name(f".{start}{suffix}")


def is_device(path: Path) -> bool:
    """Whether it is something like a pipe or /dev/null, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def require_replaceable(path: Path) -> None:
    """Refuses a read-only file. The system would let a rename, or root, replace it."""
    if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PacbenchError(f"cannot write {path}: it is read-only")


def write_file(path: Path, data: bytes | IO[bytes], *, overwrite: bool = True) -> None:
    """Writes a file, which takes its name only once all of it is safely on the disk."""
    target = Path(os.path.realpath(path))
    partial = hidden_beside(target, f".{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    try:
        if overwrite and is_device(path):
            with path.open("wb") as device:
                shutil.copyfileobj(source, device)
            return
        if overwrite:
            require_replaceable(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            shutil.copyfileobj(source, file)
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
    with suppress(OSError):  # Windows and some network file systems cannot.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
