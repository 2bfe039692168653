"""Reads a repository's objects as data. Nothing is checked out, and no filter or hook runs."""

import os
import subprocess
from typing import NamedTuple

from pacbench.errors import PacbenchError, UsageError

_DEEPEN = "fetch all of it, with `fetch-depth: 0` on actions/checkout or `git fetch --unshallow`"


class TreeFile(NamedTuple):
    mode: str
    oid: str
    size: int


def _run(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-replace-objects", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise PacbenchError("the gate needs git, which is not on the PATH") from None


def _output(*arguments: str, stdin: bytes = b"") -> bytes:
    done = _run(*arguments, stdin=stdin)
    if done.returncode:
        raise PacbenchError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _is_shallow() -> bool:
    return _output("rev-parse", "--is-shallow-repository").strip() == b"true"


def _path(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def commit_of(revision: str) -> str:
    done = _run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if done.returncode == 0:
        return done.stdout.decode().strip()
    if _is_shallow():
        raise PacbenchError(f"the history is too shallow to hold {revision}: {_DEEPEN}")
    raise UsageError(f"{revision} is not a commit in {os.getcwd()}: check it, or fetch it first")


def branch_points(base: str, head: str) -> list[str]:
    """Usually one. Criss-cross merges have several, and a change could hide behind any."""
    points = _run("merge-base", "--all", base, head).stdout.decode().split()
    if points:
        return points
    if _is_shallow():
        raise PacbenchError(f"the history is too shallow to find the branch point: {_DEEPEN}")
    raise PacbenchError("the base and the head share no history: branch from the base")


def changed_paths(old: str, new: str) -> list[str]:
    flags = ["-r", "-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none"]
    listing = _from_the_top("diff-tree", *flags, old, new)
    return [_path(raw) for raw in listing.split(b"\0") if raw]


def _from_the_top(*arguments: str, stdin: bytes = b"") -> bytes:
    top = _output("rev-parse", "--show-cdup").decode().strip() or "."
    return _output("-C", top, *arguments, stdin=stdin)


def commits_changing(commit: str, path: str) -> list[str]:
    """On the commit's own branch, newest first."""
    return _from_the_top("rev-list", "--first-parent", commit, "--", path).decode().split()


def removed_paths(commit: str, folder: str) -> list[str]:
    """Every file that a commit on that branch removed from the folder."""
    commits = "".join(f"{each}\n" for each in commits_changing(commit, folder)).encode()
    flags = ["-r", "-z", "-m", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=D"]
    listing = _from_the_top("diff-tree", "--stdin", *flags, "--", folder, stdin=commits)
    return sorted({_path(raw) for raw in listing.split(b"\0") if raw})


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
    """The caller has checked their sizes."""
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
    """New files, and what is staged. A bare repository has none."""
    top = _run("rev-parse", "--show-toplevel")
    if top.returncode:
        return []
    git = ("-C", os.fsdecode(top.stdout.rstrip(b"\n")))
    listing = _run(*git, "ls-files", "-z", "--others", "--exclude-standard", "--", folder).stdout
    listing += _run(
        *git, "diff-index", "-z", "--cached", "--name-only", "HEAD", "--", folder
    ).stdout
    return [_path(raw) for raw in listing.split(b"\0") if raw]
