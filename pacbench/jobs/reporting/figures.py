"""A report's figures. Shapes and labels tell things apart, so that they also read in grey."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from pacbench._util.text import printable
from pacbench.analysis.judge import SKILLS
from pacbench.jobs.reporting.curves import STEP, Curve, curves_in
from pacbench.jobs.reporting.grid import Condition, Grid
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.study import SAW_MORE, Study

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 8,
    "pdf.fonttype": 42,  # Many venues refuse Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS = "osD^vPX<>*"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_ACROSS = 3
_TALL_PANEL = 4  # inches
_LABEL_WIDTH = 36  # characters
_WORTH_A_LOG_SCALE = 50  # The largest number over the smallest.
_ROUND_STEPS = [1, 2, 2.5, 5, 10]
_THOUSANDS = "{x:,.12g}"

Look = dict[str, Any]


def figures(study: Study) -> Iterator[tuple[str, bytes]]:
    bots = {each.source.name for each in study.results if each.is_bot}
    models = [name for name in study.players if name not in bots]
    looks = _looks(models) | {
        name: look | {"color": "0.35", "markerfacecolor": "white"}
        for name, look in _looks([each for each in study.players if each in bots]).items()
    }
    with matplotlib.rc_context(_STYLE):
        drawn = {
            "scores": _scores(study.grids[0], looks),
            "cost": _cost(study.games, looks) if study.games.results else None,
            "skills": _skills(study, looks),
            "curves": _curves(study, looks),
        }
        for name, figure in drawn.items():
            if figure is None:
                continue
            for kind, metadata in (("pdf", {"CreationDate": None}), ("png", None)):
                figure.savefig(data := io.BytesIO(), format=kind, dpi=200, metadata=metadata)
                yield f"{name}.{kind}", data.getvalue()


def _looks(names: Sequence[str]) -> dict[str, Look]:
    """Gives each player the look that it has in every figure."""
    styles = zip(names, cycle(_MARKERS), cycle(_COLOURS), strict=False)
    return {name: {"marker": m, "color": c, "markersize": 4, "capsize": 2} for name, m, c in styles}


def _wrapped(label: str) -> str:
    """Breaks a label into lines, as its end may be all that tells it from the next."""
    return textwrap.fill(printable(label), _LABEL_WIDTH)


def _panels(
    titles: Sequence[str], height: float, more: float = 0, **shared: Any
) -> tuple[Any, list[Any]]:
    most = _ACROSS if height < _TALL_PANEL else 2 * _ACROSS
    across, down = min(len(titles), most), -(-len(titles) // most)
    figure = Figure((2.2 + 1.9 * max(2, across), height * down + more), layout="constrained")
    panels = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for panel, title in zip(panels, titles, strict=False):
        panel.set_title(printable(title))
        panel.tick_params(labelbottom=True)
    for panel in panels[len(titles) :]:
        panel.set_visible(False)
    return figure, panels[: len(titles)]


def _row_height(grid: Grid) -> float:
    return 0.08 + 0.125 * max(1 + _wrapped(grid.label(row)).count("\n") for row in grid.rows)


def _label_rows(panel: Any, grid: Grid, rows: Sequence[str]) -> None:
    panel.set_yticks(range(len(rows)), [_wrapped(grid.label(row)) for row in rows])
    panel.set_ylim(len(rows) - 0.5, -0.5)
    panel.grid(color="0.93")


def _absent(panel: Any, row: int, text: str) -> None:
    place = {"transform": panel.get_yaxis_transform(), "ha": "center", "va": "center"}
    panel.text(0.5, row, text, color="0.4", style="italic", **place)


def _measure(grid: Grid, axis: Any) -> str:
    """Sets an axis up for the grid's figures, and returns their name."""
    is_quiz = bool(grid.results[0].quiz)
    axis.set_major_formatter(PercentFormatter(1) if is_quiz else StrMethodFormatter(_THOUSANDS))
    axis.set_major_locator(MaxNLocator(4, steps=_ROUND_STEPS))
    return "Accuracy in the quiz" if is_quiz else "Mean score"


