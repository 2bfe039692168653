import asyncio
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pacbench.analysis.totals import total
from pacbench.cli.connecting import asking_options, connect
from pacbench.cli.console import command_line, remark, result, write_or_give_up
from pacbench.cli.progress import showing_progress
from pacbench.cli.shaping import bot_named, bot_player
from pacbench.errors import PacbenchError, UsageError
from pacbench.players.bots import bot
from pacbench.recording.forecast import forecast_games
from pacbench.recording.output import Credits, Output
from pacbench.recording.recheck import ChangedModelError
from pacbench.recording.report import result_lines, warnings
from pacbench.recording.session import Session
from pacbench.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS, REALTIME
from pacbench.replay.records import Settings
from pacbench.seeds import RANKED_SEEDS, parse_seeds
from pacbench.submissions.entries import lasting_shortfalls
from pacbench.text import count, listing, printable

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint


@click.command()
@click.argument("player")
@click.option("--out", "-o", type=Path, help="A folder, or a .zst file for one game.")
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
@asking_options
@click.option("--name", help="The name on the leaderboard. [default: the folder's]")
@click.option("--by", metavar="LOGIN", help="Your GitHub login.")
@click.option("--url", help="An https page about the model.")
def command(player: str, out: Path | None, seeds: str | None, clock: str, **flags: Any) -> None:
    """Play games and record them.

    PLAYER is an endpoint's URL, or bot:backup, bot:random, bot:greedy or bot:search. Run the same
    command again to resume: no answer is asked for twice.
    """
    if out is None and not flags["dry_run"]:
        raise UsageError("Missing option '--out' / '-o'.")
    chosen = None if seeds is None else parse_seeds(seeds)
    credits = Credits(flags["name"], flags["by"], flags["url"])
    deadline_ms = flags["deadline_ms"] or DEFAULT_DEADLINE_MS[clock]
    output = None if out is None else Output(out, chosen, credits)
    if name := bot_named(player):
        ask, described = bot(name), bot_player(name, flags)
    else:
        endpoint, described = connect(player, flags, over_http=1, over_https=4)
    settings = Settings(clock, deadline_ms, described)
    if output and (credits.by or "replays" in output.folder.absolute().parent.parts):
        _warn_if_never_ranked(output, settings)
    if output is None or flags["dry_run"]:
        asyncio.run(_dry_run(endpoint, settings, output, len(chosen or RANKED_SEEDS)))
    elif name:
        _record(output, settings, 1, lambda session: session.record_in_process(ask))
    else:
        _record(
            output,
            settings,
            endpoint.games_at_once,
            lambda session: asyncio.run(session.record_endpoint(endpoint)),
        )


def _warn_if_never_ranked(output: Output, settings: Settings) -> None:
    found = lasting_shortfalls(output.folder.resolve().name, settings, set(output.seeds))
    causes = ["one file, not a folder"] if output.is_one_file else [cause for cause, _ in found]
    if causes:
        remark(f"Warning: this run can never be a full entry: it has {listing(causes)}.")


async def _dry_run(
    endpoint: "Endpoint", settings: Settings, output: Output | None, games: int
) -> None:
    from pacbench.providers.warmup import warm_up

    if output:
        output.look()
        run = Session(output, settings).run
        settings, games = run.settings, len(run.to_play)
    async with endpoint:
        warm = await warm_up(endpoint, settings)
    for line in forecast_games(endpoint, warm, games):
        result(line)


def _what_is_kept(session: Session, output: Output) -> str | None:
    finished = len(list(session.run.games))
    answers = sum(len(game.referee.decisions) for game in session.journal.unfinished().values())
    kept = [count(finished, "finished game")] if finished else []
    kept += [f"{count(answers, 'answer')} of games under way"] if answers else []
    return (
        f"Kept {listing(kept)} in {output.folder}. Run the same command to resume."
        if kept
        else None
    )


def _record(
    output: Output, settings: Settings, parallel: int, play: Callable[[Session], None]
) -> None:
    with output.opened():
        session = Session(output, settings, remark, showing_progress)
        run = session.run
        try:
            play(session)
        except (PacbenchError, KeyboardInterrupt) as error:
            kept = None if isinstance(error, ChangedModelError) else _what_is_kept(session, output)
            if kept and isinstance(error, KeyboardInterrupt):
                remark(kept)
            elif kept:
                error.add_note(kept)
            raise
    games = list(run.games.values())
    totals = total(games)
    for line in result_lines(totals, settings):
        _report(line)
    at_once = min(parallel, len(run.to_play))
    for warning in warnings(totals, at_once, session.warm_latency_ms, run.failures.last_detail):
        remark(f"Warning: {warning}")
    worst = output.path_of(min(games, key=lambda game: (game.ending.score, game.seed)).seed)
    _report(f"Next        {command_line('verify', output.path)}")
    _report(f"            {command_line('review', output.path)}")
    _report(f"            {command_line('watch', worst)}")


def _report(line: str) -> None:
    """The games are the result, so the run is a success even if nobody reads this."""
    write_or_give_up(sys.stdout, printable(line) + "\n")
