"""Builds the flags for a player's settings, and the player that they describe."""

from collections.abc import Callable, Iterable
from dataclasses import Field
from functools import partial
from typing import Any

import click

from pacbench._util.settings import details_of, is_unset, type_of, value_as_typed
from pacbench.cli.env_file import env_file_option
from pacbench.cli.options import Number, several
from pacbench.errors import UsageError
from pacbench.game.replay.player_info import STORED_SETTINGS
from pacbench.jobs.asking.job import MOST_AT_ONCE
from pacbench.players.overrides import ALLOWABLE
from pacbench.players.player import Player
from pacbench.players.roster import TYPED_SETTINGS, is_bot, named_player, settings_for


def take_player(name: str, flags: dict[str, Any], dry_run: bool) -> Player:
    """Takes the player's settings out of a command's flags. The rest are the job's arguments."""
    if is_bot(name) and (flags["max_cost"] or dry_run):
        raise UsageError(
            f"--{'dry-run' if dry_run else 'max-cost'} is for endpoints, not for a bot"
        )
    given = {}
    for key, each in TYPED_SETTINGS.items():
        value = flags.pop(key, None)
        is_ignored = key not in settings_for(name) and (
            details_of(each).is_ignored_if_unused or is_unset(value)
        )
        if value is not None and not is_ignored:
            given[key] = value
    return named_player(name, given)


def setting_options(names: Iterable[str], when_omitted: str | None = None) -> Callable[[Any], Any]:
    """Returns a decorator that adds these settings' flags, perhaps with another default."""
    return several(*(_option(TYPED_SETTINGS[name], when_omitted) for name in names))


def _option(each: Field[Any], when_omitted: str | None) -> Callable[[Any], Any]:
    details, kind, flag = details_of(each), type_of(each), each.name.replace("_", "-")
    default = when_omitted or details.when_omitted or each.default
    if kind is bool and each.name not in STORED_SETTINGS:  # A header holds true or nothing.
        flag += f"/--no-{flag}"

    def read(_context: object, _parameter: object, typed: Any) -> Any:
        return None if typed in (None, ()) else value_as_typed(each, typed)

    kinds: dict[object, tuple[Any, str]] = {int: (click.INT, "N"), float: (click.FLOAT, "NUMBER")}
    click_type, metavar = kinds.get(None if details.parse else kind, (None, None))
    return click.option(
        f"--{flag}",
        type=click.Choice(details.choices) if details.choices else click_type,
        metavar=details.metavar or metavar,
        is_flag=kind is bool,
        default=None,
        multiple=details.is_repeatable,
        callback=read,
        help=details.help if default is None else f"{details.help} [default: {default}]",
    )


parallel_option = partial(click.option, "--parallel", type=click.IntRange(1, MOST_AT_ONCE))
player_options = setting_options(TYPED_SETTINGS)
reuse_option = click.option(
    "--reuse", is_flag=True, help="Go on if no check can tell whether the model is still the same."
)
job_options = several(
    env_file_option,
    click.option("--max-cost", type=Number(0, min_open=True), metavar="USD", help="Stop at this."),
    click.option(
        "--allow",
        type=click.Choice(ALLOWABLE),
        multiple=True,
        help="Go on despite this problem, and have the replays note it. Repeatable.",
    ),
    reuse_option,
    click.option("--dry-run", is_flag=True, help="Warm up, say what to expect, and write nothing."),
)
