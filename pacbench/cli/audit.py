import asyncio
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from pacbench.analysis.asking import Asker, player_like
from pacbench.analysis.totals import total
from pacbench.cli.console import remark, result
from pacbench.cli.options import Number, endpoint_options, require_utf8
from pacbench.cli.progress import showing_progress
from pacbench.errors import EndpointError, UsageError
from pacbench.providers.access import Access
from pacbench.providers.protocols import PROTOCOLS, guess_protocol
from pacbench.recording.run import Run
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.runs import load_run
from pacbench.replay.summary import GameSummary
from pacbench.seeds import MAX_GAMES

if TYPE_CHECKING:
    from pacbench.analysis.audit import Audit
    from pacbench.providers.endpoint import Endpoint


@click.command()
@click.argument("run")
@click.argument("url")
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=200,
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
        raise UsageError("--fresh compares scores, so the run must have at least 2 games")
    recorded = next(iter(games.values())).settings.player
    player = player_like(recorded, flags["protocol"], guess_protocol(access.url))
    player = replace(player, model=flags["model"] or player.model)
    from pacbench.providers.endpoint import Endpoint

    endpoint = Endpoint(
        access,
        PROTOCOLS[player.protocol],
        patience=flags["patience"],
        max_rpm=flags["max_rpm"],
        say=remark,
    )
    found = asyncio.run(_audit(endpoint, player, games, flags))
    for warning in found.warnings():
        remark(f"Warning: {warning}")
    if failures := list(found.failures()):
        for failure in failures:
            result(f"Failed: {failure}")
        return 1
    if doubt := found.doubt():
        result(f"Inconclusive: {doubt}")
        return EndpointError.exit_code
    result("Passed: nothing here contradicts the run.")
    return 0


async def _audit(
    endpoint: "Endpoint", player: PlayerInfo, games: dict[str, GameSummary], flags: dict[str, Any]
) -> "Audit":
    from pacbench.analysis.audit import audit, fresh_seeds, inflation_p
    from pacbench.analysis.comparison import p_text
    from pacbench.providers.warmup import warm_up

    recorded = list(games.values())
    settings = recorded[0].settings
    async with endpoint:
        player = (await warm_up(endpoint, settings._replace(player=player))).player
        options = flags["sample"], flags["seed"] or 0, flags["min_agreement"]
        found = await audit(Asker(endpoint, player), games, *options)
        _show(found)
        if flags["fresh"]:
            seen = {game.seed for game in recorded}
            run = Run(settings, fresh_seeds(flags["fresh"], seen, flags["seed"]))
            with showing_progress(run):
                await run.play_at_once(partial(endpoint.ask, player=player), endpoint.is_well, 1)
            fresh = list(run.games.values())
            found.fresh_p = inflation_p(
                *([g.ending.score for g in each] for each in (recorded, fresh))
            )
            result(
                f"Fresh       {total(fresh).score_text} on {len(fresh)} unseen seeds, against "
                f"{total(recorded).score_text} recorded ({p_text(found.fresh_p)})"
            )
    return found


def _show(found: "Audit") -> None:
    agreed, answered, asked, chance = found.agreement
    if answered:
        low, high = found.agreement.interval
        result(
            f"Agreement   {agreed / answered:.1%} of {answered:,} questions "
            f"(95% interval {low:.1%} to {high:.1%}); chance is {chance:.1%}"
            + (f"; {asked - answered} more got no usable answer" if answered < asked else "")
        )
    if evidence := found.evidence:
        result(
            f"Steadiness  on {evidence.questions:,} questions, it stood by {evidence.odd_records} "
            f"other answers, and went back on {evidence.odd_answers} of its own"
        )
        result(
            f"Fatal exits {evidence.saves} taken only by the endpoint, "
            f"and {evidence.falls} only by the run"
        )
    for label, speed in [
        ("Latency     live   ", found.live),
        ("            claimed", found.claimed),
    ]:
        result(
            f"{label} median {speed.median_ms:,} ms, p95 {speed.p95_ms:,} ms, "
            f"a wait or a timeout at {speed.slow_share:.0%} of questions"
        )
