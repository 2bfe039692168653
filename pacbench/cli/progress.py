"""Progress on stderr: a live bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pacbench.cli.console import remark
from pacbench.recording.run import Run
from pacbench.text import minutes

_SECONDS_BETWEEN_LINES = 15


def _status(run: Run, started: float) -> str:
    endings = [game.ending for game in run.games.values()]
    parts = [f"{len(endings)}/{run.reused + len(run.to_play)} games"]
    if endings:
        parts.append(f"mean {sum(ending.score for ending in endings) / len(endings):,.0f}")
        parts.append(f"backups {sum(ending.backups for ending in endings):,}")
    if played := len(endings) - run.reused:
        left = (time.monotonic() - started) / played * (len(run.to_play) - played)
        parts.append(f"{minutes(left)} left")
    return ", ".join(parts)


@contextmanager
def showing_progress(run: Run) -> Iterator[None]:
    started = time.monotonic()
    if not run.to_play or not sys.stderr.isatty():
        _report_in_lines(run, started)
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), BarColumn(24), TextColumn("{task.description}")
    # Drawing holds the interpreter, which a timed request would be charged for: do it seldom.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=2
    ) as bar:
        task = bar.add_task(
            _status(run, started), total=run.reused + len(run.to_play), completed=run.reused
        )
        run.on_progress = lambda: bar.update(task, advance=1, description=_status(run, started))
        yield


def _report_in_lines(run: Run, started: float) -> None:
    tenth = max(1, len(run.to_play) // 10)
    last_line = started

    def report() -> None:
        nonlocal last_line
        is_due = time.monotonic() - last_line > _SECONDS_BETWEEN_LINES
        if is_due or (len(run.games) - run.reused) % tenth == 0:
            last_line = time.monotonic()
            remark(_status(run, started))

    run.on_progress = report
