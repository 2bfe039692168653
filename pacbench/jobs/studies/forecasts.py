"""What the unfinished part of a suite would take, judging by each cell's warm-up."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import money
from pacbench.errors import PacbenchError
from pacbench.game.referee import PAUSED
from pacbench.jobs.forecasting import QUESTIONS_A_GAME, Forecast, forecast_of
from pacbench.jobs.studies import steps
from pacbench.jobs.studies.cells import Cell
from pacbench.jobs.studies.reading import Plan
from pacbench.jobs.studies.running import job_of
from pacbench.players.clocks import settings_of
from pacbench.players.player import Player
from pacbench.players.spending import Budget


class SuiteForecast(Report):
    """What `suite` returns with `dry_run`. `cost_usd` has the least and the most for all of it.

    It is None if any cell's price is unknown. `failures` has the reason for each cell that failed
    its warm-up, and `spent_usd` is what the warm-ups cost.
    """

    def __init__(self, plan: Plan, parts: dict[Cell, list[Forecast]], budget: Budget) -> None:
        self._plan, self._parts = plan, parts
        self.failures = {cell.id: cell.failure for cell in plan.cells if cell.failures}
        self.cost_usd = self._cost(plan.cells)
        self.spent_usd = budget.spent_usd

    def _cost(self, cells: list[Cell]) -> tuple[float, float] | None:
        paid = [cell for cell in cells if not cell.player.is_free]
        spans = [part.cost_usd for cell in paid for part in self._parts[cell]]
        if None in spans or any(cell.failures for cell in paid):
            return None
        return sum(span[0] for span in spans if span), sum(span[1] for span in spans if span)

    def _hours(self, cell: Cell) -> tuple[float, float]:
        parts = self._parts[cell]
        return sum(part.hours[0] for part in parts), sum(part.hours[1] for part in parts)

    def _fields(self) -> dict[str, Any]:
        cells = [
            {"id": cell.id, "cost_usd": self._cost([cell]), "hours": self._hours(cell)}
            for cell in self._plan.cells
        ]
        whole = {"cost_usd": self.cost_usd, "spent_usd": self.spent_usd}
        return {"cells": cells, **whole, "failures": self.failures}

    def _lines(self) -> Iterator[str]:
        for cell in self._plan.cells:
            if cell.failures:
                text = f"failed: {self.failures[cell.id]}"
            elif not self._parts[cell]:
                text = "a bot, which is quick and free" if cell.is_bot else "finished"
            else:
                hours = "{:.2g} to {:.2g} hours".format(*self._hours(cell))
                text = f"{_span_text(self._cost([cell]))}, and {hours}"
            yield f"{cell.id}: {text}"
        yield f"In all      {_span_text(self.cost_usd)}"
        limit = self._plan.max_cost
        if limit is not None and self.cost_usd and self.cost_usd[1] > limit:
            verb = "will" if self.cost_usd[0] > limit else "may"
            yield f"That {verb} exceed max_cost, which is {limit:g}."
        if self.spent_usd is not None:
            yield f"Spent       {money(self.spent_usd)} on the warm-ups"


def _span_text(cost: tuple[float, float] | None) -> str:
    return "an unknown cost" if cost is None else " to ".join(dict.fromkeys(map(money, cost)))


async def forecast_suite(plan: Plan, folder: Path | None) -> SuiteForecast:
    budget = Budget(plan.max_cost)
    parts: dict[Cell, list[Forecast]] = {cell: [] for cell in plan.cells}
    shelf: dict[object, Any] = {}
    for cell in [each for each in plan.cells if not each.is_bot]:
        try:
            parts[cell] = await _forecasts(cell, cell.player.sharing(shelf), folder, budget)
        except PacbenchError as error:
            cell.failures.append(str(error))
    return SuiteForecast(plan, parts, budget)


async def _forecasts(
    cell: Cell, player: Player, folder: Path | None, budget: Budget
) -> list[Forecast]:
    games, found = len(cell.seeds), []
    if folder:
        (output := cell.output(folder)).look()
        steps.stored_games(cell, output)
        games -= sum(seed in output.existing for seed in cell.seeds)
    if games:
        job = job_of(cell, player, Notifier(False), budget, is_quiz=False)
        fewest, most = QUESTIONS_A_GAME
        found.append(await forecast_of(job, cell.settings, games, (games * fewest, games * most)))
    if cell.quiz and not (folder and steps.stored_quiz(cell, folder)):
        job = job_of(cell, player, Notifier(False), budget, is_quiz=True)
        settings, size = (
            settings_of(player.info, PAUSED, rules=cell.settings.rules),
            cell.quiz.questions,
        )
        found.append(await forecast_of(job, settings, None, (size, size)))
    return found