def _scores(grid: Grid, looks: dict[str, Look]) -> Any:
    height = 0.7 + _row_height(grid) * len(grid.rows)
    figure, panels = _panels(
        list(map(grid.heading, grid.columns)), height, 0.2, sharex=True, sharey=True
    )
    for panel, column in zip(panels, grid.columns, strict=True):
        _label_rows(panel, grid, grid.rows)
        for number, row in enumerate(grid.rows):
            if (square := grid.squares.get((row, column))) and square.result.values:
                mean, margin = square.result.score
                panel.errorbar(mean, number, xerr=margin, **looks[row])
                if square.saw_more:
                    panel.text(mean + (margin or 0), number, f"  {SAW_MORE}", va="center")
            elif square:
                _absent(panel, number, "missing")
    panels[0].set_xlim(left=0)
    bots = " Hollow marks are bots." * any(each.is_bot for each in grid.results)
    if any(square.saw_more for square in grid.squares.values()):
        bots += f"\n{SAW_MORE} It saw more than that view shows."
    figure.supxlabel(f"{_measure(grid, panels[0].xaxis)}, with its 95% interval.{bots}", size=8)
    return figure


def _legend_height(labels: Sequence[str]) -> float:
    return 0.3 + 0.08 * sum(1 + _wrapped(label).count("\n") for label in labels)


def _legend(figure: Any, handles: dict[str, Any], title: str | None = None) -> None:
    place = {"loc": "outside lower center", "ncols": 2, "frameon": False, "title": title}
    figure.legend(handles.values(), list(map(_wrapped, handles)), **place)


