"""A suite's grid as Markdown, CSV and LaTeX. Names stay text in each."""

import csv
import io

from pacbench._util.latex import escaped
from pacbench._util.text import count, money
from pacbench.analysis.totals import percent_text
from pacbench.game.replay.overrides import labels_of
from pacbench.jobs.suite.grid import Grid, Square, cell_fields, cost_of, quiz_score_in
from pacbench.ranking.formats import csv_cell, markdown_text

_LEGEND = (
    "Each cell has the mean score with its 95% margin, the games, the share of moves that the "
    "backup rule made, and the cost of a game. A dagger marks a tie, where the interval overlaps "
    "another in its column. Bold marks a model that no other is clearly above. A dash marks a cell "
    "that was not asked for, and a missing one could not be finished. Bots have no view, and stand "
    "in every column of their rules."
)
_CSV_KEYS = ("status", "mean", "margin", "games", "backup_rate", "cost_per_game_usd", "tied")
_QUIZ_KEYS = ("quiz_mark", "quiz_margin")


def lines_in(square: Square | None) -> list[str]:
    """The first is the score."""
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
        mark = quiz_score_in(cell)
        lines.append(f"quiz {mark.accuracy:.0%} ± {mark.margin:.0%}" if mark else "quiz missing")
    return lines + labels_of(cell.overrides)


def as_markdown(grid: Grid) -> str:
    def text(square: Square | None) -> str:
        score, *rest = map(markdown_text, lines_in(square))
        score = f"**{score}**" if square and square.is_best else score
        return "<br>".join([score + " †" * bool(square and square.is_tied), *rest])

    rows = [["Player", *map(grid.heading, grid.columns)], [":---", *["---:"] * len(grid.columns)]]
    for row in grid.rows:
        rows.append([markdown_text(row), *(text(grid.squares.get((row, c))) for c in grid.columns)])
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
        cells = (text(grid.squares.get((row, column))) for column in grid.columns)
        lines.append(" & ".join([escaped(row), *cells]) + r" \\ \hline")
    legend = rf"\multicolumn{{{width + 1}}}{{p{{0.9\linewidth}}}}{{\scriptsize {escaped(_LEGEND)}}}"
    return "\n".join([*lines, legend + r" \\", r"\end{tabular}}", ""])


def as_csv(grid: Grid) -> str:
    """A spreadsheet wants one figure in a cell, so each condition has several columns."""
    keys = _CSV_KEYS + (_QUIZ_KEYS if any(cell.quiz for cell in grid.cells) else ())
    keys += ("overrides",) * any(cell.overrides for cell in grid.cells)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = (grid.heading(column).replace(",", "") for column in grid.columns)
    writer.writerow(["player", *(f"{name} {key}" for name in names for key in keys)])
    for row in grid.rows:
        values = [csv_cell(row)]
        for column in grid.columns:
            fields: dict[str, object] = {"status": "not asked for"}
            if square := grid.squares.get((row, column)):
                status = "done" if square.cell.totals else "missing"
                fields = cell_fields(square.cell) | {"status": status, "tied": square.is_tied}
                fields["overrides"] = " ".join(square.cell.overrides)
            values += map(fields.get, keys)
        writer.writerow(values)
    return text.getvalue()


TABLES = {"report.md": as_markdown, "report.csv": as_csv, "report.tex": as_latex}
