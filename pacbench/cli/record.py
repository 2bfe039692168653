import sys
from pathlib import Path
from typing import Any

import click

from pacbench._util.console import command_line, write_or_give_up
from pacbench._util.text import printable
from pacbench.cli.options import json_option, report_text, rules_option
from pacbench.cli.player_flags import job_options, parallel_option, player_options, take_player
from pacbench.errors import UsageError
from pacbench.game.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS
from pacbench.game.seeds import file_name, parse_seeds
from pacbench.jobs.recording.job import record
from pacbench.jobs.recording.results import Recording


@click.command()
@click.argument("player")
@click.option("--out", "-o", type=Path, help="A folder, or a .zst file for one game.")
@click.option("--seeds", help="As in 0-99, 7 or 1,5-9. [default: 0-99, or 0 for a file]")
@parallel_option(help="Games at once. [default: 1 for http, and 4 for https unless they queue]")
@click.option(
    "--clock",
    type=click.Choice(list(DEFAULT_DEADLINE_MS)),
    help="On the paused clock the ghosts wait for the answer. [default: realtime]",
)
@click.option(
    "--deadline-ms",
    type=click.IntRange(1, MAX_DEADLINE_MS),
    help="When the backup rule moves. [default: 2000, or 30000 when paused]",
)
@rules_option
@player_options
@job_options
@click.option("--name", help="The name on the leaderboard. [default: the folder's]")
@click.option("--by", metavar="LOGIN", help="Your GitHub login.")
@click.option("--url", help="An https page about the model.")
@click.option(
    "--trained/--untrained", default=None, help="Whether the model was trained on pacbench."
)
@json_option
def command(player: str, out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Play games and record them.

    PLAYER is PROVIDER/MODEL, as in anthropic/claude-haiku-5-5, or an endpoint's URL. It may also be
    hf/NAME or hf/FOLDER for a Hugging Face model, or bot:backup, bot:habit, bot:random,
    bot:greedy, bot:hints, bot:hints-2, bot:flood, bot:fog, bot:fog-map, bot:fair or bot:search.
    Run the same command again to resume, even in the middle of a game. Some stored questions are
    asked again, to check that the model is the same.
    """
    if flags["seeds"] is not None:
        flags["seeds"] = parse_seeds(flags["seeds"])
    chosen = take_player(player, flags, dry_run)
    if dry_run:
        from pacbench.jobs.forecasting import forecast

        sys.stdout.write(report_text(forecast(chosen, out, **flags, verbose=True), as_json))
        return
    if out is None:
        raise UsageError("Missing option '--out' / '-o'.")
    games = record(chosen, out, **flags, verbose=True)
    # The games are the result, so the run is a success even if nobody reads this.
    write_or_give_up(sys.stdout, report_text(games, as_json) + ("" if as_json else _next(games)))


def _next(games: Recording) -> str:
    worst = min(games, key=lambda game: (game.score, game.seed))
    file = games.path / file_name(worst.seed) if games.path.is_dir() else games.path
    lines = [
        f"Next        {command_line('verify', games.path)}",
        f"            {command_line('review', games.path)}",
        f"            {command_line('watch', file)}",
    ]
    return "".join(f"{printable(line)}\n" for line in lines)
