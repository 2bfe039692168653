"""Options and argument checks that several commands share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

from pacbench.errors import UsageError

Command = TypeVar("Command", bound=Callable[..., Any])


class Number(click.FloatRange):
    """Click's own range lets NaN and infinity through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def several(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


endpoint_options = several(
    click.option(
        "--api-key-env",
        metavar="VARIABLE",
        help="The variable that holds the key. [default: PACBENCH_API_KEY]",
    ),
    click.option(
        "--header-env",
        metavar="NAME=VARIABLE",
        multiple=True,
        help="Send a secret header, from a variable. Repeatable.",
    ),
    click.option(
        "--max-rpm",
        type=Number(0.01),
        help="Requests a minute, at most. Pacing is off the clock.",
    ),
    click.option(
        "--patience",
        type=Number(0, 86_400),
        default=60,
        show_default=True,
        help="Seconds to wait out an outage, or a model that is loading.",
    ),
)


def require_utf8(**values: str | None) -> None:
    for flag, value in values.items():
        try:
            (value or "").encode()
        except UnicodeEncodeError:
            raise UsageError(f"--{flag.replace('_', '-')} is not valid UTF-8") from None
