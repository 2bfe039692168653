"""A suite's results as one grid, with a row for each player and a column for each condition."""

from typing import Any, NamedTuple

from pacbench.analysis.totals import Totals
from pacbench.jobs.quizzing.score import QuizScore, score_of
from pacbench.jobs.suite.cells import Cell


class Condition(NamedTuple):
    view: str | None  # None if only bots played.
    rules: str
    clock: str


class Square(NamedTuple):
    """A cell, as it stands in one column."""

    cell: Cell
    is_best: bool = False  # No other model's interval lies wholly above its own.
    is_tied: bool = False  # Its interval overlaps another's.


def cost_of(cell: Cell) -> float | None:
    """Of one game."""
    known = cell.totals.cost_per_game_usd if cell.totals else None
    return 0.0 if known is None and cell.totals and cell.player.is_free else known


def quiz_score_in(cell: Cell) -> QuizScore | None:
    return (
        score_of(cell.answers.review("", cell.quiz.questions))
        if cell.answers and cell.quiz
        else None
    )


def cell_fields(cell: Cell) -> dict[str, Any]:
    totals, mark = cell.totals, quiz_score_in(cell)
    return {
        "games": totals.games if totals else 0,
        "mean": totals and totals.mean,
        "margin": totals and totals.margin,
        "backup_rate": totals and totals.backup_rate,
        "cost_per_game_usd": cost_of(cell),
        "quiz_mark": mark and mark.accuracy,
        "quiz_margin": mark and mark.margin,
        "overrides": cell.overrides,
    }


class Grid:
    """A bot sees everything and answers at once, so it stands in every column of its rules."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.rows = list(dict.fromkeys(cell.row for cell in cells))
        own = [_condition(cell) for cell in cells if not cell.is_bot]
        bots = [_condition(cell) for cell in cells if cell.is_bot]
        own += [each for each in bots if each.rules not in {other.rules for other in own}]
        order = list(dict.fromkeys(cell.settings.rules for cell in cells))
        self.columns = sorted(dict.fromkeys(own), key=lambda each: order.index(each.rules))
        self.squares: dict[tuple[str, Condition], Square] = {}
        for column in self.columns:
            here = [cell for cell in cells if _stands_in(cell, column)]
            self.squares |= {(cell.row, column): _square(cell, here) for cell in here}

    def heading(self, column: Condition) -> str:
        has_both_clocks = len({each.clock for each in self.columns}) > 1
        return ", ".join(filter(None, column if has_both_clocks else column[:2]))


def _condition(cell: Cell) -> Condition:
    return Condition(cell.player.info.view, cell.settings.rules, cell.settings.clock)


def _stands_in(cell: Cell, column: Condition) -> bool:
    return cell.settings.rules == column.rules if cell.is_bot else _condition(cell) == column


def _square(cell: Cell, column: list[Cell]) -> Square:
    if (own := cell.totals) is None:
        return Square(cell)
    others = [(each, each.totals) for each in column if each is not cell and each.totals]
    has_models = any(each.totals and not each.is_bot for each in column)
    is_beaten = any(
        _is_above(totals, own) for each, totals in others if not (has_models and each.is_bot)
    )
    is_tied = any(not (_is_above(totals, own) or _is_above(own, totals)) for _, totals in others)
    return Square(cell, not is_beaten and not (has_models and cell.is_bot), is_tied)


def _is_above(first: Totals, second: Totals) -> bool:
    """A single game has no margin, and so settles nothing."""
    if first.margin is None or second.margin is None:
        return False
    return first.mean - first.margin > second.mean + second.margin
