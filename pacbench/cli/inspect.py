import sys

import click

from pacbench._util.console import remark
from pacbench._util.text import json_text
from pacbench.cli.options import json_option
from pacbench.game.build import IS_COMPILED, SLOW_JUDGING
from pacbench.game.replay.batch import load_one_game
from pacbench.jobs.reviewing.inspection import Inspection

_QUICK_TO_JUDGE = 100  # decisions


@click.command()
@click.argument("file")
@json_option
def command(file: str, as_json: bool) -> None:
    """Show a game's decisions, and why he died."""
    replay = load_one_game(file)
    if not IS_COMPILED and len(replay.decisions) > _QUICK_TO_JUDGE:
        remark(SLOW_JUDGING)
    found = Inspection(replay)
    sys.stdout.write(json_text(found.to_dict()) if as_json else f"{found}\n")
