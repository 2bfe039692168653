import asyncio
import json
import os
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import orjson

from pacbench.analysis.totals import total
from pacbench.cli.console import remark, result
from pacbench.cli.options import endpoint_options, require_utf8
from pacbench.cli.progress import showing_progress
from pacbench.errors import PacbenchError, UsageError
from pacbench.players.access import Access
from pacbench.players.bots import BOTS, bot
from pacbench.players.protocols import PROTOCOLS, guess_protocol
from pacbench.questions.observation import FULL, VIEWS
from pacbench.questions.prompts import DEFAULT_PROMPT
from pacbench.recording.output import Credits, Output
from pacbench.recording.report import result_lines, warnings
from pacbench.recording.session import Session
from pacbench.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS, REALTIME
from pacbench.replay.fields import is_too_deep
from pacbench.replay.player import Player
from pacbench.replay.records import Settings
from pacbench.seeds import parse_seeds
from pacbench.text import count

if TYPE_CHECKING:
    from pacbench.players.endpoint import Endpoint

_SHAPING_FLAGS = ("protocol", "model", "view", "prefill", "extra_body")
_MAX_PLAYER_BYTES = 65_536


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
@click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: from the URL]")
@click.option("--model", help="The model to ask for.")
@click.option("--view", type=click.Choice(VIEWS), help="`routes` leaves the board out.")
@click.option("--prefill", metavar="TEXT", help="Start a chat model's reply for it.")
@click.option("--extra-body", metavar="JSON", help="Fields to add to every request.")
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
        for flag in _SHAPING_FLAGS:
            if flags[flag] is not None:
                raise UsageError(f"--{flag.replace('_', '-')} is for endpoints, not for a bot")
        settings = Settings(clock, deadline_ms, Player("bot", name))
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
    protocol = flags["protocol"] or guess_protocol(access.url)
    require_utf8(model=flags["model"], prefill=flags["prefill"], extra_body=flags["extra_body"])
    if flags["prefill"] and not PROTOCOLS[protocol].is_text:
        raise UsageError(f"--prefill is for the chat protocol, and this is {protocol}")
    extra_body = _parse_extra_body(flags["extra_body"])
    player = Player(
        protocol,
        flags["model"],
        flags["view"] or FULL,
        DEFAULT_PROMPT,
        flags["prefill"] or None,
        extra_body or None,
    )
    stored = orjson.dumps(player.header())
    if access.holds_secret(stored.decode()):
        raise UsageError(
            "--model, --prefill and --extra-body are stored in every replay, and one holds the key"
        )
    if len(stored) > _MAX_PLAYER_BYTES:
        raise UsageError("--model, --prefill and --extra-body must come to less than 64 KiB")
    from pacbench.players.endpoint import Endpoint

    parallel = flags["parallel"] or (4 if access.is_https else 1)
    return Endpoint(
        access, PROTOCOLS[protocol], flags["patience"], flags["max_rpm"], parallel, remark
    ), player


def _parse_extra_body(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        fields = orjson.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"--extra-body is not valid JSON at column {error.colno} ({error.msg})"
        ) from None
    if not isinstance(fields, dict) or is_too_deep(fields, 16):
        raise UsageError('--extra-body must be a plain JSON object, such as {"seed": 1}')
    for key in ("messages", "state", "input", "questions", "model", "stream"):
        if key in fields:
            raise UsageError(f'--extra-body cannot set "{key}", which pacbench decides')
    return fields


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
