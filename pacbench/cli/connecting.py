"""From a command's flags to an endpoint that can be asked many questions, within a budget."""

import math
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from pacbench.cli.console import remark
from pacbench.cli.options import Number, endpoint_options, several
from pacbench.cli.shaping import endpoint_player, shaping_options
from pacbench.errors import UsageError
from pacbench.players.spending import Meter, Price
from pacbench.providers.access import Access
from pacbench.providers.protocols import PROTOCOLS
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import MAX_THOUGHT_LENGTH, USUAL_THOUGHT_LENGTH

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint

_SPARE_FILES = 16
_FILES_A_GAME = 2  # Its connection, and its journal.

asking_options = several(
    shaping_options,
    click.option(
        "--keep-thoughts",
        type=click.IntRange(0, MAX_THOUGHT_LENGTH),
        default=USUAL_THOUGHT_LENGTH,
        show_default=True,
        metavar="N",
        help="Store the last N characters of each thought.",
    ),
    endpoint_options,
    click.option("--price", metavar="IN,OUT", help="Dollars a million tokens, for estimates."),
    click.option("--max-cost", type=Number(0, min_open=True), metavar="USD", help="Stop at this."),
    click.option("--dry-run", is_flag=True, help="Warm up, say what to expect, and write nothing."),
)


def connect(
    url: str, flags: dict[str, Any], *, over_http: int, over_https: int
) -> tuple["Endpoint", PlayerInfo]:
    """The last two say how many requests go at once, unless --parallel does."""
    access = Access(url, flags["api_key_env"], flags["header_env"])
    player = endpoint_player(access, flags)
    meter = Meter(access.url, _price(flags["price"]), flags["max_cost"])
    from pacbench.providers.endpoint import Endpoint

    endpoint = Endpoint(
        access,
        PROTOCOLS[player.protocol],
        patience=flags["patience"],
        max_rpm=flags["max_rpm"],
        games_at_once=_within_file_limit(
            flags["parallel"] or (over_https if access.is_https else over_http)
        ),
        say=remark,
        thought_length=flags["keep_thoughts"],
        meter=meter,
    )
    return endpoint, player


def _price(text: str | None) -> Price | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*,\s*\$?(\d*\.?\d+)\s*", text)
    if not found or not all(math.isfinite(float(each)) for each in found.groups()):
        raise UsageError("--price takes dollars a million tokens, in and out, as in 1.25,10")
    return Price(float(found[1]), float(found[2]))


def _within_file_limit(parallel: int) -> int:
    if sys.platform == "win32":
        return parallel
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = _SPARE_FILES + _FILES_A_GAME * parallel
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return parallel
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    possible = max(1, (allowed - _SPARE_FILES) // _FILES_A_GAME)
    if possible < parallel:
        remark(
            f"Only {allowed} files may be open (ulimit -n), so --parallel is lowered to {possible}."
        )
    return possible
