"""A suite's figures. Shapes and labels tell things apart, so that they also read in grey."""

import io
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from pacbench._util.text import printable, shorten
from pacbench.analysis.judge import SKILLS
from pacbench.analysis.review import Review, review_games, sample_of
from pacbench.game.replay.batch import load_run
from pacbench.jobs.suite.cells import Cell
from pacbench.jobs.suite.tables import Grid, cost_of

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 8,
    "pdf.fonttype": 42,  # Many venues refuse Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS, _COLOURS = "osD^vPX<>*", ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000")
_QUESTIONS_TO_JUDGE = 2000  # In a cell with no usual quiz.
_ACROSS = 4


def figures(grid: Grid, folder: Path) -> Iterator[tuple[str, bytes]]:
    with matplotlib.rc_context(_STYLE):
        drawn = {"scores": _scores(grid), "cost": _cost(grid), "skills": _skills(grid, folder)}
        for name, figure in drawn.items():
            for kind, metadata in (("pdf", {"CreationDate": None}), ("png", None)):
                figure.savefig(data := io.BytesIO(), format=kind, dpi=200, metadata=metadata)
                yield f"{name}.{kind}", data.getvalue()


def _panels(grid: Grid, height: float, more: float = 0) -> tuple[Any, list[Any]]:
    across, down = min(len(grid.columns), _ACROSS), -(-len(grid.columns) // _ACROSS)
    figure = Figure((1.6 + 1.9 * max(2, across), height * down + more), layout="constrained")
    panels = list(figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
    for panel, column in zip(panels, grid.columns, strict=False):
        panel.set_title(grid.heading(column))
    for panel in panels[len(grid.columns) :]:
        panel.set_visible(False)
    return figure, panels


def _label(row: str) -> str:
    return shorten(printable(row), 30)


def _label_rows(panel: Any, grid: Grid) -> None:
    panel.set_yticks(range(len(grid.rows)), list(map(_label, grid.rows)))
    panel.set_ylim(len(grid.rows) - 0.5, -0.5)
    panel.grid(axis="x", color="0.9")


def _dot(panel: Any, cell: Cell, row: int, value: float, low: float, high: float) -> None:
    colour = "0.35" if cell.is_bot else _COLOURS[0]
    style = {"marker": "o", "markersize": 4, "markerfacecolor": "white" if cell.is_bot else colour}
    errors = [[value - low], [high - value]]
    panel.errorbar(value, row, xerr=errors, color=colour, capsize=2, **style)


def _absent(panel: Any, row: int, text: str) -> None:
    place = {"transform": panel.get_yaxis_transform(), "ha": "center", "va": "center"}
    panel.text(0.5, row, text, color="0.4", style="italic", **place)


def _scores(grid: Grid) -> Any:
    figure, panels = _panels(grid, 0.8 + 0.25 * len(grid.rows))
    for panel, column in zip(panels, grid.columns, strict=False):
        _label_rows(panel, grid)
        for number, row in enumerate(grid.rows):
            square = grid.squares.get((row, column))
            if square and (totals := square.cell.totals):
                mean, margin = totals.mean, totals.margin or 0
                _dot(panel, square.cell, number, mean, mean - margin, mean + margin)
            else:
                _absent(panel, number, "missing" if square else "not asked for")
    panels[0].set_xlim(left=0)
    figure.supxlabel("Mean score, with its 95% interval. Hollow marks are bots.", size=8)
    return figure


def _cost(grid: Grid) -> Any:
    figure, panels = _panels(grid, 2.4, 0.2 * (len(grid.rows) // 3 + 1))
    looks = dict(zip(grid.rows, zip(cycle(_MARKERS), cycle(_COLOURS)), strict=False))
    handles, costs, unknown = {}, [0.0], 0
    for (row, column), square in grid.squares.items():
        cost, totals = cost_of(square.cell), square.cell.totals
        unknown += bool(totals and cost is None)
        if totals and cost is not None:
            marker, colour = looks[row]
            style = {"color": colour, "markerfacecolor": "white" if square.cell.is_bot else colour}
            panel = panels[grid.columns.index(column)]
            handles[row] = panel.errorbar(
                cost, totals.mean, totals.margin, marker=marker, ls="", capsize=2, **style
            )
            costs.append(cost)
    most = max(costs) or 0.01
    panels[0].set(xlim=(-0.08 * most, 1.1 * most), ylim=(0, None))
    panels[0].locator_params("x", nbins=3)
    panels[0].set_ylabel("Mean score, with its 95% interval")
    for panel in panels:
        panel.set_xlabel("US dollars a game")
    if handles:
        title = "Cells whose cost is unknown are left out." if unknown else None
        place = {"loc": "outside lower center", "ncols": 3, "frameon": False, "title": title}
        figure.legend(handles.values(), map(_label, handles), **place)
    return figure


def _review_of(cell: Cell, folder: Path) -> Review | None:
    """Returns the review of a cell's quiz, or else of a sample of its games."""
    if cell.quiz_review or cell.totals is None:
        return cell.quiz_review
    games = load_run(str(folder / cell.id))
    endings = {file: game.ending for file, game in games.items() if game.seed in cell.scores}
    return review_games("", sample_of(endings, _QUESTIONS_TO_JUDGE))


def _skills(grid: Grid, folder: Path) -> Any:
    reviews = {cell: _review_of(cell, folder) for cell in grid.cells}
    size = 7.5, 0.5 + len(grid.columns) * (0.35 + 0.2 * len(grid.rows))
    figure = Figure(size, layout="constrained")
    lines = figure.subplots(len(grid.columns), len(SKILLS), sharex=True, sharey=True, squeeze=False)
    for panels, column in zip(lines, grid.columns, strict=True):
        for panel, name in zip(panels, SKILLS, strict=True):
            _label_rows(panel, grid)
            panel.set(title=f"{name}: {grid.heading(column)}", xlim=(-4, 104))
            panel.title.set_size(8)
            for number, row in enumerate(grid.rows):
                square = grid.squares.get((row, column))
                review = square and reviews[square.cell]
                if square and review and (skill := review.skills[name]).rate.questions:
                    low, high = (100 * end for end in skill.rate.interval())
                    _dot(panel, square.cell, number, 100 * skill.rate.share, low, high)
                    panel.plot(100 * skill.chance, number, "|", color="black", markersize=9)
                else:
                    _absent(panel, number, "no questions")
    figure.supxlabel("Accuracy in percent, with its 95% interval. A stroke marks chance.", size=8)
    return figure
