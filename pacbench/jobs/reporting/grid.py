"""Lays results out with a row for each player and a column for each condition."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from pacbench.analysis.comparison import difference_of
from pacbench.analysis.review import view_of
from pacbench.game.replay.overrides import in_order, labels_of
from pacbench.jobs.reporting.results import RunResult
from pacbench.prompts.questions.views import FOG, VIEWS
from pacbench.ranking.baselines import bot_of
from pacbench.ranking.entries import assistance


class Condition(NamedTuple):
    view: str | None  # None if only bots with full sight, or people, played.
    rules: str  # Or the name of a quiz.
    clock: str | None  # A quiz has none.

    @classmethod
    def of(cls, result: RunResult) -> Self:
        settings = result.settings
        clock = None if result.quiz else settings.clock
        return cls(view_of(settings.player), result.quiz or settings.rules, clock)

    def takes_bot(self, bot: Self) -> bool:
        """No view or clock changes a bot's games, but one in fog belongs only there."""
        return self.rules == bot.rules and (bot.view != FOG or self.view == FOG)


class Square(NamedTuple):
    """A result, as it stands in one column."""

    result: RunResult
    is_best: bool = False
    is_tied: bool = False  # With the best, or if it is the best, with any other.
    saw_more: bool = False  # A bot that had what the column's view lacks.


class Grid:
    """The games, or else the quizzes, of a report."""

    def __init__(self, results: Sequence[RunResult]) -> None:
        self.results = results
        self.rows = list(dict.fromkeys(each.source.name for each in results))
        columns = [Condition.of(each) for each in results if not each.is_bot]
        bots = [Condition.of(each) for each in results if each.is_bot]
        for bot in sorted(bots, key=lambda each: each.view is not None):
            columns += [] if any(each.takes_bot(bot) for each in columns) else [bot]
        order = [Condition.of(each).rules for each in results]
        self.columns = sorted(dict.fromkeys(columns), key=lambda each: order.index(each.rules))
        self.squares: dict[tuple[str, Condition], Square] = {}
        has_models = len(bots) < len(results)
        for column in self.columns:
            here = [each for each in results if _stands_in(each, column)]
            for square in _squares(here, column, has_models):
                self.squares[square.result.source.name, column] = square

    def squares_of(self, row: str) -> list[Square | None]:
        return [self.squares.get((row, column)) for column in self.columns]

    def heading_parts(self, column: Condition) -> list[str]:
        has_both_clocks = len({each.clock for each in self.columns}) > 1
        return [part or "" for part in (column if has_both_clocks else column[:2])]

    def heading(self, column: Condition) -> str:
        return ", ".join(filter(None, self.heading_parts(column)))

    def label(self, row: str) -> str:
        """Returns a player's name, with what a reader must know to weigh its score."""
        own = [each for each in self.results if each.source.name == row]
        players = [each.settings.player for each in own]
        marks = ["trained"] * any(each.source.trained for each in own)
        marks += ["assisted"] * any(map(assistance, players))
        marks += ["agent"] * any(each.agent for each in players)
        marks += sorted({f"with {p.memory}" for p in players if p.memory and p.memory not in row})
        marks += labels_of(in_order(name for each in own for name in each.overrides))
        return f"{row} ({', '.join(marks)})" if marks else row


def _stands_in(result: RunResult, column: Condition) -> bool:
    own = Condition.of(result)
    return column.takes_bot(own) if result.is_bot else own == column


def _squares(column: list[RunResult], condition: Condition, has_models: bool) -> list[Square]:
    """Sets each result against the best, with the test that `compare` makes of two runs."""
    done = [each for each in column if each.values]
    contenders = [each for each in done if not (each.is_bot and has_models)]
    best = _best_of(contenders)

    def square(result: RunResult) -> Square:
        rivals = [each for each in (done if result in best else best) if each is not result]
        tests = (difference_of(result.values, each.values) for each in rivals if result.values)
        is_tied = not all(test.is_real for test in tests)
        view = VIEWS.get(condition.view or "")
        bot = bot_of(result.settings.player)
        has_seen_more = bool(view and bot and bot.saw_more(view.shown))
        return Square(result, result in best, is_tied, has_seen_more)

    return list(map(square, column))


def _best_of(contenders: list[RunResult]) -> list[RunResult]:
    """Returns those with the highest mean, unless another beats that on the seeds they share."""

    def is_beaten(result: RunResult) -> bool:
        others = (each for each in contenders if each.values.keys() != result.values.keys())
        tests = (difference_of(result.values, each.values) for each in others)
        return any(test.is_real and test.difference < 0 for test in tests)

    by_mean = sorted(contenders, key=lambda each: -each.score.mean)
    top = next((each for each in by_mean if not is_beaten(each)), None)
    return [each for each in by_mean if top and each.score.mean == top.score.mean]


def named_apart(results: Sequence[RunResult]) -> list[RunResult]:
    """Adds their paths to the names of results that would otherwise share a square."""

    def place(result: RunResult) -> tuple[str, str]:
        return result.source.name, Condition.of(result).rules

    squares = Counter((place(each), Condition.of(each)) for each in results)
    crowded = {spot for (spot, _), number in squares.items() if number > 1}
    sharing = Counter(map(place, results))
    crowded |= {place(each) for each in results if each.is_bot and sharing[place(each)] > 1}
    return [
        replace(each, source=each.source._replace(name=f"{each.source.name} ({each.source.id})"))
        if place(each) in crowded
        else each
        for each in results
    ]
