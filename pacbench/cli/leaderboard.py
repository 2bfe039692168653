import sys
from pathlib import Path

import click

from pacbench.cli.console import remark
from pacbench.submissions.entries import load_entries
from pacbench.submissions.formats import FORMATS
from pacbench.submissions.ranking import rank_entries


@click.command()
@click.argument("folder", type=Path, default="replays", metavar="[DIR]")
@click.option(
    "--format", "form", type=click.Choice(list(FORMATS)), default="table", show_default=True
)
def command(folder: Path, form: str) -> None:
    """Rank the entries in DIR, from re-simulated games.

    DIR holds a folder for each entry, and is replays by default.
    """
    sys.stdout.write(FORMATS[form](rank_entries(load_entries(folder, remark))))
