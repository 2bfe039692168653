import os
import sys
from pathlib import Path

import click

from pacbench.analysis.findings import findings
from pacbench.analysis.game_review import JudgedGame
from pacbench.analysis.quiz_file import is_quiz_file, read_answers
from pacbench.analysis.review import Review, review_games, sample_of
from pacbench.analysis.review_text import move_text, review_fields, table_lines
from pacbench.build import IS_COMPILED, SLOW_JUDGING
from pacbench.cli.console import command_line, remark, result
from pacbench.cli.progress import Status, showing
from pacbench.replay.runs import load_run
from pacbench.text import json_text, printable


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Judge at most N questions of each run, in whole games, and at least one game.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(runs: tuple[str, ...], sample: int | None, as_json: bool) -> None:
    """Say what a model is bad at, by judging its moves.

    A RUN is a folder of games, one game, or a quiz file. No request is sent.
    """
    names = [Path(os.fsencode(os.path.abspath(run)).decode(errors="replace")).name for run in runs]
    ids = names if len(set(names)) == len(names) else [printable(run) for run in runs]
    games = {run: _games_of(run, sample) for run in runs if not is_quiz_file(run)}
    if games and not IS_COMPILED:
        remark(f"{SLOW_JUDGING} --sample bounds the work.")
    reviews = [
        _judge(run_id, games[run]) if run in games else read_answers(run).review(run_id, sample)
        for run, run_id in zip(runs, ids, strict=True)
    ]
    if as_json:
        sys.stdout.write(json_text({"runs": list(map(review_fields, reviews))}, indent=True))
        return
    for review in reviews:
        result(review.id)
        found = [f"{number}. {each.text}" for number, each in enumerate(findings(review), 1)]
        for line in found or ["These moves show no clear fault."]:
            result(f"  {line}")
        result()
    for line in table_lines(reviews):
        result(line)
    for review in reviews:
        _show_worst_moves(review)


def _games_of(run: str, sample: int | None) -> list[str]:
    return sample_of({file: game.ending for file, game in load_run(run).items()}, sample)


def _judge(run_id: str, files: list[str]) -> Review:
    done = 0

    def on_game(_: JudgedGame) -> None:
        nonlocal done
        done += 1
        report(False)

    with showing(len(files), lambda: Status(done, f"{done}/{len(files)} games judged")) as report:
        return review_games(run_id, files, on_game)


def _show_worst_moves(review: Review) -> None:
    if worst := review.worst_moves:
        result()
        result(f"The worst moves of {review.id}")
    for move in worst:
        if file := review.files.get(move.seed):
            result(f"  Seed {move.seed}, decision {move.decision}: {move_text(move)}.")
            result(f"    {command_line('watch', file, '--decision', move.decision)}")
        else:
            result(f"  Position {move.decision}: {move_text(move)}.")
