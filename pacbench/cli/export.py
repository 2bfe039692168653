from pathlib import Path
from typing import Any

import click

from pacbench.cli.options import force_option
from pacbench.cli.player_flags import setting_options
from pacbench.jobs.reviewing.export import RANKED_SEEDS_IN_TRAINING, export


@click.command()
@click.argument("run")
@click.option("--out", "-o", required=True, type=Path, help="A JSON Lines file, or - for stdout.")
@setting_options(["protocol"], "the run's, or odds")
@setting_options(["view"], "the run's, or full")
@setting_options(["prompt"], "the run's, or 1")
@setting_options(["wording"], "a language model's own, or else 2 for a text protocol")
@setting_options(["memory"], "the run's")
@click.option(
    "--messages-only",
    is_flag=True,
    help="Write chat `messages` and nothing else, as fine-tuning services want.",
)
@click.option(
    "--allow",
    type=click.Choice([RANKED_SEEDS_IN_TRAINING]),
    help="Export a folder's games on the leaderboard's seeds too.",
)
@force_option
def command(run: str, out: Path, **flags: Any) -> None:
    """Write training rows from verified games.

    A row holds a request, the move, the odds and what happened next. Backup moves are left out.
    """
    export(run, out, **flags)
