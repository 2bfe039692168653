import sys
from pathlib import Path

import click

from pacbench.cli.options import json_option, report_text
from pacbench.jobs.reporting.job import report


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--out", "-o", required=True, type=Path, help="The folder for the report.")
@json_option
def command(runs: tuple[str, ...], out: Path, as_json: bool) -> None:
    """Write tables and figures for a paper.

    Each RUN is a folder of games, a single game, a quiz file, or a folder of those. Runs with one
    name share a row, and runs that differ in one number are drawn as a curve.
    """
    sys.stdout.write(report_text(report(*runs, out=out, verbose=True), as_json))
