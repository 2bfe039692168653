import sys

import click

from pacbench.cli.options import json_option, report_text
from pacbench.jobs.reviewing.reviews import review


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Judge at most N questions of each run, in whole games, and at least one game.",
)
@json_option
def command(runs: tuple[str, ...], sample: int | None, as_json: bool) -> None:
    """Say what a model is bad at, by judging its moves.

    A RUN is a folder of games, one game, or a quiz file. No request is sent.
    """
    sys.stdout.write(report_text(review(*runs, sample=sample, verbose=True), as_json))
