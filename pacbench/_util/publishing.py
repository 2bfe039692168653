"""Writes a set of files into a folder that may hold other things, and leaves those alone.

A ledger in the folder has the hash of what was written at each path.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import orjson

from pacbench._util.files import PARTIAL_SUFFIX, require_replaceable, write_file
from pacbench.errors import PacbenchError, reason


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_ledger(path: Path) -> dict[str, list[str]]:
    try:
        ledger = orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError):
        return {}
    if not isinstance(ledger, dict):
        return {}
    return {name: hashes for name, hashes in ledger.items() if isinstance(hashes, list)}


def _has_hash(path: Path, hashes: list[str]) -> bool:
    return path.is_file() and _hash(path.read_bytes()) in hashes


def _stays_inside(out: Path, name: str) -> bool:
    """Whether a path neither climbs out of the folder nor passes through a symlink."""
    path = out / name
    return "\0" not in name and path.is_relative_to(out) and Path(os.path.realpath(path)) == path


def require_own(names: Iterable[str], folder: Path, ledger: str) -> None:
    """Raises PacbenchError if writing these files would replace one that we did not write."""
    _require_own(names, folder, _read_ledger(folder / ledger))


def _require_own(names: Iterable[str], folder: Path, hashes: dict[str, list[str]]) -> None:
    out = Path(os.path.realpath(folder))
    for name in names:
        is_free = not os.path.lexists(out / name) or _has_hash(out / name, hashes.get(name, []))
        if not is_free or not _stays_inside(out, name):
            raise PacbenchError(
                f"{folder / name} is in the way, and pacbench did not write it as it is now: "
                "move it, or choose another folder"
            )
    for name in hashes:
        require_replaceable(folder / name)


def publish(files: dict[str, bytes], folder: Path, ledger: str) -> None:
    """Writes the files, and removes earlier ones of ours. The caller holds the folder's lock."""
    out = Path(os.path.realpath(folder))
    old = _read_ledger(out / ledger)
    new = {name: [_hash(data)] for name, data in files.items()}
    either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    try:
        _require_own(files, folder, either)
        # Both lists go first, so that a build that is cut short still knows its own files.
        write_file(out / ledger, orjson.dumps(either))
        for name, data in files.items():
            if _has_hash(out / name, new[name]):
                continue
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            partial = out / PARTIAL_SUFFIX
            partial.write_bytes(data)
            partial.replace(out / name)
        for name in old.keys() - new.keys():
            if _stays_inside(out, name) and _has_hash(out / name, old[name]):
                (out / name).unlink()
                with suppress(OSError):
                    (out / name).parent.rmdir()
    except OSError as error:
        raise PacbenchError(f"cannot write to {folder}: {reason(error)}") from None
    write_file(out / ledger, orjson.dumps(new))
