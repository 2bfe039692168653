"""Lays a suite's results out in a grid, and writes that as Markdown, CSV and LaTeX.

The grid has a row for each player and a column for each condition. Names stay text in each format.
"""

import csv
import io
from typing import Any, NamedTuple

from pacbench._util.latex import escaped
from pacbench._util.text import count, money
from pacbench.analysis.comparison import difference_of
from pacbench.analysis.totals import percent_text
from pacbench.game.replay.overrides import labels_of
from pacbench.jobs.quizzing.score import score_of
from pacbench.jobs.suite.cells import Cell
from pacbench.players.http.protocols import is_language_model
from pacbench.ranking.formats import csv_cell, markdown_text

_LEGEND = (
    "Each cell has the mean score with its 95% margin, the games, the share of moves that the "
    "backup rule made, and the cost of a game. A dagger marks a tie with another in its column: a "
    "t-test of the two, paired by seed where they share seeds, gives p of 0.05 or more. Bold marks "
    "a model that no other beats by that test. A dash marks a cell that was not asked for, and a "
    "missing one could not be finished. The two bots that play in fog are in the fog columns of "
    "their rules. No view limits the other bots, so they are in every column of their rules."
)
_CSV_KEYS = ("status", "mean", "margin", "games", "backup_rate", "cost_per_game_usd", "tied")
_QUIZ_KEYS = ("quiz_mark", "quiz_margin")


class Condition(NamedTuple):
    view: str | None  # None if only bots played.
    rules: str
    clock: str


class Square(NamedTuple):
    """A cell, as it stands in one column."""

    cell: Cell
    is_best: bool = False  # No other model beats it.
    is_tied: bool = False  # Its games cannot be told from another's.


def cost_of(cell: Cell) -> float | None:
    """Returns the cost of one game, if that is known."""
    known = cell.totals.cost_per_game_usd if cell.totals else None
    return 0.0 if known is None and cell.totals and cell.player.is_free else known


def cell_fields(cell: Cell) -> dict[str, Any]:
    totals, quiz = cell.totals, score_of(cell.quiz_review) if cell.quiz_review else None
    return {
        "games": totals.games if totals else 0,
        "mean": totals and totals.mean,
        "margin": totals and totals.margin,
        "backup_rate": totals and totals.backup_rate,
        "cost_per_game_usd": cost_of(cell),
        "quiz_mark": quiz and quiz.accuracy,
        "quiz_margin": quiz and quiz.margin,
        "overrides": cell.overrides,
        "wording": cell.wording,
    }


