"""What a finished suite tells its user, as text and as data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pacbench._util.report import Report
from pacbench._util.text import count, money
from pacbench.analysis.totals import percent_text
from pacbench.game.replay.overrides import labels_of
from pacbench.jobs.reporting.job import StudyReport
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.suite.cells import Cell, parts_of
from pacbench.jobs.suite.reading import Plan
from pacbench.prompts.questions.messages import wording_of

_OF_A_CELLS_GAMES = ("games", "mean", "margin", "backup_rate", "cost_per_game_usd")


class Suite(Report):
    """What `suite` returns. `runs` has the folder of each finished cell, by the cell's id.

    `failures` has the reason for each cell that failed. `files` and `differences` are as for
    `report`, and `warnings` and `spent_usd` as for a `Recording`. It stands for its `path`, so
    `rows` and `report` take it as it is.
    """

    def __init__(self, plan: Plan, report: StudyReport, warnings: list[str]) -> None:
        self.path, self.files, self.differences = report.path, report.files, report.differences
        self.warnings, self.spent_usd = warnings, plan.budget.spent_usd
        self.runs = {cell.id: self.path / cell.id for cell in plan.cells if cell.id in cell.results}
        self.failures = {cell.id: cell.failure for cell in plan.cells if cell.failures}
        self._cells, self._report = plan.cells, report

    def __fspath__(self) -> str:
        return str(self.path)

    def _fields(self) -> dict[str, Any]:
        return {
            "cells": [_cell_fields(cell, self.path) for cell in self._cells],
            "failures": self.failures,
            "files": list(map(str, self.files)),
            "differences": self.differences,
            "spent_usd": self.spent_usd,
            "warnings": self.warnings,
        }

    def _lines(self) -> Iterator[str]:
        width = max(len(cell.id) for cell in self._cells)
        for cell in self._cells:
            results = (part.result(self.path) for part in parts_of([cell]))
            figures = [*map(_result_text, results), *labels_of(cell.overrides)]
            yield f"{cell.id:<{width}}  {', '.join(figures)}"
        yield from (f"Failed      {cell}: {why}" for cell, why in self.failures.items())
        if self.spent_usd is not None:
            yield f"Spent       {money(self.spent_usd)}"
        yield from self._report.closing_lines()

    def _repr_markdown_(self) -> str:
        return self._report._repr_markdown_()


def _result_text(result: RunResult) -> str:
    figure = result.score_text if result.values else "missing"
    if result.quiz:
        return f"quiz {figure}"
    if not result.totals:
        return f"{figure:>15}"
    cost, totals = result.cost_per_game_usd, result.totals
    price = f", {money(cost, is_estimate=totals.cost_is_estimate)} a game" if cost else ""
    backups = f"{percent_text(totals.backup_rate)} backups"
    return f"{figure:>15} over {count(totals.games, 'game')}, {backups}{price}"


def _cell_fields(cell: Cell, folder: Path) -> dict[str, Any]:
    done = [result for part in parts_of([cell]) if (result := part.result(folder)).values]
    games = next((each.figures() for each in done if not each.quiz), {"games": 0})
    accuracy, margin = next((each.score for each in done if each.quiz), (None, None))
    return {
        "id": cell.id,
        "player": cell.row,
        "view": cell.player.info.view,
        "rules": cell.settings.rules,
        "clock": cell.settings.clock,
        **{key: games.get(key) for key in _OF_A_CELLS_GAMES},
        "quiz_mark": accuracy,
        "quiz_margin": margin,
        "overrides": cell.overrides,
        "wording": wording_of(done[0].settings.player) if done else None,
    }
