"""`suite`: run every cell of a study, and write its report."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacbench._util import options
from pacbench._util.blocking import blocking
from pacbench._util.locks import locked
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.publishing import publish, require_own
from pacbench._util.report import Report
from pacbench._util.text import money
from pacbench.errors import UsageError
from pacbench.jobs.asking.answer_log import set_aside
from pacbench.jobs.suite.forecasts import SuiteForecast, forecast_suite
from pacbench.jobs.suite.grid import Grid, Square, cell_fields
from pacbench.jobs.suite.reading import Plan, read_suite
from pacbench.jobs.suite.running import Runner
from pacbench.jobs.suite.tables import TABLES, as_markdown, lines_in

if TYPE_CHECKING:
    from pacbench.jobs.suite.cluster import Cluster

_LEDGER = ".pacbench-report.json"
_FIGURES = [f"{name}.{kind}" for name in ("scores", "cost", "skills") for kind in ("pdf", "png")]


class Suite(Report):
    """What `suite` returns. `runs` has the folder of each finished cell, by the cell's id.

    `failures` has the reason for each cell that failed, and `files` the report and the figures.
    `warnings` and `spent_usd` are as for a `Recording`.
    """

    def __init__(
        self, path: Path, grid: Grid, files: list[str], warnings: list[str], spent_usd: float | None
    ) -> None:
        self.path, self.warnings, self.spent_usd = path, warnings, spent_usd
        self.runs = {cell.id: path / cell.id for cell in grid.cells if cell.totals}
        self.failures = {cell.id: cell.failure for cell in grid.cells if cell.failures}
        self.files = [path / name for name in files]
        self._grid = grid

    def _fields(self) -> dict[str, Any]:
        cells = [
            {"id": cell.id, "player": cell.row, "view": cell.player.info.view}
            | {"rules": cell.settings.rules, "clock": cell.settings.clock}
            | cell_fields(cell)
            for cell in self._grid.cells
        ]
        account = {"spent_usd": self.spent_usd, "warnings": self.warnings}
        return {
            "cells": cells,
            "failures": self.failures,
            "files": list(map(str, self.files)),
        } | account

    def _lines(self) -> Iterator[str]:
        width = max(len(cell.id) for cell in self._grid.cells)
        for cell in self._grid.cells:
            score, *rest = lines_in(Square(cell))
            yield f"{cell.id:<{width}}  {score:>15}  {', '.join(rest)}".rstrip()
        yield from (f"Failed      {cell}: {why}" for cell, why in self.failures.items())
        if self.spent_usd is not None:
            yield f"Spent       {money(self.spent_usd)}"
        yield f"Wrote       {', '.join(file.name for file in self.files)} in {self.path}"

    def _repr_markdown_(self) -> str:
        return as_markdown(self._grid)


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
    if `out` cannot be written, or the cluster cannot be reached.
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
    can_draw = find_spec("matplotlib") is not None

    def notes() -> list[str]:
        spent, has_agents = plan.budget.spent_usd, any(c.player.info.agent for c in plan.cells)
        kept = f"All answers so far are kept in {folder}"
        kept += ", apart from those of an agent's unfinished games" * has_agents
        return [
            f"{kept}. Run the same {options.job()} to resume.",
            *([] if spent is None else [f"Spent       {money(spent)}"]),
        ]

    with locked(folder, is_folder=True):
        files = [*TABLES, *(_FIGURES if can_draw else ())]
        _make_way_for_report(files, folder, plan, notifier)
        with _connected(ray) as cluster, notifier.if_stopped(notes):
            await Runner(plan.cells, folder, notifier).run(cluster)
        grid = Grid(plan.cells)
        report = {name: written(grid).encode() for name, written in TABLES.items()}
        if can_draw:
            from pacbench.jobs.suite.figures import figures

            report.update(figures(grid, folder))
        else:
            notifier.say('No figures were drawn. For those, run `pip install ".[plots]"`.')
        publish(report, folder, _LEDGER)
    return Suite(folder, grid, files, notifier.warnings, plan.budget.spent_usd)


def _make_way_for_report(names: list[str], folder: Path, plan: Plan, notifier: Notifier) -> None:
    """Raises PacbenchError if the report would replace a file that someone else wrote or edited."""
    found = [folder / name for name in names if (folder / name).is_file()]
    has_cells = any((folder / cell.id).is_dir() for cell in plan.cells)
    # Release 0.2.0 kept no ledger, so nothing shows whether its report has been edited.
    if found and has_cells and not (folder / _LEDGER).exists():
        notifier.say(f"The earlier report has moved to {set_aside(found)}.")
    require_own(names, folder, _LEDGER)


def _connected(address: str | None) -> "AbstractContextManager[Cluster | None]":
    if address is None:
        return nullcontext()
    if find_spec("ray") is None:
        raise UsageError(f'{option("ray")} needs Ray: in a clone, run `pip install ".[ray]"`')
    from pacbench.jobs.suite.cluster import connected

    return connected(options.text("ray", address))
