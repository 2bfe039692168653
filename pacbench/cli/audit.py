import sys
from functools import partial
from typing import Any

import click

from pacbench.cli.options import Number, json_option, report_text
from pacbench.cli.player_flags import job_options, parallel_option, setting_options, take_player
from pacbench.game.replay.player_info import CHECKPOINT_KEYS, STORED_SETTINGS
from pacbench.game.seeds import MAX_GAMES
from pacbench.jobs.auditing.job import audit
from pacbench.jobs.auditing.plan import USUAL_SAMPLE
from pacbench.jobs.auditing.verdict import FAILED, INCONCLUSIVE, PASSED, Audit
from pacbench.jobs.forecasting import forecast_audit
from pacbench.players.roster import TYPED_SETTINGS

_EXIT_CODES = {PASSED: 0, FAILED: 1, INCONCLUSIVE: 3}
_FROM_THE_RUN = {"protocol", "model", *STORED_SETTINGS}.difference(CHECKPOINT_KEYS)


@click.command()
@click.argument("run")
@click.argument("player")
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=USUAL_SAMPLE,
    show_default=True,
    help="Questions to start with.",
)
@click.option(
    "--min-agreement",
    type=Number(0, 1),
    help="Judge by agreement alone, and fail if it is clearly below this.",
)
@click.option(
    "--fresh",
    type=click.IntRange(2, MAX_GAMES),
    metavar="N",
    help="Also play N unseen seeds, and fail if they score clearly less.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    help="Draws the sample and any unkept fresh seeds. [default: a random one]",
)
@click.option(
    "--keep", is_flag=True, help="Store the fresh games in RUN/fresh, which ranks on 100 or more."
)
@click.option("--by", metavar="LOGIN", help="Your GitHub login, for --keep.")
@click.option(
    "--send-extra-body", is_flag=True, help="Send the run's extra_body, which may raise the cost."
)
@parallel_option(help="Fresh games at once. [default: as for `record`]")
@setting_options(["protocol", "model"], "the run's")
@setting_options(key for key in TYPED_SETTINGS if key not in _FROM_THE_RUN)
@job_options
@json_option
def command(
    run: str, player: str, keep: bool, by: str | None, dry_run: bool, as_json: bool, **flags: Any
) -> int:
    """Ask a live model a run's questions again.

    PLAYER is as for `record`. This finds what verification cannot: another player's games under a
    model's name, false timings, and with --fresh, memorised seeds and re-rolled games. Run the
    same command again to resume.
    """
    chosen = take_player(player, flags, dry_run)
    job = forecast_audit if dry_run else partial(audit, keep=keep, by=by)
    found = job(run, chosen, **flags, verbose=True)
    sys.stdout.write(report_text(found, as_json))
    return _EXIT_CODES[found.verdict] if isinstance(found, Audit) else 0
