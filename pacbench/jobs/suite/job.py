"""`suite`: run every cell of a study, and write its report.

Cells run together where that is safe, and each alone where time is scored.
"""

import asyncio
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pacbench._util import options
from pacbench._util.files import write_file
from pacbench._util.locks import locked
from pacbench._util.options import option
from pacbench._util.portal import blocking, in_callers_thread
from pacbench._util.progress import Notifier, Status
from pacbench._util.publishing import require_own
from pacbench._util.text import listing, money, shorten
from pacbench.errors import UsageError
from pacbench.jobs.asking.answer_log import set_aside
from pacbench.jobs.reporting.job import LEDGER, REPORT_FILES, write_report
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.sources import NAMES_FILE, listed_by_a_suite, names_file
from pacbench.jobs.suite.cells import Cell, Part, parts_of
from pacbench.jobs.suite.forecasts import SuiteForecast, forecast_suite
from pacbench.jobs.suite.index import Index, follow_renames, keep_wording
from pacbench.jobs.suite.reading import Plan, read_suite
from pacbench.jobs.suite.rows import Row
from pacbench.jobs.suite.summary import Suite
from pacbench.players.player import Player

Adopt = Callable[[Player], Player]  # Gives a cell's player a model cache, or moves it to a cluster.


async def suite_async(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    ray: str | None = None,
    reuse: bool = False,
    dry_run: bool = False,
    verbose: bool = False,
) -> Suite | SuiteForecast:
    """Run the study that a TOML file describes, and keep its runs and its report in `out`.

    The same call resumes it, and does only what is new. A cell that fails does not stop the others
    and raises nothing: see the result's `failures`. `ray` is the address of a Ray cluster, which
    then plays the bots and the `hf/` models. `reuse` is as for `record`. With `dry_run`, it pays
    only for the warm-ups, writes nothing, and returns a forecast.

    Raises UsageError for any mistake in the file, before anything is bought. Raises PacbenchError
    if `out` cannot be written, or the cluster cannot be used.
    """
    with options.named_as_in_a_suite():
        plan, notifier = read_suite(Path(file), reuse=reuse), Notifier(verbose)
        if dry_run:
            return await forecast_suite(plan, None if out is None else Path(out))
        if out is None:
            raise UsageError(f"a suite needs a folder: give {option('out')}")
        return await _run(plan, Path(out), ray, notifier)


suite = blocking(suite_async)


async def _run(plan: Plan, folder: Path, ray: str | None, notifier: Notifier) -> Suite:
    def notes() -> list[str]:
        spent, has_agents = plan.budget.spent_usd, any(c.player.info.agent for c in plan.cells)
        lost = ", apart from those of an agent's unfinished games" * has_agents
        kept = f"All answers so far are kept in {folder}{lost}."
        kept += f" Run the same {options.job()} to resume."
        return [kept] if spent is None else [kept, f"Spent       {money(spent)}"]

    with locked(folder, is_folder=True):
        _make_way_for_report(folder, plan, notifier)
        with ExitStack() as cluster, notifier.if_stopped(notes):
            if ray is not None:  # Connecting may hang, so it runs where Ctrl-C can interrupt it.
                await in_callers_thread(lambda: cluster.enter_context(_connected(ray)))
            await Runner(plan.cells, folder, notifier).run(on_ray=ray is not None)
        results = [part.result(folder) for part in parts_of(plan.cells)]
        _warn_of_dropped_rows(results, folder, notifier)
        write_file(folder / NAMES_FILE, names_file(each.source for each in results if each.values))
        return Suite(plan, write_report(results, folder, notifier), notifier.warnings)


def _warn_of_dropped_rows(results: list[RunResult], folder: Path, notifier: Notifier) -> None:
    """A trainer deletes old checkpoints, and their rows would go with no change to the file."""
    paths = {each.source.path for each in results}
    earlier = listed_by_a_suite(str(folder))
    if gone := [Path(each.path).name for each in earlier if each.path not in paths]:
        notifier.warn(
            f"the report no longer has {shorten(listing(gone), 400)}. Those answers "
            f"are still in {folder}, and `pacbench report` takes them if you name them."
        )


def _make_way_for_report(folder: Path, plan: Plan, notifier: Notifier) -> None:
    """Raises PacbenchError if the report would replace a file that someone else wrote or edited."""
    found = [folder / name for name in REPORT_FILES if (folder / name).is_file()]
    has_cells = any((folder / cell.id).is_dir() for cell in plan.cells)
    # Release 0.2.0 kept no ledger, so nothing shows whether its report has been edited.
    if found and has_cells and not (folder / LEDGER).exists():
        notifier.say(f"The earlier report has moved to {set_aside(found)}.")
    require_own(REPORT_FILES, folder, LEDGER)


