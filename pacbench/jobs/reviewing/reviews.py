"""`review`: what a player is bad at, from its judged moves."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pacbench._util import options
from pacbench._util.console import command_line
from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import path_text, printable, share_text, shorten
from pacbench.analysis import review_text
from pacbench.analysis.game_review import BACKUP, OTHER, WAITING, WRONG_EXIT, Move
from pacbench.analysis.judge import GRAZE, HUNT, judge
from pacbench.analysis.review import SURE, Rate, Review, review_games, sample_of, view_of
from pacbench.analysis.review_text import findings, move_text, rate_fields, skill_scores
from pacbench.errors import UsageError
from pacbench.game.build import IS_COMPILED, SLOW_JUDGING
from pacbench.game.replay.batch import load_run, run_paths
from pacbench.jobs.quizzing.answers import read_answers
from pacbench.jobs.quizzing.recognising import is_quiz_file
from pacbench.jobs.quizzing.sets import positions
from pacbench.prompts.questions.views import FOG

_CAUSES = {WRONG_EXIT: "a wrong exit", WAITING: "waiting", BACKUP: "a backup move", OTHER: "other"}


class RunReview:
    """One run's part of a review. The whole review's `to_dict()` has its other figures."""

    def __init__(self, review: Review) -> None:
        self.id = review.id
        self.skills = skill_scores(review)
        self.findings = findings(review)
        self._cautions = _cautions(review)

    def __repr__(self) -> str:
        found = [f"{number}. {each.text}" for number, each in enumerate(self.findings, 1)]
        lines = [f"  {line}" for line in found or ["These moves show no clear fault."]]
        lines += [f"  {caution}" for caution in self._cautions]
        return "\n".join([printable(self.id), *lines])


class Reviews(Report):
    """What `review` returns. Each of its `runs` has an `id`, `skills` and `findings`."""

    def __init__(self, reviews: list[Review]) -> None:
        self.runs = list(map(RunReview, reviews))
        self._reviews = reviews

    def _fields(self) -> dict[str, Any]:
        return {"runs": list(map(_review_fields, self._reviews))}

    def _lines(self) -> Iterator[str]:
        for run in self.runs:
            yield from [*repr(run).split("\n"), ""]
        yield from _table_lines(self._reviews)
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
    games = {path: load_run(path) for path in paths if not is_quiz_file(path)}
    if games and not IS_COMPILED:
        notifier.say(f"{SLOW_JUDGING} {options.option('sample')} bounds the work.")
    reviews = []
    for path, run_id in zip(paths, map(path_text, ids), strict=True):
        if path in games:
            files = sample_of({file: game.ending for file, game in games[path].items()}, sample)
            with notifier.counting(len(files), "games judged") as on_game:
                reviews.append(review_games(run_id, files, on_game))
        else:
            reviews.append(_quiz_review(path, run_id, sample))
    return Reviews(reviews)


def _quiz_review(path: str, run_id: str, sample: int | None) -> Review:
    """Reviews a quiz file. A set stores no points, so the worst misses are judged again."""
    answers = read_answers(path)
    review = answers.review(run_id, sample)
    review.quiz_file = path
    if any(move.judgement.skill in (GRAZE, HUNT) for move in review.worst_moves):
        return replace(review, moves=[_with_its_loss(move, answers.quiz) for move in review.moves])
    return review


def _with_its_loss(move: Move, quiz: str) -> Move:
    if move.is_right or not move.way or move.judgement.skill not in (GRAZE, HUNT):
        return move
    return move._replace(judgement=judge(positions(quiz)[move.decision].referee(quiz).game))


def _setup(review: Review) -> dict[str, str | None]:
    settings = review.settings
    return {"view": settings and view_of(settings.player), "rules": settings and settings.rules}


def _cautions(review: Review) -> list[str]:
    return [review_text.JUDGED_WITH_FULL_SIGHT] if _setup(review)["view"] == FOG else []


def _review_fields(review: Review) -> dict[str, Any]:
    odds = review.odds
    return {
        "id": review.id,
        **_setup(review),
        "questions": len(review.moves),
        "judged": len(review.judged),
        "games": review.games,
        "skills": {name: score._asdict() for name, score in skill_scores(review).items()},
        "findings": [finding._asdict() for finding in findings(review)],
        "cautions": _cautions(review),
        "wrong_exits_taken": {way: rate_fields(rate) for way, rate in review.biases.items()},
        "dithering": rate_fields(review.dithering) if review.games else None,
        "deaths": {cause: review.deaths[cause] for cause in _CAUSES} if review.games else None,
        "odds": odds and odds._asdict() | {"when_sure": rate_fields(odds.when_sure)},
        "legal_mass": review.legal_mass,
        "worst_moves": [
            {
                "file": review.files.get(move.seed, review.quiz_file),
                "decision": move.decision,
                "skill": move.judgement.skill,
                "move": move.way,
                "right": move.judgement.right,
            }
            for move in review.worst_moves
        ],
    }


def _table_lines(reviews: list[Review]) -> Iterator[str]:
    """Yields the reviews side by side, leaving out the rows that none of them fills."""
    columns = [_column(review) for review in reviews]
    hidden = {label for label in ("View", "Rules") if len({c[label] for c in columns}) == 1}
    played = sum(review.games > 0 for review in reviews)
    hidden |= {label for label, least in [("Deaths by", 1), ("Mean score", 2)] if played < least}
    rows = []
    for label in columns[0]:
        cells = [column[label] for column in columns]
        if label not in hidden and any(cell is not None for cell in cells):
            rows.append([label, *("-" if cell is None else cell for cell in cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _column(review: Review) -> dict[str, str | None]:
    """Returns a review's cells by their row's label. A cell is None where it does not apply."""
    games, odds, mass = review.games, review.odds, review.legal_mass
    cells: dict[str, str | None] = {"": review.id}
    for key, value in _setup(review).items():
        cells[key.title()] = value and printable(shorten(value, 40))
    cells["Mean score"] = f"{review.points / games:,.0f}" if games else None
    cells["Moves"] = f"{len(review.moves):,}, of which {len(review.judged):,} judged"
    cells["Right (95% interval)"] = ""
    for name, skill in review.skills.items():
        cells[f"  {name}: {review_text.SKILL_NOTES[name]}"] = review_text.skill_text(skill)
    cells["Taken when wrong"] = ""
    cells |= {f"  {way}": _rate_text(rate) for way, rate in review.biases.items()}
    cells["Back and forth"] = _rate_text(review.dithering) if games else None
    cells["Deaths by"] = ""
    for cause, name in _CAUSES.items():
        cells[f"  {name}"] = f"{review.deaths[cause]:,}" if games else None
    cells["Odds on fatal exits"] = odds and "-"
    if odds and odds.on_fatal_exits is not None and odds.even_split is not None:
        shares = map(share_text, (odds.on_fatal_exits, odds.even_split))
        cells["Odds on fatal exits"] = "{}, an even split {}".format(*shares)
    cells[f"Right when {share_text(SURE)} sure"] = odds and _rate_text(odds.when_sure)
    cells["Probability on legal moves"] = None if mass is None else review_text.mass_text(mass)
    return cells


def _rate_text(rate: Rate) -> str:
    return f"{share_text(rate.share)} of {rate.questions:,}" if rate.questions else "-"


def _worst_moves(review: Review) -> Iterator[str]:
    if worst := review.worst_moves:
        yield from ["", f"The worst moves of {review.id}"]
    for move in worst:
        if file := review.files.get(move.seed):
            yield f"  Seed {move.seed}, decision {move.decision}: {move_text(move)}."
            yield f"    {command_line('watch', file, '--decision', move.decision)}"
        else:
            yield f"  Position {move.decision}: {move_text(move)}."
            yield f"    {command_line('watch', review.quiz_file, '--position', move.decision)}"
