import sys
from pathlib import Path

import click

from pacbench.cli.options import json_option
from pacbench.ranking.formats import FORMATS
from pacbench.ranking.leaderboard import leaderboard


@click.command()
@click.argument("folder", type=Path, default="replays", metavar="[DIR]")
@click.option(
    "--format", "form", type=click.Choice(list(FORMATS)), default="table", show_default=True
)
@click.option("--details", is_flag=True, help="Add all the other figures to the tables.")
@json_option
def command(folder: Path, form: str, details: bool, as_json: bool) -> None:
    """Rank the entries in DIR, from re-simulated games.

    DIR holds a folder for each entry, and is replays by default.
    """
    board = leaderboard(folder, verbose=True)
    sys.stdout.write(board.text("json" if as_json else form, details=details))
