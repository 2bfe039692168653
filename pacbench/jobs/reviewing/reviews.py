"""`review`: what a player is bad at, from its judged moves."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pacbench._util import options
from pacbench._util.console import command_line
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import path_text, printable
from pacbench.analysis.findings import findings
from pacbench.analysis.review import Review, review_games, sample_of
from pacbench.analysis.review_text import move_text, review_fields, skill_scores, table_lines
from pacbench.errors import UsageError
from pacbench.game.build import IS_COMPILED, SLOW_JUDGING
from pacbench.game.replay.runs import load_run, run_paths
from pacbench.jobs.quizzing.answers import is_quiz_file, read_answers


class RunReview:
    """One run's part of a review. `to_dict()` of the whole has the rest of its figures."""

    def __init__(self, review: Review) -> None:
        self.id = review.id
        self.skills = skill_scores(review)
        self.findings = findings(review)

    def __repr__(self) -> str:
        found = [f"{number}. {each.text}" for number, each in enumerate(self.findings, 1)]
        lines = [f"  {line}" for line in found or ["These moves show no clear fault."]]
        return "\n".join([printable(self.id), *lines])


class Reviews(Report):
    """What `review` returns. Each of its `runs` has an `id`, `skills` and `findings`."""

    def __init__(self, reviews: list[Review]) -> None:
        self.runs = list(map(RunReview, reviews))
        self._reviews = reviews

    def _fields(self) -> dict[str, Any]:
        return {"runs": list(map(review_fields, self._reviews))}

    def _lines(self) -> Iterator[str]:
        for run in self.runs:
            yield from [*repr(run).split("\n"), ""]
        yield from table_lines(self._reviews)
        for each in self._reviews:
            yield from _worst_moves(each)


def review(
    *runs: str | os.PathLike[str], sample: int | None = None, verbose: bool = False
) -> Reviews:
    """Judge the moves of each run, which is a folder of games, one game or a quiz file.

    `sample` judges at most that many questions of each, in whole games, and at least one game.
    `verbose` shows progress. No request is sent.

    Raises ReplayError if a run cannot be read or does not verify. Raises UsageError or TypeError
    for a senseless argument.
    """
    paths, notifier = run_paths(runs), Notifier(verbose)
    if not paths:
        raise UsageError("name at least one run to review")
    sample = None if sample is None else options.whole_number("sample", sample, 1)
    names = [Path(os.path.abspath(path)).name for path in paths]
    ids = names if len(set(names)) == len(names) else [printable(path) for path in paths]
    ids = list(map(path_text, ids))
    games = {path: _games_of(path, sample) for path in paths if not is_quiz_file(path)}
    if games and not IS_COMPILED:
        notifier.say(f"{SLOW_JUDGING} {option('sample')} bounds the work.")
    reviews = []
    for path, run_id in zip(paths, ids, strict=True):
        if path in games:
            with notifier.counting(len(games[path]), "games judged") as on_game:
                reviews.append(review_games(run_id, games[path], on_game))
        else:
            reviews.append(read_answers(path).review(run_id, sample))
    return Reviews(reviews)


def _games_of(run: str, sample: int | None) -> list[str]:
    return sample_of({file: game.ending for file, game in load_run(run).items()}, sample)


def _worst_moves(review: Review) -> Iterator[str]:
    if worst := review.worst_moves:
        yield from ["", f"The worst moves of {review.id}"]
    for move in worst:
        if file := review.files.get(move.seed):
            yield f"  Seed {move.seed}, decision {move.decision}: {move_text(move)}."
            yield f"    {command_line('watch', file, '--decision', move.decision)}"
        else:
            yield f"  Position {move.decision}: {move_text(move)}."