def _cost(grid: Grid, looks: dict[str, Look]) -> Any:
    """The scale is logarithmic, so those that cost nothing have a place of their own beside it."""
    more = _legend_height(list(map(grid.label, grid.rows)))
    figure, panels = _panels(
        list(map(grid.heading, grid.columns)), 2.4, more, sharex=True, sharey=True
    )
    costs = {each: each.cost_per_game_usd for each in grid.results if each.totals}
    paid = [usd for usd in costs.values() if usd] or [1.0]
    decades = [10.0**n for n in range(-8, 7) if min(paid) / 10 < 10.0**n < max(paid) * 10]
    free = decades[0] / 10
    handles = {}
    for (row, column), square in grid.squares.items():
        if (usd := costs.get(square.result)) is not None:
            panel = panels[grid.columns.index(column)]
            handles[grid.label(row)] = panel.errorbar(
                usd or free, *square.result.score, ls="", **looks[row]
            )
    ticks = {free: "free"} if 0 in costs.values() else {}
    if any(costs.values()):
        ticks |= {usd: f"{usd:g}" for usd in decades[:: 1 + len(decades) // 5]}
    panels[0].set(
        xscale="log", xlim=(min(ticks, default=free) / 2, decades[-1] * 2), ylim=(0, None)
    )
    panels[0].set_xticks(list(ticks), list(ticks.values()))
    panels[0].minorticks_off()
    figure.supylabel(f"{_measure(grid, panels[0].yaxis)}, with its 95% interval", size=8)
    for panel in panels:
        panel.set_xlabel("US dollars for one game")
    _legend(figure, handles, "Unknown costs are left out." if None in costs.values() else None)
    return figure


def _skills(study: Study, looks: dict[str, Look]) -> Any:
    """Games and quizzes ask different questions, so each line of panels has only one kind."""
    lines: dict[tuple[Grid, Condition], list[RunResult]] = {}
    for grid in study.grids:
        for (_, column), square in grid.squares.items():
            if study.has_skills(square.result):
                lines.setdefault((grid, column), []).append(square.result)
    if not lines:
        return None
    heights = [0.6 + _row_height(grid) * len(results) for (grid, _), results in lines.items()]
    figure = Figure((8.2, 0.5 + sum(heights)), layout="constrained")
    how: Any = {"sharex": True, "sharey": "row", "height_ratios": [each - 0.4 for each in heights]}
    all_panels = figure.subplots(len(lines), len(SKILLS), squeeze=False, **how)
    for panels, ((grid, column), results) in zip(all_panels, lines.items(), strict=True):
        source = "in the quiz" if results[0].quiz else "in games"
        for panel, name in zip(panels, SKILLS, strict=True):
            _label_rows(panel, grid, [each.source.name for each in results])
            panel.set(
                title=printable(f"{name}, {source}") + f"\n{printable(grid.heading(column))}",
                xlim=(-4, 104),
            )
            for number, result in enumerate(results):
                rate, chance = result.review.skills[name]
                if not rate.questions:
                    _absent(panel, number, "no questions")
                    continue
                errors = [[100 * abs(rate.share - end)] for end in rate.interval()]
                panel.errorbar(100 * rate.share, number, xerr=errors, **looks[result.source.name])
                panel.plot(100 * chance, number, "|", color="black", markersize=9)
    figure.supxlabel("Accuracy in percent, with its 95% interval. A stroke marks chance.", size=8)
    return figure


def _curves(study: Study, looks: dict[str, Look]) -> Any:
    groups: dict[tuple[str, Grid, Condition], list[Curve]] = {}
    for grid in study.grids:
        for curve in sorted(curves_in(grid), key=lambda each: grid.columns.index(each.condition)):
            groups.setdefault((curve.axis, grid, curve.condition), []).append(curve)
    if not groups:
        return None
    firsts = {
        each.label: each.points[0][1].source.name for curves in groups.values() for each in curves
    }
    # A curve looks like its first player, and colours come round again, so its line differs too.
    lines = zip(firsts.items(), cycle(["-", "--", ":", "-."]))
    styles, handles = {label: looks[name] | {"ls": line} for (label, name), line in lines}, {}
    titles = [grid.heading(column) for _, grid, column in groups]
    figure, panels = _panels(titles, 2.4, _legend_height(list(firsts)))
    for panel, ((axis, grid, _), curves) in zip(panels, groups.items(), strict=True):
        for curve in curves:
            handles[curve.label] = _draw_curve(panel, curve, styles[curve.label])
        numbers = sorted({number for curve in curves for number, _ in curve.points})
        if numbers[0] > 0 and numbers[-1] >= _WORTH_A_LOG_SCALE * numbers[0] and axis != STEP:
            panel.set_xscale("log")
            panel.xaxis.set_minor_formatter(NullFormatter())
        else:
            panel.xaxis.set_major_locator(MaxNLocator(4, steps=_ROUND_STEPS, integer=axis == STEP))
        panel.xaxis.set_major_formatter(StrMethodFormatter(_THOUSANDS))
        label = "Training step" if axis == STEP else printable(axis)
        alike = (each for (_, other, _), found in groups.items() if other is grid for each in found)
        scores = (result.score for curve in alike for _, result in curve.points)
        highest = max(mean + (margin or 0) for mean, margin in scores) or 1  # One scale for all.
        panel.set(xlabel=label, ylabel=_measure(grid, panel.yaxis), ylim=(0, 1.05 * highest))
    _legend(figure, handles, "A band is the 95% interval.")
    return figure


def _draw_curve(panel: Any, curve: Curve, look: Look) -> Any:
    numbers, scores = [each[0] for each in curve.points], [each[1].score for each in curve.points]
    low, high = ([mean + side * (margin or 0) for mean, margin in scores] for side in (-1, 1))
    panel.fill_between(numbers, low, high, color=look["color"], alpha=0.15, linewidth=0)
    return panel.errorbar(numbers, [each.mean for each in scores], **look)
