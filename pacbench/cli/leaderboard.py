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
@json_option
def command(folder: Path, form: str, as_json: bool) -> None:
    """Rank the entries in DIR, from re-simulated games.

    DIR holds a folder for each entry, and is replays by default.
    """
    sys.stdout.write(leaderboard(folder, verbose=True).text("json" if as_json else form))
