from pathlib import Path
from typing import Any

import click

from pacbench.cli.options import force_option
from pacbench.cli.player_flags import setting_options
from pacbench.errors import UsageError
from pacbench.jobs.reporting.row_files import FORMATS, export_rows
from pacbench.jobs.reporting.rows import UNITS
from pacbench.jobs.reviewing.export import RANKED_SEEDS_IN_TRAINING, export


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--out", "-o", required=True, type=Path, help="The file, or - for stdout.")
@click.option("--per", type=click.Choice(UNITS), help="Write flat rows to analyse instead.")
@click.option("--judge", is_flag=True, help="With --per move, add each move's judgement.")
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS),
    help="With --per, the format. [default: the file's ending, or jsonl]",
)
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
    "--prompt-completion",
    is_flag=True,
    help="Write a `prompt` and a `completion`, for a model with no chat template.",
)
@click.option(
    "--allow",
    type=click.Choice([RANKED_SEEDS_IN_TRAINING]),
    help="Export a folder's games on the leaderboard's seeds too.",
)
@force_option
def command(
    runs: tuple[str, ...],
    out: Path,
    per: str | None,
    judge: bool,
    form: str | None,
    force: bool,
    **of_training: Any,
) -> None:
    """Write rows from verified games, to train on or to analyse.

    A training row holds a request, the move, the odds and what happened next. Backup moves are left
    out. With --per, there is a flat row for each run, game or move of any runs, with its settings.
    """
    if per:
        if given := [key.replace("_", "-") for key, value in of_training.items() if value]:
            raise UsageError(f"--{given[0]} is for training rows, and not for --per")
        export_rows(runs, out, per, judge=judge, form=form, force=force)
    elif judge or form or len(runs) > 1 or out.suffix.lower() == ".csv":
        raise UsageError(
            "training rows come from one run, as JSON Lines: for other rows, add --per"
        )
    else:
        export(runs[0], out, force=force, **of_training)
