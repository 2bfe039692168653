import asyncio
import os
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pacbench.analysis.totals import total
from pacbench.cli.console import remark, result
from pacbench.cli.options import endpoint_options
from pacbench.cli.progress import showing_progress
from pacbench.cli.shaping import bot_player, endpoint_player, shaping_options
from pacbench.errors import PacbenchError
from pacbench.players.access import Access
from pacbench.players.bots import BOTS, bot
from pacbench.players.protocols import PROTOCOLS
from pacbench.recording.output import Credits, Output
from pacbench.recording.report import result_lines, warnings
from pacbench.recording.session import Session
from pacbench.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS, REALTIME
from pacbench.replay.player import Player
from pacbench.replay.records import MAX_THOUGHT_LENGTH, USUAL_THOUGHT_LENGTH, Settings
from pacbench.seeds import parse_seeds
from pacbench.text import count

if TYPE_CHECKING:
    from pacbench.players.endpoint import Endpoint


@click.command()
@click.argument("player")
@click.option(
    "--out", "-o", required=True, type=Path, help="A folder, or a .zst file for one game."
)
@click.option("--seeds", help="As in 0-99, 7 or 1,5-9. [default: 0-99, or 0 for a file]")
@click.option(
    "--parallel",
    type=click.IntRange(1, 256),
    help="Games at once. [default: 1 for http, 4 for https]",
)
@click.option(
    "--clock",
    type=click.Choice(list(DEFAULT_DEADLINE_MS)),
    default=REALTIME,
    show_default=True,
    help="On the paused clock the ghosts wait for the answer.",
)
@click.option(
    "--deadline-ms",
    type=click.IntRange(1, MAX_DEADLINE_MS),
    help="When the backup rule moves. [default: 2000, or 30000 when paused]",
)
@shaping_options
@click.option(
    "--keep-thoughts",
    type=click.IntRange(0, MAX_THOUGHT_LENGTH),
    default=USUAL_THOUGHT_LENGTH,
    show_default=True,
    metavar="N",
    help="Store the last N characters of each thought.",
)
@endpoint_options
@click.option("--name", help="The name on the leaderboard. [default: the folder's]")
@click.option("--by", metavar="LOGIN", help="Your GitHub login.")
@click.option("--url", help="An https page about the model.")
def command(player: str, out: Path, seeds: str | None, clock: str, **flags: Any) -> None:
    """Play games and record them.

    PLAYER is an endpoint's URL, or bot:backup, bot:random, bot:greedy or bot:search. Run the same
    command again to resume: finished games are kept, and never played twice.
    """
    chosen = None if seeds is None else parse_seeds(seeds)
    output = Output(out, chosen, Credits(flags["name"], flags["by"], flags["url"]))
    deadline_ms = flags["deadline_ms"] or DEFAULT_DEADLINE_MS[clock]
    if player.startswith("bot:") or player in BOTS:
        name = player.removeprefix("bot:")
        ask = bot(name)
        settings = Settings(clock, deadline_ms, bot_player(name, flags))
        _record(output, settings, 1, lambda session: session.record_in_process(ask))
    else:
        endpoint, described = _endpoint(player, flags)
        _record(
            output,
            Settings(clock, deadline_ms, described),
            endpoint.games_at_once,
            lambda session: asyncio.run(session.record_endpoint(endpoint)),
        )


def _endpoint(url: str, flags: dict[str, Any]) -> tuple["Endpoint", Player]:
    access = Access(url, flags["api_key_env"], flags["header_env"])
    player = endpoint_player(access, flags)
    from pacbench.players.endpoint import Endpoint

    parallel = flags["parallel"] or (4 if access.is_https else 1)
    return Endpoint(
        access,
        PROTOCOLS[player.protocol],
        flags["patience"],
        flags["max_rpm"],
        parallel,
        remark,
        flags["keep_thoughts"],
    ), player


def _record(
    output: Output, settings: Settings, parallel: int, play: Callable[[Session], None]
) -> None:
    with output.opened():
        session = Session(output, settings, remark, showing_progress)
        run = session.run
        try:
            play(session)
        except (PacbenchError, KeyboardInterrupt) as error:
            kept = (
                f"Kept {count(len(run.games), 'finished game')} in {output.path}. "
                "Run the same command to resume."
            )
            if run.games and isinstance(error, KeyboardInterrupt):
                remark(kept)
            elif run.games:
                error.add_note(kept)
            raise
    games = list(run.games.values())
    totals = total(games)
    for line in result_lines(totals, settings):
        result(line)
    at_once = min(parallel, len(run.to_play))
    for warning in warnings(totals, at_once, session.warm_latency_ms, run.failures.last_detail):
        remark(f"Warning: {warning}")
    worst = output.path_of(min(games, key=lambda game: (game.ending.score, game.seed)).seed)
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    result(f"Next        {quote(['pacbench', 'verify', str(output.path)])}")
    result(f"            {quote(['pacbench', 'watch', str(worst)])}")
