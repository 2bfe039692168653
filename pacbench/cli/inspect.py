import sys

import click

from pacbench._util.progress import Notifier
from pacbench._util.text import json_text
from pacbench.cli.options import json_option
from pacbench.jobs.reviewing.inspection import inspect_game


@click.command()
@click.argument("file")
@json_option
def command(file: str, as_json: bool) -> None:
    """Show a game's decisions, and why he died."""
    found = inspect_game(file, Notifier(is_verbose=True))
    sys.stdout.write(json_text(found.to_dict()) if as_json else f"{found}\n")