class Grid:
    """The report's grid. A bot is in every column of its rules, unless it has a view to keep to."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.rows = list(dict.fromkeys(cell.row for cell in cells))
        own = [_condition(cell) for cell in cells if not cell.is_bot]
        own += [_condition(cell) for cell in cells if not any(_stands_in(at, cell) for at in own)]
        order = list(dict.fromkeys(cell.settings.rules for cell in cells))
        self.columns = sorted(dict.fromkeys(own), key=lambda each: order.index(each.rules))
        self.squares: dict[tuple[str, Condition], Square] = {}
        for column in self.columns:
            here = [cell for cell in cells if _stands_in(column, cell)]
            self.squares |= {(cell.row, column): _square(cell, here) for cell in here}

    def squares_of(self, row: str) -> list[Square | None]:
        return [self.squares.get((row, column)) for column in self.columns]

    def heading(self, column: Condition) -> str:
        has_both_clocks = len({each.clock for each in self.columns}) > 1
        return ", ".join(filter(None, column if has_both_clocks else column[:2]))


def _condition(cell: Cell) -> Condition:
    return Condition(cell.player.info.view, cell.settings.rules, cell.settings.clock)


def _stands_in(column: Condition, cell: Cell) -> bool:
    own = _condition(cell)
    if not cell.is_bot:
        return own == column
    return own.rules == column.rules and own.view in (None, column.view)


def _square(cell: Cell, column: list[Cell]) -> Square:
    """Sets a cell against the others in its column, with the test that `compare` uses."""
    if not cell.scores:
        return Square(cell)
    others = [each for each in column if each is not cell and each.scores]
    tests = {other: difference_of(cell.scores, other.scores) for other in others}
    models = [each for each in (cell, *others) if not each.is_bot]
    contenders = models or [cell, *others]  # Bots count only where no model has played.
    better = {other for other, test in tests.items() if test.is_real and test.difference < 0}
    is_best = cell in contenders and better.isdisjoint(contenders)
    return Square(cell, is_best, is_tied=not all(test.is_real for test in tests.values()))


def lines_in(square: Square | None) -> list[str]:
    """Returns the lines of a square, starting with its score."""
    if square is None:
        return ["\u2013"]
    cell, lines = square.cell, ["missing"]
    if totals := cell.totals:
        cost = cost_of(cell)
        price = money(cost or 0, is_estimate=totals.cost_is_estimate)
        lines = [
            totals.score_text,
            f"{count(totals.games, 'game')}, {'cost unknown' if cost is None else price}",
            f"{percent_text(totals.backup_rate)} backups",
        ]
    if cell.quiz:
        quiz = score_of(cell.quiz_review) if cell.quiz_review else None
        lines.append(f"quiz {quiz.accuracy:.0%} ± {quiz.margin:.0%}" if quiz else "quiz missing")
    if cell.wording and (cell.wording > 1 or is_language_model(cell.settings.player)):
        lines.append(f"wording {cell.wording}")
    return lines + labels_of(cell.overrides)


def as_markdown(grid: Grid) -> str:
    def text(square: Square | None) -> str:
        score, *rest = map(markdown_text, lines_in(square))
        score = f"**{score}**" if square and square.is_best else score
        return "<br>".join([score + " †" * bool(square and square.is_tied), *rest])

    rows = [["Player", *map(grid.heading, grid.columns)], [":---", *["---:"] * len(grid.columns)]]
    rows += [[markdown_text(row), *map(text, grid.squares_of(row))] for row in grid.rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{_LEGEND}\n"


def as_latex(grid: Grid) -> str:
    def text(square: Square | None) -> str:
        score, *rest = map(escaped, lines_in(square))
        score = rf"\textbf{{{score}}}" if square and square.is_best else score
        score += r"$^\dagger$" * bool(square and square.is_tied)
        lines = r" \\[-0.5ex] ".join([score, *(rf"{{\scriptsize {line}}}" for line in rest)])
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}"

    headings = (escaped(grid.heading(column)) for column in grid.columns)
    width = len(grid.columns)
    lines = [
        "% A pacbench suite. It needs no package.",
        r"\noindent{\footnotesize\setlength{\tabcolsep}{3pt}%",
        rf"\begin{{tabular}}{{l{'r' * width}}} \hline",
        " & ".join(["Player", *headings]) + r" \\ \hline",
    ]
    for row in grid.rows:
        lines.append(" & ".join([escaped(row), *map(text, grid.squares_of(row))]) + r" \\ \hline")
    legend = rf"\multicolumn{{{width + 1}}}{{p{{0.9\linewidth}}}}{{\scriptsize {escaped(_LEGEND)}}}"
    return "\n".join([*lines, legend + r" \\", r"\end{tabular}}", ""])


def as_csv(grid: Grid) -> str:
    """Returns the grid with several columns for each condition, so that each has one figure."""
    keys = _CSV_KEYS + (_QUIZ_KEYS if any(cell.quiz for cell in grid.cells) else ())
    keys += ("overrides",) * any(cell.overrides for cell in grid.cells)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = (grid.heading(column).replace(",", "") for column in grid.columns)
    writer.writerow(["player", *(f"{name} {key}" for name in names for key in keys)])
    for row in grid.rows:
        values = [csv_cell(row)]
        for square in grid.squares_of(row):
            fields: dict[str, object] = {"status": "not asked for"}
            if square:
                status = "done" if square.cell.totals else "missing"
                fields = cell_fields(square.cell) | {"status": status, "tied": square.is_tied}
                fields["overrides"] = " ".join(square.cell.overrides)
            values += map(fields.get, keys)
        writer.writerow(values)
    return text.getvalue()


TABLES = {"report.md": as_markdown, "report.csv": as_csv, "report.tex": as_latex}
