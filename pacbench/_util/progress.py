"""What a job tells its user as it goes: remarks, and how far it has come."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from pacbench._util.console import remark
from pacbench._util.text import printable

_SECONDS_TO_FIRST_LINE = 2
_SECONDS_BETWEEN_LINES = 15


class Status(NamedTuple):
    done: int
    text: str


class Notifier:
    """Shows a job's notes and warnings, and keeps them for its result.

    A verbose one writes to stderr. A quiet one logs them, and shows no progress.
    """

    def __init__(self, is_verbose: bool) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._is_verbose = is_verbose

    def say(self, text: str) -> None:
        self.notes.append(text)
        self._show(logging.INFO, text)

    def announce(self, text: str) -> None:
        """Makes a note that a suite also passes on, unlike a cell's other notes."""
        self.say(text)

    def alert(self, text: str) -> None:
        """Makes a note that even a quiet job's user must see at once."""
        self.notes.append(text)
        self._show(logging.WARNING, text)

    def warn(self, text: str) -> None:
        """Warns of something that changes what the result means."""
        self.warnings.append(text)
        self._show(logging.WARNING, f"Warning: {text}")

    def _show(self, level: int, line: str) -> None:
        if self._is_verbose:
            remark(line)
        else:
            logging.getLogger("pacbench").log(level, "%s", printable(line))

    def progress(
        self, total: int, status: Callable[[], Status]
    ) -> AbstractContextManager[Callable[[bool], None]]:
        """Shows a live bar on a terminal, and plain lines elsewhere.

        Yields a function to call at every step, with True if that step is worth its own line.
        """
        if not self._is_verbose:
            return nullcontext(lambda is_milestone: None)
        return _live_bar(total, status) if total and sys.stderr.isatty() else _in_lines(status)

    @contextmanager
    def counting(self, total: int, what: str) -> Iterator[Callable[[], None]]:
        """Yields a function to call as each item is done. A count, once shown, ends at `total`."""
        done, was_shown = 0, False

        def status() -> Status:
            nonlocal was_shown
            was_shown = True
            return Status(done, f"{done:,}/{total:,} {what}")

        def step() -> None:
            nonlocal done
            done += 1
            report(was_shown and done == total)

        with self.progress(total, status) as report:
            yield step

    @contextmanager
    def if_stopped(self, notes: Callable[[], list[str]]) -> Iterator[None]:
        """Passes these notes on to the user if anything stops the work inside."""
        try:
            yield
        except BaseException as error:
            for note in notes():
                if isinstance(error, Exception):
                    error.add_note(note)
                else:
                    self.say(note)
            raise


@contextmanager
def _live_bar(total: int, status: Callable[[], Status]) -> Iterator[Callable[[bool], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def line() -> Table:
        done, text = status()
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(total, done, width=24), Text(text))
        return grid

    # Drawing holds the interpreter, which a timed request would be charged for: do it seldom.
    with Live(
        get_renderable=line, console=Console(stderr=True), transient=True, refresh_per_second=2
    ):
        yield lambda is_milestone: None


def _in_lines(status: Callable[[], Status]) -> AbstractContextManager[Callable[[bool], None]]:
    due = time.monotonic() + _SECONDS_TO_FIRST_LINE

    def report(is_milestone: bool) -> None:
        nonlocal due
        if is_milestone or time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            remark(status().text)

    return nullcontext(report)
