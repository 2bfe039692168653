import sys
from pathlib import Path
from typing import Any

import click

from pacbench._util.console import command_line, result
from pacbench.cli.options import json_option, report_text, rules_option
from pacbench.cli.player_flags import job_options, parallel_option, player_options, take_player
from pacbench.errors import UsageError
from pacbench.jobs.forecasting import forecast
from pacbench.jobs.quizzing.job import quiz
from pacbench.jobs.quizzing.sets import LEAST_QUESTIONS, USUAL_QUESTIONS


@click.command()
@click.argument("player")
@click.option("--out", "-o", type=Path, help="The .jsonl file for the answers.")
@click.option(
    "--questions",
    type=click.IntRange(LEAST_QUESTIONS),
    default=USUAL_QUESTIONS,
    show_default=True,
    help="Up to 2,000, or 400 with --hard.",
)
@click.option("--hard", is_flag=True, help="Ask positions in which only looking ahead is right.")
@parallel_option(help="Requests at once. [default: 4 for http, 16 for https, what fits for hf/]")
@rules_option
@player_options
@job_options
@json_option
def command(player: str, out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Ask fixed, solved positions, for a first look at a model.

    PLAYER is as for `record`. Time is not scored. Run the same command again to resume.
    """
    chosen = take_player(player, flags, dry_run)
    if dry_run:
        sys.stdout.write(report_text(forecast(chosen, out, **flags, verbose=True), as_json))
        return
    if out is None:
        raise UsageError("Missing option '--out' / '-o'.")
    sys.stdout.write(report_text(quiz(chosen, out, **flags, verbose=True), as_json))
    if not as_json:
        result(f"Next        {command_line('review', out)}")
