"""Reads a repository's objects as data. Nothing is checked out, and no filter or hook runs."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from pacbench.errors import PacbenchError, UsageError

_DEEPEN = "fetch all of it, with `fetch-depth: 0` on actions/checkout or `git fetch --unshallow`"
_folder = ContextVar("folder", default=".")


class TreeFile(NamedTuple):
    mode: str
    oid: str
    size: int


@contextmanager
def inside(folder: Path) -> Iterator[None]:
    """Runs git in that folder, in place of the working directory."""
    token = _folder.set(str(folder))
    try:
        yield
    finally:
        _folder.reset(token)


def _run(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    flags = ["-C", _folder.get(), "--no-replace-objects", "--literal-pathspecs"]
    try:
        return subprocess.run(["git", *flags, *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise PacbenchError("the gate needs git, which is not on the PATH") from None


def _output(*arguments: str, stdin: bytes = b"") -> bytes:
    done = _run(*arguments, stdin=stdin)
    if done.returncode:
        raise PacbenchError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _from_the_top(*arguments: str, stdin: bytes = b"") -> bytes:
    top = _output("rev-parse", "--show-cdup").decode().strip() or "."
    return _output("-C", top, *arguments, stdin=stdin)


def _path(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _paths(listing: bytes) -> list[str]:
    return [_path(raw) for raw in listing.split(b"\0") if raw]


def is_shallow() -> bool:
    return _output("rev-parse", "--is-shallow-repository").strip() == b"true"


def place_in_the_repository() -> str:
    return _path(_output("rev-parse", "--show-prefix")).rstrip("\n").rstrip("/")


def commit_of(revision: str) -> str:
    done = _run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if done.returncode == 0:
        return done.stdout.decode().strip()
    if is_shallow():
        raise PacbenchError(f"the history is too shallow to hold {revision}: {_DEEPEN}")
    raise UsageError(f"{revision} is not a commit in {os.getcwd()}: check it, or fetch it first")


def branch_points(base: str, head: str) -> list[str]:
    """Returns every merge base: criss-cross merges have several, and any could hide a change."""
    points = _run("merge-base", "--all", base, head).stdout.decode().split()
    if points:
        return points
    if is_shallow():
        raise PacbenchError(f"the history is too shallow to find the branch point: {_DEEPEN}")
    raise PacbenchError("the base and the head share no history: branch from the base")


def changed_paths(old: str, new: str) -> list[str]:
    flags = ["-r", "-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none"]
    return _paths(_from_the_top("diff-tree", *flags, old, new))


def commits_changing(commit: str, path: str) -> list[str]:
    """Returns the commits of that commit's own branch that changed the path, newest first."""
    return _from_the_top("rev-list", "--first-parent", commit, "--", path or ".").decode().split()


def files_under(commit: str, folder: str) -> dict[str, TreeFile]:
    files = {}
    listing = _output("ls-tree", "-r", "-z", "--long", "--full-tree", commit, "--", folder)
    for line in filter(None, listing.split(b"\0")):
        facts, _, raw_path = line.partition(b"\t")
        mode, _, oid, size = facts.decode().split()
        if _path(raw_path) in files:
            raise PacbenchError(f"the commit lists {_path(raw_path)} twice: make it again")
        files[_path(raw_path)] = TreeFile(mode, oid, int(size) if size.isdigit() else 0)
    return files


def read_blobs(files: list[TreeFile]) -> list[bytes]:
    """Returns the contents of files whose sizes the caller has checked."""
    stream = _output("cat-file", "--batch", stdin="".join(f"{f.oid}\n" for f in files).encode())
    blobs, position = [], 0
    for file in files:
        start = stream.index(b"\n", position) + 1
        if stream[position:start].split() != [file.oid.encode(), b"blob", b"%d" % file.size]:
            raise PacbenchError(f"the repository lacks the object {file.oid}: {_DEEPEN}")
        blobs.append(stream[start : start + file.size])
        position = start + file.size + 1
    return blobs


def uncommitted_paths(folder: str) -> list[str]:
    """Returns the folder's new and staged files. A bare repository has none."""
    top = _run("rev-parse", "--show-toplevel")
    if top.returncode:
        return []
    new = ["ls-files", "-z", "--others", "--exclude-standard", "--", folder]
    staged = ["diff-index", "-z", "--cached", "--name-only", "HEAD", "--", folder]
    place = os.fsdecode(top.stdout.rstrip(b"\n"))
    return _paths(b"".join(_run("-C", place, *command).stdout for command in (new, staged)))
