"""Writes a site into a folder that may hold other things, and leaves those alone."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import orjson

from pacbench._util.files import PARTIAL_SUFFIX, require_replaceable, write_file
from pacbench.errors import PacbenchError, reason

LEDGER = ".pacbench-site.json"  # The hashes of what we wrote at each path.


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_ledger(out: Path) -> dict[str, list[str]]:
    try:
        ledger = orjson.loads((out / LEDGER).read_bytes())
    except (OSError, orjson.JSONDecodeError):
        return {}
    if not isinstance(ledger, dict):
        return {}
    return {name: hashes for name, hashes in ledger.items() if isinstance(hashes, list)}


def _has_hash(path: Path, hashes: list[str]) -> bool:
    return path.is_file() and _hash(path.read_bytes()) in hashes


def _stays_inside(out: Path, name: str) -> bool:
    """False for a path that climbs out, or passes through a symlink."""
    path = out / name
    return "\0" not in name and path.is_relative_to(out) and Path(os.path.realpath(path)) == path


def publish(files: dict[str, bytes], folder: Path) -> None:
    """The caller holds the folder's lock."""
    out = Path(os.path.realpath(folder))
    old = _read_ledger(out)
    new = {name: [_hash(data)] for name, data in files.items()}
    either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    try:
        for name in files:
            is_free = not os.path.lexists(out / name) or _has_hash(out / name, either[name])
            if not is_free or not _stays_inside(out, name):
                raise PacbenchError(
                    f"{folder / name} is in the way, and pacbench did not write it: "
                    "move it, or choose another folder"
                )
        for name in either:
            require_replaceable(folder / name)
        # Both lists go first, so that a build that is cut short still knows its own files.
        write_file(out / LEDGER, orjson.dumps(either))
        for name, data in files.items():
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
    write_file(out / LEDGER, orjson.dumps(new))
