import sys

import click

from pacbench.cli.options import json_option, report_text
from pacbench.reviewing.comparing import compare


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="A B [C...]")
@json_option
def command(runs: tuple[str, ...], as_json: bool) -> None:
    """Tell whether the differences between runs are real.

    Each is a folder of games or a single game, or else each is a quiz file.
    """
    sys.stdout.write(report_text(compare(*runs, verbose=True), as_json))
