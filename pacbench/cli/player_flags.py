"""The flags that describe a player, and the player that they describe."""

import json
import math
import re
from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import click
import orjson

from pacbench._util.options import option, stored_text, text_in_file
from pacbench.cli.env_file import env_file_option
from pacbench.cli.options import Number, several
from pacbench.errors import UsageError
from pacbench.game.replay.records import MAX_THOUGHT_LENGTH, USUAL_THOUGHT_LENGTH
from pacbench.players.blame import DEFAULT_OUTAGE_TIMEOUT
from pacbench.players.hf.checkpoint import DTYPES
from pacbench.players.hf.player import hf_player
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import (
    LEAST_RPM,
    MAX_OUTAGE_TIMEOUT,
    endpoint,
)
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.players.http.settings import MOST_TOKENS
from pacbench.players.overrides import ALLOWABLE
from pacbench.players.player import Player
from pacbench.players.roster import as_player, is_bot, is_hugging_face
from pacbench.prompts.questions.prompts import chosen_prompt
from pacbench.prompts.questions.views import VIEWS

_HARMLESS_HERE = ("keep_thoughts", "api_key_env", "header_env", "max_rpm", "patience")


def take_player(name: str, flags: dict[str, Any], dry_run: bool) -> Player:
    """Takes the player's settings out of a command's flags. The rest are the job's arguments."""
    settings = _taken(flags, endpoint)
    loading = _taken(flags, hf_player)
    if not is_hugging_face(name) and (given := [key for key in loading if loading[key]]):
        raise UsageError(f"{option(given[0])} is for a model that runs here, as {PREFIX}NAME does")
    if is_bot(name):
        bot = as_player(name)
        _refuse(settings | {"max_cost": flags["max_cost"], "dry_run": dry_run}, "a bot")
        return bot
    if not is_hugging_face(name):
        return endpoint(name, **settings)
    own = _taken(settings, hf_player)
    _refuse(settings, "a model that runs here")
    return hf_player(name, **own, **loading)


def _taken(flags: dict[str, Any], maker: Callable[..., Player]) -> dict[str, Any]:
    _, *settings = signature(maker).parameters
    return {flag: flags.pop(flag) for flag in settings if flag in flags}


def _refuse(flags: Mapping[str, object], player: str) -> None:
    for flag, value in flags.items():
        if value not in (None, False) and flag not in _HARMLESS_HERE:
            raise UsageError(f"{option(flag)} is for endpoints, not for {player}")


def _system_prompt(_context: object, _parameter: object, text: str | None) -> str | None:
    return text_in_file("system", text[1:]) if text and text.startswith("@") else text


def _extra_body(_context: object, _parameter: object, text: str | None) -> Any:
    if (text := stored_text("extra_body", text)) is None:
        return None
    try:
        fields = orjson.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"--extra-body is not valid JSON at column {error.colno} ({error.msg})"
        ) from None
    return [] if fields is None else fields  # A null is no object either.


def _price(_context: object, _parameter: object, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*,\s*\$?(\d*\.?\d+)\s*", text)
    if not found or not all(math.isfinite(float(each)) for each in found.groups()):
        raise UsageError("--price takes dollars a million tokens, in and out, as in 1.25,10")
    return float(found[1]), float(found[2])


def _headers(_context: object, _parameter: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise UsageError("--header-env takes NAME=VARIABLE, as in X-Api-Key=MY_KEY")
    return dict(pair.split("=", 1) for pair in pairs)


def prompt_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--prompt",
        metavar="[1|2|3|@FILE]",
        callback=lambda _context, _parameter, text: None if text is None else chosen_prompt(text),
        help="1 asks for one word, 2 for reasons first, and 3 for JSON that the server enforces. "
        f"A file is your own template, with $maze, $legal and the like. {default}",
    )


access_options = several(
    click.option(
        "--stream/--no-stream",
        default=None,
        help="Ask for streamed replies. [default: only for PROVIDER/MODEL]",
    ),
    click.option(
        "--api-key-env",
        metavar="VARIABLE",
        help="The variable that holds the key. [default: the provider's. A URL gets "
        "PACBENCH_API_KEY, except in an audit]",
    ),
    env_file_option,
    click.option(
        "--header-env",
        metavar="NAME=VARIABLE",
        multiple=True,
        callback=_headers,
        help="Send a secret header, from a variable. Repeatable.",
    ),
    click.option(
        "--max-rpm",
        type=Number(LEAST_RPM),
        help="Requests a minute, at most. Pacing is off the clock.",
    ),
    click.option(
        "--patience",
        type=Number(0, MAX_OUTAGE_TIMEOUT),
        default=DEFAULT_OUTAGE_TIMEOUT,
        show_default=True,
        help="Seconds to wait out an outage, or a model that is loading.",
    ),
)
loading_options = several(
    click.option(
        "--base", metavar="MODEL", help="For hf/: an adapter's base. [default: the one it names]"
    ),
    click.option("--tokenizer", metavar="MODEL", help="For hf/: take the tokenizer from this one."),
    click.option(
        "--dtype",
        type=click.Choice(DTYPES),
        help="For hf/: the precision. [default: float32 on a CPU, and otherwise auto]",
    ),
    click.option(
        "--device",
        help="For hf/: cpu, cuda:1 or the like, or auto for all the GPUs. [default: any GPUs]",
    ),
)
player_options = several(
    click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: from the URL]"),
    click.option("--model", help="The model to ask for."),
    click.option(
        "--view",
        type=click.Choice(VIEWS),
        help="What the model is shown: `full` has the maze and hints about each exit, `routes` the "
        "hints alone, `maze` the maze alone, and `image` a picture of it. [default: full]",
    ),
    prompt_option("[default: 3 for PROVIDER/MODEL, and otherwise 1]"),
    click.option(
        "--system",
        metavar="TEXT",
        callback=_system_prompt,
        help="A system prompt, or @FILE to read one.",
    ),
    click.option("--think", metavar="LEVEL", help="off, low, medium, high, or the provider's own."),
    click.option(
        "--max-tokens",
        type=click.IntRange(1, MOST_TOKENS),
        metavar="N",
        help="The room for a reply, thoughts included. [default: settled in the warm-up]",
    ),
    click.option("--prefill", metavar="TEXT", help="Start a chat model's reply for it."),
    click.option(
        "--extra-body", metavar="JSON", callback=_extra_body, help="Fields to add to every request."
    ),
    click.option(
        "--agent",
        is_flag=True,
        help="The URL keeps a memory: tell it the game, the turn and what has happened.",
    ),
    click.option(
        "--keep-thoughts",
        type=click.IntRange(0, MAX_THOUGHT_LENGTH),
        default=USUAL_THOUGHT_LENGTH,
        show_default=True,
        metavar="N",
        help="Store the last N characters of each thought.",
    ),
    access_options,
    loading_options,
)
reuse_option = click.option(
    "--reuse", is_flag=True, help="Go on if no check can tell whether the model is still the same."
)
job_options = several(
    click.option(
        "--price",
        metavar="IN,OUT",
        callback=_price,
        help="Dollars a million tokens, for estimates.",
    ),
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