def _connected(address: str) -> AbstractContextManager[None]:
    if find_spec("ray") is None:
        raise UsageError(f'{option("ray")} needs Ray: in a clone, run `pip install ".[ray]"`')
    from pacbench.jobs.suite.cluster import connected

    return connected(options.text("ray", address))


class Runner:
    """Runs every cell of a suite. The caller holds the folder's lock."""

    def __init__(self, cells: list[Cell], folder: Path, notifier: Notifier) -> None:
        self._index, self.notifier = Index(folder), notifier
        keep_wording(self._index, cells)
        self._parts = parts_of(cells)
        self._done = 0
        self.statuses: dict[str, Callable[[], Status]] = {}  # Of the jobs under way, by label.

    async def run(self, on_ray: bool) -> None:
        """Runs bots and `hf/` models first, as they would hold up the endpoints' clocks."""
        parts = self._parts = await follow_renames(self._index, self._parts, self.notifier)
        self._rows = {
            row[0].cell.row: Row(row, self._index, lambda label: _CellNotifier(label, self))
            for row in _grouped(parts, lambda part: part.cell.row)
        }
        bots = [part for part in parts if part.cell.is_bot]
        models = [part for part in parts if part.cell.runs_here and not part.cell.is_bot]
        served = [part for part in parts if not part.cell.runs_here]
        with self.notifier.progress(len(parts), self._status) as self.show_progress:
            for group in _grouped(bots, lambda part: part.is_quiz):
                await self._run_in_process(group, on_ray and not group[0].is_quiz)
            for group in _grouped(models, lambda part: (part.source_tag, part.cell.device)):
                await self._run_in_process(group, on_ray)
            await self._run_lanes(served, lambda part: part.cell.player.server, lambda own: own)

    async def _run_in_process(self, parts: list[Part], on_ray: bool) -> None:
        """Runs bots, or one model, which stays loaded for all these parts."""
        if on_ray:
            from pacbench.jobs.suite.cluster import Hosting

            with closing(Hosting(parts[0].cell.device)) as hosting:
                await self._run_lanes(parts, lambda part: part, hosting.adopt)
        else:
            cache: dict[object, Any] = {}
            await self._run_lanes(parts, lambda _: None, lambda player: player.with_cache(cache))

    async def _run_lanes(
        self, parts: list[Part], lane_of: Callable[[Part], Hashable], adopt: Adopt
    ) -> None:
        """Runs the lanes at once, each in order, and then each timed part with nothing else."""
        lanes = _grouped([part for part in parts if not part.is_timed], lane_of)
        if len(lanes) > 1:
            async with asyncio.TaskGroup() as group:
                for lane in lanes:
                    group.create_task(self._run_in_turn(lane, adopt))
        elif lanes:
            await self._run_in_turn(lanes[0], adopt)
        await self._run_in_turn([part for part in parts if part.is_timed], adopt)

    async def _run_in_turn(self, parts: list[Part], adopt: Adopt) -> None:
        for part in parts:
            await self._rows[part.cell.row].run(part, adopt(part.cell.player))
            self._done += 1
            self.show_progress(False)

    def _status(self) -> Status:
        under_way = [f"{label}: {status().text}" for label, status in list(self.statuses.items())]
        done = f"{self._done}/{len(self._parts)} done"
        return Status(self._done, "; ".join([done, *under_way[:4]]))


class _CellNotifier(Notifier):
    """Passes a job's progress and remarks on to the suite, apart from its routine notes."""

    def __init__(self, label: str, runner: Runner) -> None:
        super().__init__(is_verbose=False)
        self._label, self._runner, self._suite = label, runner, runner.notifier

    def announce(self, text: str) -> None:
        self._suite.announce(f"{self._label}: {text}")

    def alert(self, text: str) -> None:
        self._suite.alert(f"{self._label}: {text}")

    def warn(self, text: str) -> None:
        if (warning := f"{self._label}: {text}") not in self._suite.warnings:
            self._suite.warn(warning)

    @contextmanager
    def progress(
        self, total: int, status: Callable[[], Status]
    ) -> Iterator[Callable[[bool], None]]:
        self._runner.statuses[self._label] = status
        try:
            yield lambda is_milestone: self._runner.show_progress(False)
        finally:
            del self._runner.statuses[self._label]


def _grouped(parts: list[Part], key: Callable[[Part], Hashable]) -> list[list[Part]]:
    groups: dict[Hashable, list[Part]] = {}
    for part in parts:
        groups.setdefault(key(part), []).append(part)
    return list(groups.values())
