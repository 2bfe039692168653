"""Progress on stderr: a live bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pacbench.cli.console import remark
from pacbench.recording.run import Run
from pacbench.text import count, minutes

_SECONDS_TO_FIRST_LINE = 2
_SECONDS_BETWEEN_LINES = 15


class Status(NamedTuple):
    done: int
    text: str


@contextmanager
def showing(total: int, status: Callable[[], Status]) -> Iterator[Callable[[bool], None]]:
    """Yields a function to call at every step, with True if that is worth its own line."""
    if not total or not sys.stderr.isatty():
        yield _reporter_in_lines(status)
        return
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


def _reporter_in_lines(status: Callable[[], Status]) -> Callable[[bool], None]:
    due = time.monotonic() + _SECONDS_TO_FIRST_LINE

    def report(is_milestone: bool) -> None:
        nonlocal due
        if is_milestone or time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            remark(status().text)

    return report


@contextmanager
def showing_progress(run: Run) -> Iterator[None]:
    started, tenth = time.monotonic(), max(1, len(run.to_play) // 10)
    total = run.reused + len(run.to_play)
    milestone = run.reused + tenth

    def status() -> Status:
        endings = [game.ending for game in list(run.games.values())]
        parts = [f"{len(endings)}/{total} games"]
        if endings:
            parts.append(f"mean {sum(ending.score for ending in endings) / len(endings):,.0f}")
            parts.append(f"backups {sum(ending.backups for ending in endings):,}")
        parts.append(count(run.answers, "answer"))
        if played := len(endings) - run.reused:
            left = (time.monotonic() - started) / played * (len(run.to_play) - played)
            parts.append(f"{minutes(left)} left")
        return Status(len(endings), ", ".join(parts))

    def on_progress() -> None:
        nonlocal milestone
        is_milestone = len(run.games) >= milestone
        milestone += tenth if is_milestone else 0
        report(is_milestone)

    with showing(total if run.to_play else 0, status) as report:
        run.on_progress = on_progress
        yield
