"""Checks of the settings that models behind HTTP and models in this process share."""

import re
from collections.abc import Mapping
from typing import Any

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench.errors import UsageError
from pacbench.game.replay.fields import is_too_deep
from pacbench.game.replay.parameters import OWN_FIELDS

MOST_TOKENS = 10_000_000


def checked_max_tokens(given: int | None) -> int | None:
    return None if given is None else options.whole_number("max_tokens", given, 1, MOST_TOKENS)


def think_level(given: str | int | None) -> str | None:
    if given is None:
        return None
    if type(given) is not int and not isinstance(given, str):
        raise options.wrong_type("think", given, 'a level such as "low", or a number of tokens')
    level = str(given).strip().lower()
    if not re.fullmatch("[a-z][a-z_-]{0,19}|[0-9]{1,7}", level):
        raise UsageError(
            f"{option('think')} takes off, low, medium, high, or the provider's own level"
        )
    return "off" if level in ("none", "0") else level


def checked_extra_body(given: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """A copy, as the header will give it back."""
    if given is None:
        return None
    try:
        fields = orjson.loads(orjson.dumps(given, default=dict))
    except TypeError:
        fields = None
    if not isinstance(fields, dict) or is_too_deep(fields, 16):
        raise UsageError(
            f'{option("extra_body")} must be a plain JSON object, such as {{"seed": 1}}'
        )
    for key in OWN_FIELDS:
        if key in fields:
            raise UsageError(f'{option("extra_body")} cannot set "{key}", which pacbench decides')
    return fields or None
