"""Where every job keeps its answers as they come, so that a stop loses none of them.

A log is JSON Lines: a header, and then a line for each answer. A game's journal, a quiz file and
an audit's log differ only in the fields that say which question a line answers.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from pacbench._util.files import write_file
from pacbench._util.text import as_utf8
from pacbench.errors import PacbenchError, ReplayError, reason
from pacbench.game.referee import ANSWER, TIMEOUT, Reply
from pacbench.game.replay.lines import Lines

_MAX_BYTES = 256 << 20  # Enough for the longest thoughts on every position of a quiz.

Line = dict[str, Any]


def is_failure(reply: Reply) -> bool:
    """Tells whether a reply is unusable. A late one, a timeout with no detail, is only slow."""
    return reply.outcome != ANSWER and not (reply.outcome == TIMEOUT and reply.detail is None)


def may_be_an_outage(reply: Reply) -> bool:
    """Tells whether a reply is a failure in which the model wrote nothing."""
    return is_failure(reply) and not (reply.said or reply.thought or reply.tokens_out)


class AnswerLog:
    """Writes a log, which starts with the `stored` lines of an earlier job."""

    def __init__(self, path: Path, header: Line, stored: Iterable[Line] = ()) -> None:
        self.path = path
        self._lines = [_encoded(line) for line in (header, *stored)]
        self._before_last_failures = len(self._lines)
        self._written = 0
        self._may_be_torn = False  # By a write that failed.
        self._file: BinaryIO | None = None
        if len(self._lines) > 1:  # A new line must not follow one that a kill has torn.
            self.write_whole()

    @property
    def kept(self) -> int:
        """The number of answers that are on the disk."""
        return max(0, self._written - 1)

    def add(self, line: Line, reply: Reply) -> None:
        """Writes a line. A possible outage is held back until a later reply rules that out."""
        self._lines.append(_encoded(line))
        if not may_be_an_outage(reply):
            try:
                self.write_whole() if self._may_be_torn else self._append()
            except PacbenchError:
                self._lines.pop()
                self._may_be_torn = True
                raise
        if not is_failure(reply):
            self._before_last_failures = len(self._lines)

    def _append(self) -> None:
        try:
            self._file = self._file or self.path.open("ab" if self._written else "wb")
            self._file.write(b"".join(self._lines[self._written :]))
            self._file.flush()
        except OSError as error:
            raise PacbenchError(f"cannot write {self.path}: {reason(error)}") from None
        self._written = len(self._lines)

    def write_whole(self) -> None:
        self._close_file()
        write_file(self.path, b"".join(self._lines))
        self._written, self._may_be_torn = len(self._lines), False

    def replace_answers(self, lines: Iterable[Line]) -> None:
        self._lines[1:] = map(_encoded, lines)
        self._before_last_failures = len(self._lines)
        self.write_whole()

    def forget_last_failures(self) -> None:
        """Removes the failures at the end, once the player is known to have broken."""
        if self._written > self._before_last_failures:
            del self._lines[self._before_last_failures :]
            self.write_whole()

    def close(self) -> None:
        self._close_file()
        if self.kept and not self.path.exists():  # Somebody deleted it while the job ran.
            del self._lines[self._written :]
            self.write_whole()

    def discard(self) -> None:
        """Deletes the log, once a finished result holds its answers."""
        self._close_file()
        self._lines, self._written = [], 0
        self.path.unlink(missing_ok=True)

    def _close_file(self) -> None:
        if self._file:
            with suppress(OSError):  # A full disk, which `add` has reported.
                self._file.close()
        self._file = None


def _encoded(line: Line) -> bytes:
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def read_log(path: Path) -> Lines:
    """Returns a log's lines, without a last one that a kill has torn."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ReplayError(f"cannot read it: {reason(error)}") from None
    if len(data) > _MAX_BYTES:
        raise ReplayError("it is larger than any that pacbench writes")
    whole, _, last = (text := as_utf8(data)).rpartition(b"\n")
    with suppress(orjson.JSONDecodeError):
        return Lines(text if isinstance(orjson.loads(last), dict) else whole)
    return Lines(whole)


def set_aside(paths: list[Path]) -> Path:
    """Moves files to a new hidden folder beside them, and returns that."""
    folders = (paths[0].with_name(f".set-aside-{number}") for number in count(1))
    folder = next(each for each in folders if not each.exists())
    try:
        folder.mkdir(exist_ok=True)
        for path in paths:
            path.rename(folder / path.name)
    except OSError as error:
        raise PacbenchError(f"cannot write {folder}: {reason(error)}") from None
    return folder
