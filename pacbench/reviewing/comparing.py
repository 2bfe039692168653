"""`compare`: whether the differences between runs are real, or could be luck."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from pacbench.analysis.comparison import SIGNIFICANCE, Difference, difference_of, holm, p_text
from pacbench.errors import ReplayError, UsageError
from pacbench.progress import Teller
from pacbench.quizzing.answers import is_quiz_file, read_answers
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.runs import load_run, run_paths
from pacbench.report import Report
from pacbench.text import count


class _Units(NamedTuple):
    noun: str
    shared: str
    figure: str  # A format, without its sign.
    results: str


_GAMES = _Units("game", "seeds", ",.0f", "scores")
_QUIZ = _Units("question", "positions", ".1%", "marks")


@dataclass(frozen=True, kw_only=True)
class Pair(Difference):
    """Run `a` less run `b`. The verdict rests on the p-value as adjusted for all the pairs."""

    a: str
    b: str
    adjusted_p_value: float | None
    verdict: str

    @property
    def is_real(self) -> bool:
        return self.adjusted_p_value is not None and self.adjusted_p_value < SIGNIFICANCE


class Comparison(Report):
    """What `compare` returns. `pairs` has an item for each two runs.

    A pair has `a`, `b`, the `difference` of their means, its 95% `interval`, a `p_value`, `is_real`
    and a `verdict` in words. Of two runs, `a` is the first. Of more, it is the better.
    """

    def __init__(self, runs: list[tuple[str, dict[int, int]]], units: _Units) -> None:
        is_many = len(runs) > 2
        self._runs = sorted(runs, key=lambda run: -fmean(run[1].values())) if is_many else runs
        self._units = units
        pairs = [(a, b, difference_of(x, y)) for (a, x), (b, y) in combinations(self._runs, 2)]
        adjusted = holm([found.p_value for *_, found in pairs])
        self.pairs = []
        for (a, b, found), p_value in zip(pairs, adjusted, strict=True):
            # The estimate of games is for one comparison alone.
            judged = replace(found, p_value=p_value, games_to_settle=None) if is_many else found
            verdict = _verdict(judged, a, b, units)
            self.pairs.append(
                Pair(**vars(found), a=a, b=b, adjusted_p_value=p_value, verdict=verdict)
            )

    def _fields(self) -> dict[str, Any]:
        pairs = list(map(asdict, self.pairs))
        if len(pairs) == 1:
            return {k: v for k, v in pairs[0].items() if k not in ("a", "b", "adjusted_p_value")}
        runs = [
            {"id": run, "mean": fmean(each.values()), "games": len(each)}
            for run, each in self._runs
        ]
        return {"runs": runs, "comparisons": pairs}

    def _lines(self) -> Iterator[str]:
        figure, noun = self._units.figure, self._units.noun
        if len(self.pairs) == 1:
            (pair,) = self.pairs
            yield f"A           {pair.mean_a:{figure}} over {count(pair.games_a, noun)} in {pair.a}"
            yield f"B           {pair.mean_b:{figure}} over {count(pair.games_b, noun)} in {pair.b}"
            yield from [f"Difference  {_difference_text(pair, self._units)}", pair.verdict]
            return
        for run, each in self._runs:
            yield f"{fmean(each.values()):>10{figure}} over {count(len(each), noun)} in {run}"
        for pair in self.pairs:
            line = f"{pair.a} less {pair.b}: {_difference_text(pair, self._units)}"
            yield from ["", line, f"  {pair.verdict}"]
        yield ""
        yield (
            f"Each p is corrected for {len(self.pairs)} comparisons, by Holm's method. "
            "The intervals are not."
        )


def compare(*runs: str | os.PathLike[str], verbose: bool = False) -> Comparison:
    """Tell whether two or more runs really differ.

    Each is a folder of games or a single game, or else each is a quiz file.

    Raises ReplayError if a run cannot be read or does not verify, or if the quiz files share no
    position. Raises UsageError for fewer than two runs or a mix of kinds, and TypeError for a run
    that is no path.
    """
    paths = run_paths(runs)
    quizzes = list(filter(is_quiz_file, paths))
    if len(paths) < 2:
        raise UsageError("name at least two runs to compare")
    if 0 < len(quizzes) < len(paths):
        raise UsageError(f"{quizzes[0]} is a quiz file, which compares only with other quiz files")
    units, results = (
        (_QUIZ, _marks(paths)) if quizzes else (_GAMES, _scores(paths, Teller(verbose)))
    )
    names = [os.fsencode(path).decode(errors="replace") for path in paths]
    return Comparison(list(zip(names, results, strict=True)), units)


def _scores(paths: list[str], teller: Teller) -> list[dict[int, int]]:
    runs = [list(load_run(path).values()) for path in paths]
    first, *others = (run[0].settings._replace(player=PlayerInfo("any")) for run in runs)
    if difference := next(filter(None, map(first.difference, others)), None):
        teller.say(f"Warning: the runs were not played alike: in A, {difference}.")
    return [{game.seed: game.ending.score for game in run} for run in runs]


def _marks(paths: list[str]) -> list[dict[int, int]]:
    """On the positions that all have answered, so that every pair is compared alike."""
    files = [read_answers(path) for path in paths]
    shared = set.intersection(*(set(answers.replies) for answers in files))
    if len({answers.quiz for answers in files}) > 1 or not shared:
        raise ReplayError("these quiz files have no position in common")
    return [
        {
            move.decision: int(move.is_right)
            for move in answers.review("").moves
            if move.decision in shared
        }
        for answers in files
    ]


def _difference_text(found: Pair, units: _Units) -> str:
    text = f"{found.difference:+{units.figure}}"
    if found.interval is None or found.adjusted_p_value is None:
        return text
    low, high = (f"{end:+{units.figure}}" for end in found.interval)
    method = (
        f"paired on {found.games_a} shared {units.shared}" if found.paired else "unpaired (Welch)"
    )
    return f"{text}, 95% interval {low} to {high}, {p_text(found.adjusted_p_value)}, {method}"


def _verdict(found: Difference, a: str, b: str, units: _Units) -> str:
    one, many = units.noun, f"{units.noun}s"
    if found.interval is None:
        return (
            f"A single {one} says nothing about luck, so there is no verdict: record more {many}."
        )
    if found.interval == (0, 0):
        return f"The {units.results} are identical, so more {many} are unlikely to tell them apart."
    if found.is_real:
        better, worse = (a, b) if found.difference > 0 else (b, a)
        return f"{better} is better than {worse}: these {many} settle it."
    if not found.difference:
        return f"No difference shows: the means are equal, so no number of {many} can be estimated."
    verdict = "Too close to call: the difference could be luck."
    if found.games_to_settle is None:
        return verdict
    return (
        f"{verdict} If it is real, about {found.games_to_settle:,} {many} each would settle it, "
        "four times in five."
    )
