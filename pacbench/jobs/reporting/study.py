"""What a report says of its results, whichever format it is then written in."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pacbench._util.text import count, listing, money
from pacbench.analysis.totals import percent_text
from pacbench.jobs.reporting.grid import Condition, Grid, Square, named_apart
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.settings import by_value, differences, run_facts, value_texts

TIED, SAW_MORE = "\u2020", "\u2021"

_BOLD = "Bold marks the best model of a column."
_MARKS = {
    TIED: "Daggers mark a tie with it: a t-test of the two, paired where they share {}, gives p of "
    "0.05 or more.",
    SAW_MORE: "A double dagger marks a bot that saw more than that view shows, such as hints.",
}
_OF_A_BOT = ("rules", "seeds", "questions")  # Its name says all the rest.


class TableCell(NamedTuple):
    text: str
    is_bold: bool = False
    marks: str = ""


class ReportTable(NamedTuple):
    name: str
    caption: str
    headings: list[list[str]]  # Each in parts.
    rows: list[tuple[str, list[TableCell]]]


class Study:
    """All the results of a report: the games in one grid, and the quizzes in another."""

    def __init__(self, results: Sequence[RunResult]) -> None:
        self.results = named_apart(results)
        self.players = list(dict.fromkeys(each.source.name for each in self.results))
        self.games = Grid([each for each in self.results if not each.quiz])
        self.quizzes = Grid([each for each in self.results if each.quiz])
        self.grids = [grid for grid in (self.games, self.quizzes) if grid.results]

    def has_skills(self, result: RunResult) -> bool:
        """A quiz measures skills better than games do, so games are judged only without one."""
        own = result.source.name, result.settings.rules, Condition.of(result).view
        quizzes = (each for each in self.quizzes.results if each.values and not result.quiz)
        quizzed = ((q.source.name, q.settings.rules, Condition.of(q).view) for q in quizzes)
        return bool(result.values) and own not in quizzed

    def tables(self) -> Iterator[ReportTable]:
        games, quizzes = self.games, self.quizzes
        if games.results:
            lead = f"Mean score{_over(games, 'game')}, with its 95% margin."
            yield _table("scores", lead, games, _scored, shared="seeds")
        if quizzes.results:
            lead = f"Accuracy in the quiz{_over(quizzes, 'position')}, with its 95% margin."
            yield _table("quiz", lead, quizzes, _scored, shared="positions")
        played = [each.totals for each in games.results if each.totals]
        if any(each.cost_per_game_usd for each in played):
            estimates = " A tilde marks an estimate." * any(
                each.cost_is_estimate for each in played
            )
            yield _table("cost", f"The cost of one game, in US dollars.{estimates}", games, _cost)
        if any(each.backup_rate for each in played):
            yield _table(
                "backups", "The share of moves that the backup rule made.", games, _backups
            )

    def differences(self) -> dict[str, dict[str, object]]:
        """Returns each setting in which games, or quizzes, differ from others of their kind."""
        found: dict[str, dict[str, object]] = {}
        for grid in self.grids:
            for key, values in _differences(grid).items():
                found.setdefault(key, {}).update(values)
        return found

    def difference_lines(self) -> Iterator[tuple[str, str]]:
        """Yields each such setting, with its values and who had them."""
        said = set()
        for grid in self.grids:
            by_id = {each.source.id: each for each in grid.results if each.values}
            for key, values in _differences(grid).items():
                counted = (run for run in values if key in _OF_A_BOT or not by_id[run].is_bot)
                groups = by_value({run: values[run] for run in counted})
                texts = value_texts([value for value, _ in groups])
                if key not in Condition._fields:  # The columns say who had those.
                    holders = _holders([[by_id[run] for run in runs] for _, runs in groups], grid)
                    texts = [f"{text} ({who})" for text, who in zip(texts, holders, strict=True)]
                line = "; ".join(texts)
                if len(groups) > 1 and (key, line) not in said:
                    said.add((key, line))
                    yield key, line if grid is self.grids[0] else f"in the quiz, {line}"


def _differences(grid: Grid) -> dict[str, dict[str, object]]:
    def facts(result: RunResult) -> dict[str, object]:
        size = {"questions": len(result.values)} if result.quiz else {}
        return (
            run_facts(
                result.settings,
                () if result.quiz else result.values,
                result.served_by,
                result.totals.providers if result.totals else (),
            )
            | size
        )

    return differences({each.source.id: facts(each) for each in grid.results if each.values})


def _holders(groups: list[list[RunResult]], grid: Grid) -> list[str]:
    """Names each group of results as briefly as it can: by rows, by columns, or one by one."""
    everyone = [result for group in groups for result in group]

    def row(result: RunResult) -> str:
        return result.source.name

    def column(result: RunResult) -> str:
        return grid.heading(Condition.of(result))

    def names(group: list[RunResult]) -> list[str]:
        for name_of in (row, column):
            own = list(dict.fromkeys(map(name_of, group)))
            if all(each in group for each in everyone if name_of(each) in own):
                return own
        return [f"{row(each)} in {column(each)}" for each in group]

    found = list(map(names, groups))
    longest = max(found, key=len, default=[])
    quoted = ([f"\u201c{name}\u201d" if "," in name else name for name in each] for each in found)
    return [
        "the others" if each is longest and len(each) > 3 else listing(texts)
        for each, texts in zip(found, quoted, strict=True)
    ]


def _over(grid: Grid, noun: str) -> str:
    sizes = sorted({len(each.values) for each in grid.results if each.values})
    fewest = f"{sizes[0]:,} to " if len(sizes) > 1 else ""
    return f" over {fewest}{count(sizes[-1], noun)}" if sizes else ""


def _table(
    name: str, lead: str, grid: Grid, cell_of: Callable[[Square], TableCell], shared: str = ""
) -> ReportTable:
    def cell(square: Square | None) -> TableCell:
        if square is None:
            return TableCell("\u2013")
        return cell_of(square) if square.result.values else TableCell("missing")

    rows = [(grid.label(row), list(map(cell, grid.squares_of(row)))) for row in grid.rows]
    cells = [each for _, row in rows for each in row]
    notes = [_BOLD] * any(each.is_bold for each in cells)
    notes += [
        text.format(shared) for mark, text in _MARKS.items() if any(mark in c.marks for c in cells)
    ]
    headings = list(map(grid.heading_parts, grid.columns))
    return ReportTable(name, " ".join([lead, *notes]), headings, rows)


def _scored(square: Square) -> TableCell:
    marks = TIED * square.is_tied + SAW_MORE * square.saw_more
    return TableCell(square.result.score_text, square.is_best, marks)


def _cost(square: Square) -> TableCell:
    totals, usd = square.result.totals, square.result.cost_per_game_usd
    return TableCell(
        "unknown" if usd is None else "~" * bool(totals and totals.cost_is_estimate) + money(usd)
    )


def _backups(square: Square) -> TableCell:
    assert square.result.totals
    return TableCell(percent_text(square.result.totals.backup_rate))
