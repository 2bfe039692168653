"""Forecasts the cost and the time of what a suite has left, from each cell's warm-up."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import count, money
from pacbench.errors import PacbenchError
from pacbench.jobs.asking.forecast import Forecast, Span, cost_text, time_text
from pacbench.jobs.asking.job import KnownModel
from pacbench.jobs.suite.cells import Cell, parts_of
from pacbench.jobs.suite.index import Index, keep_wording, likely_names
from pacbench.jobs.suite.reading import Plan


class SuiteForecast(Report):
    """What `suite` returns with `dry_run`. `cost_usd` has the least and the most for all of it.

    It is None if any cell's price is unknown, and `known_cost_usd` then covers the other cells.
    `failures` has the reason for each cell that failed its warm-up, and `spent_usd` is what the
    warm-ups cost.
    """

    def __init__(self, plan: Plan, parts: dict[Cell, list[Forecast]], unchecked: set[Cell]) -> None:
        self._plan, self._parts, self._unchecked = plan, parts, unchecked
        self.failures = {cell.id: cell.failure for cell in plan.cells if cell.failures}
        costs = list(map(self._cost, plan.cells))
        self._unknown = costs.count(None)
        self.known_cost_usd = _sum([cost for cost in costs if cost])
        self.cost_usd = None if self._unknown else self.known_cost_usd
        self.spent_usd = plan.budget.spent_usd

    def _cost(self, cell: Cell) -> Span | None:
        spans = [part.cost_usd for part in self._parts[cell]]
        is_unknown = not cell.player.is_free and (None in spans or cell.failures)
        return None if is_unknown else _sum([span for span in spans if span])

    def _hours(self, cell: Cell) -> Span:
        return _sum([part.hours for part in self._parts[cell]])

    def _fields(self) -> dict[str, Any]:
        cells = [
            {"id": cell.id, "cost_usd": self._cost(cell), "hours": self._hours(cell)}
            for cell in self._plan.cells
        ]
        whole = {"cost_usd": self.cost_usd, "known_cost_usd": self.known_cost_usd}
        return {"cells": cells, **whole, "spent_usd": self.spent_usd, "failures": self.failures}

    def _lines(self) -> Iterator[str]:
        for cell in self._plan.cells:
            if cell.failures:
                text = f"failed: {self.failures[cell.id]}"
            elif not self._parts[cell]:
                text = "a function, which has no forecast" if cell.is_simple else "finished"
                text = "a bot, which is quick and free" if cell.is_bot else text
                text += ", but its model must be checked" * (cell in self._unchecked)
            else:
                text = f"{cost_text(self._cost(cell))}, and {time_text(self._hours(cell))}"
            yield f"{cell.id}: {text}"
        known, limit = self.known_cost_usd, self._plan.budget.limit_usd
        unknown = f", and {count(self._unknown, 'cell')} at an unknown cost" * bool(self._unknown)
        yield f"In all      {cost_text(known)}{unknown}"
        if known[1] > limit:
            verb = "will" if known[0] > limit else "may"
            yield f"That {verb} exceed max_cost, which is {limit:g}."
        if self.spent_usd is not None:
            yield f"Spent       {money(self.spent_usd)} on the warm-ups"


def _sum(spans: list[Span]) -> Span:
    return sum(least for least, _ in spans), sum(most for _, most in spans)


async def forecast_suite(plan: Plan, folder: Path | None) -> SuiteForecast:
    forecasts: dict[Cell, list[Forecast]] = {cell: [] for cell in plan.cells}
    unchecked: set[Cell] = set()
    model_cache: dict[object, Any] = {}
    if index := Index(folder) if folder else None:
        keep_wording(index, plan.cells)
    parts = parts_of([cell for cell in plan.cells if not cell.is_simple])
    parts.sort(key=lambda part: plan.cells.index(part.cell))  # Each model is then loaded once.
    names = likely_names(index, parts) if index else {}
    for part in parts:
        cell = part.cell
        job = part.job(cell.player.with_cache(model_cache), Notifier(False), KnownModel())
        try:
            if not (index and part in names):
                forecasts[cell].append(await job.forecast(part.settings, part.whole))
                continue
            work = part.read(index.folder / names[part])
            if not (left := work.remaining()).is_nothing:
                forecasts[cell].append(await job.forecast(work.settings, left, work.price))
            elif cell.player.may_change_in_a_job and not index.model_of(part, work, names[part]):
                unchecked.add(cell)
        except PacbenchError as error:
            cell.fail(error)
    return SuiteForecast(plan, forecasts, unchecked)
