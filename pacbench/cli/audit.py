import asyncio
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from pacbench.analysis.asking import player_like, sample_questions
from pacbench.analysis.totals import percentile, total
from pacbench.cli.console import remark, result
from pacbench.cli.options import Number, endpoint_options, require_utf8
from pacbench.cli.progress import showing_progress
from pacbench.errors import PacbenchError, UsageError
from pacbench.players.access import Access
from pacbench.players.protocols import PROTOCOLS, guess_protocol
from pacbench.recording.run import Run
from pacbench.replay.player import Player
from pacbench.replay.runs import load_run
from pacbench.replay.summary import GameSummary
from pacbench.seeds import MAX_GAMES

if TYPE_CHECKING:
    from pacbench.analysis.audit import Agreement
    from pacbench.players.endpoint import Endpoint


@click.command()
@click.argument("run")
@click.argument("url")
@click.option(
    "--sample", type=click.IntRange(1), default=200, show_default=True, help="Questions to ask."
)
@click.option(
    "--min-agreement",
    type=Number(0, 1),
    default=0.9,
    show_default=True,
    help="Fail if agreement is clearly below this.",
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
    help="Draws the sample and the fresh seeds. [default: 0, and random fresh seeds]",
)
@click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: the run's]")
@click.option("--model", help="[default: the run's]")
@endpoint_options
def command(run: str, url: str, **flags: Any) -> int:
    """Ask a live endpoint a run's questions again.

    This finds what verification cannot: another player's games under a model's name, false
    timings, and with --fresh, memorised seeds and re-rolled games.
    """
    access = Access(url, flags["api_key_env"], flags["header_env"])
    require_utf8(model=flags["model"])
    games = load_run(run)
    if flags["fresh"] and len(games) < 2:
        raise UsageError("--fresh compares means, so the run must have at least 2 games")
    recorded = next(iter(games.values())).settings.player
    player = player_like(recorded, flags["protocol"], guess_protocol(access.url))
    player = replace(player, model=flags["model"] or player.model)
    from pacbench.players.endpoint import Endpoint

    endpoint = Endpoint(
        access, PROTOCOLS[player.protocol], flags["patience"], flags["max_rpm"], say=remark
    )
    failures = asyncio.run(_audit(endpoint, player, games, flags))
    for failure in failures:
        result(f"Failed: {failure}")
    if not failures:
        result("Passed: nothing here contradicts the run.")
    return 1 if failures else 0


async def _audit(
    endpoint: "Endpoint", player: Player, games: dict[str, GameSummary], flags: dict[str, Any]
) -> list[str]:
    from pacbench.analysis import audit
    from pacbench.players.warmup import warm_up

    recorded = list(games.values())
    settings = recorded[0].settings
    failures = []
    async with endpoint:
        player = (await warm_up(endpoint, settings._replace(player=player))).player
        questions = sample_questions(games, flags["sample"], flags["seed"] or 0)
        agreement = await audit.ask_again(endpoint, player, questions)
        if not agreement.asked:
            raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
        _show_agreement(agreement)
        if agreement.interval[1] < flags["min_agreement"] and agreement.agreed < agreement.asked:
            failures.append(
                f"agreement is clearly below {flags['min_agreement']:.0%}, so this endpoint did "
                "not choose these moves, or it samples its answers."
            )
        if flags["fresh"]:
            seen = {game.seed for game in recorded}
            fresh = Run(settings, audit.fresh_seeds(flags["fresh"], seen, flags["seed"]))
            with showing_progress(fresh):
                await fresh.play_at_once(partial(endpoint.ask, player=player), 1)
            if _compare_fresh(recorded, list(fresh.games.values())):
                failures.append(
                    "unseen seeds score clearly less, as they would if the recorded games were "
                    "re-rolled, their seeds memorised, or their timings understated."
                )
    return failures


def _show_agreement(found: "Agreement") -> None:
    low, high = found.interval
    result(
        f"Agreement   {found.agreed / found.asked:.1%} of {found.asked:,} questions "
        f"(95% interval {low:.1%} to {high:.1%}); chance is {found.chance:.1%}"
        + (f"; {found.unanswered} got no usable answer" if found.unanswered else "")
    )
    for label, latencies, waits in [
        ("Latency     live   ", found.live_ms, found.live_waits),
        ("            claimed", found.claimed_ms, found.claimed_waits),
    ]:
        result(
            f"{label} median {percentile(latencies, 50):,} ms, p95 {percentile(latencies, 95):,} "
            f"ms, a wait at {waits / found.asked:.0%} of these questions"
        )
    if found.live_waits - found.claimed_waits > 0.1 * found.asked:
        remark("Warning: at today's speed he would wait far more often than the run claims.")


def _compare_fresh(recorded: list[GameSummary], fresh: list[GameSummary]) -> bool:
    from pacbench.analysis.audit import is_inflated
    from pacbench.analysis.comparison import compare, p_text

    found = compare(*({game.seed: game.ending.score for game in run} for run in (recorded, fresh)))
    result(
        f"Fresh       {total(fresh).score_text} on {len(fresh)} unseen seeds, against "
        f"{total(recorded).score_text} recorded ({p_text(found.p_value or 0)})"
    )
    return is_inflated(found)
