import sys
from dataclasses import asdict, replace
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import click

from pacbench.analysis.quiz_file import is_quiz_file, read_answers
from pacbench.cli.console import remark, result
from pacbench.errors import ReplayError, UsageError
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.runs import load_run
from pacbench.text import count, json_text

if TYPE_CHECKING:
    from pacbench.analysis.comparison import Comparison


class _Units(NamedTuple):
    noun: str
    shared: str
    figure: str  # A format, without its sign.
    results: str


_GAMES = _Units("game", "seeds", ",.0f", "scores")
_QUIZ = _Units("question", "positions", ".1%", "marks")


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="A B [C...]")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(runs: tuple[str, ...], as_json: bool) -> None:
    """Tell whether the differences between runs are real.

    Each is a folder of games or a single game, or else each is a quiz file.
    """
    quizzes = list(filter(is_quiz_file, runs))
    if len(runs) < 2:
        raise UsageError("name at least two runs to compare")
    if 0 < len(quizzes) < len(runs):
        raise UsageError(f"{quizzes[0]} is a quiz file, which compares only with other quiz files")
    units, results = (_QUIZ, _marks(runs)) if quizzes else (_GAMES, _scores(runs))
    if len(runs) == 2:
        _show_pair(runs, results, units, as_json)
    else:
        _show_all_pairs(runs, results, units, as_json)


def _scores(paths: tuple[str, ...]) -> list[dict[int, int]]:
    runs = [list(load_run(path).values()) for path in paths]
    first, *others = (run[0].settings._replace(player=PlayerInfo("any")) for run in runs)
    if difference := next(filter(None, map(first.difference, others)), None):
        remark(f"Warning: the runs were not played alike: in A, {difference}.")
    return [{game.seed: game.ending.score for game in run} for run in runs]


def _marks(paths: tuple[str, ...]) -> list[dict[int, int]]:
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


def _show_pair(
    runs: tuple[str, ...], results: list[dict[int, int]], units: _Units, as_json: bool
) -> None:
    from pacbench.analysis.comparison import compare

    (a, b), found = runs, compare(*results)
    verdict = _verdict(found, a, b, units)
    if as_json:
        sys.stdout.write(json_text(asdict(found) | {"verdict": verdict}, indent=True))
        return
    result(
        f"A           {found.mean_a:{units.figure}} over {count(found.games_a, units.noun)} in {a}"
    )
    result(
        f"B           {found.mean_b:{units.figure}} over {count(found.games_b, units.noun)} in {b}"
    )
    result(f"Difference  {_difference_text(found, units)}")
    result(verdict)


def _show_all_pairs(
    runs: tuple[str, ...], results: list[dict[int, int]], units: _Units, as_json: bool
) -> None:
    from pacbench.analysis.comparison import compare, holm

    best_first = sorted(zip(runs, results, strict=True), key=lambda run: -fmean(run[1].values()))
    pairs = [(a, b, compare(x, y)) for (a, x), (b, y) in combinations(best_first, 2)]
    rows = []
    for (a, b, found), p_value in zip(
        pairs, holm([found.p_value for *_, found in pairs]), strict=True
    ):
        # The estimate of games is for one comparison alone.
        corrected = replace(found, p_value=p_value, games_to_settle=None)
        verdict = _verdict(corrected, a, b, units)
        row = {"a": a, "b": b, **asdict(found), "adjusted_p_value": p_value, "verdict": verdict}
        rows.append((row, f"{a} less {b}: {_difference_text(corrected, units)}"))
    listed = [
        {"id": run, "mean": fmean(each.values()), "games": len(each)} for run, each in best_first
    ]
    if as_json:
        sys.stdout.write(
            json_text({"runs": listed, "comparisons": [row for row, _ in rows]}, indent=True)
        )
        return
    for run, each in best_first:
        result(
            f"{fmean(each.values()):>10{units.figure}} over {count(len(each), units.noun)} in {run}"
        )
    for row, line in rows:
        result()
        result(line)
        result(f"  {row['verdict']}")
    result()
    result(
        f"Each p is corrected for {len(rows)} comparisons, by Holm's method. The intervals are not."
    )


def _difference_text(found: "Comparison", units: _Units) -> str:
    from pacbench.analysis.comparison import p_text

    text = f"{found.difference:+{units.figure}}"
    if found.interval is None or found.p_value is None:
        return text
    low, high = (f"{end:+{units.figure}}" for end in found.interval)
    method = (
        f"paired on {found.games_a} shared {units.shared}" if found.paired else "unpaired (Welch)"
    )
    return f"{text}, 95% interval {low} to {high}, {p_text(found.p_value)}, {method}"


def _verdict(found: "Comparison", a: str, b: str, units: _Units) -> str:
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
