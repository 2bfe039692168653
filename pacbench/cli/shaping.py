"""The flags that shape an endpoint's requests, and the player that they describe."""

import json
import re
from pathlib import Path
from typing import Any

import click
import orjson

from pacbench.cli.options import require_utf8, several
from pacbench.errors import UsageError, reason
from pacbench.players.bots import BOTS
from pacbench.providers.access import Access
from pacbench.providers.protocols import PROTOCOLS, guess_protocol
from pacbench.questions.prompts import DEFAULT_PROMPT, PROMPTS
from pacbench.questions.views import FULL, VIEWS
from pacbench.replay.fields import is_too_deep
from pacbench.replay.player_info import MAX_PLAYER_BYTES, PlayerInfo
from pacbench.text import as_utf8, listing

_TEXT_FLAGS = ("prefill", "system", "think")
_FLAGS = ("protocol", "model", "view", "prompt", "extra_body", *_TEXT_FLAGS)
_STORED = "--model, --prefill, --system and --extra-body"
_OUR_FIELDS = ("messages", "contents", "state", "input", "questions", "model", "stream")

shaping_options = several(
    click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: from the URL]"),
    click.option("--model", help="The model to ask for."),
    click.option("--view", type=click.Choice(VIEWS), help="`routes` leaves the board out."),
    click.option(
        "--prompt",
        type=click.Choice(list(PROMPTS)),
        help="1 asks for one word; 2 lets the model reason first. [default: 1]",
    ),
    click.option("--system", metavar="TEXT", help="A system prompt, or @FILE to read one."),
    click.option("--think", metavar="LEVEL", help="off, low, medium, high, or the provider's own."),
    click.option("--prefill", metavar="TEXT", help="Start a chat model's reply for it."),
    click.option("--extra-body", metavar="JSON", help="Fields to add to every request."),
)


def bot_named(player: str) -> str | None:
    if player.startswith("bot:") or player in BOTS:
        return player.removeprefix("bot:") or "?"
    return None


def bot_player(name: str, flags: dict[str, Any]) -> PlayerInfo:
    for flag in (*_FLAGS, "price", "max_cost", "dry_run"):
        if flags[flag] not in (None, False):
            raise UsageError(f"--{flag.replace('_', '-')} is for endpoints, not for a bot")
    return PlayerInfo("bot", name)


def endpoint_player(access: Access, flags: dict[str, Any]) -> PlayerInfo:
    name = flags["protocol"] or guess_protocol(access.url)
    require_utf8(**{flag: flags[flag] for flag in ("model", "extra_body", *_TEXT_FLAGS)})
    _require_support(name, flags)
    player = PlayerInfo(
        name,
        _model(flags["model"], PROTOCOLS[name].model_in(access.url)),
        flags["view"] or FULL,
        flags["prompt"] or DEFAULT_PROMPT,
        prefill=flags["prefill"] or None,
        extra_body=_extra_body(flags["extra_body"]) or None,
        system=_system_prompt(flags["system"]),
        think=_think_level(flags["think"]),
    )
    stored = orjson.dumps(player.header())
    if access.secrets.are_in(stored.decode()):
        raise UsageError(f"{_STORED} are stored in every replay, and one holds the key")
    if len(stored) > MAX_PLAYER_BYTES:
        raise UsageError(f"{_STORED} must come to less than 64 KiB")
    return player


def _require_support(name: str, flags: dict[str, Any]) -> None:
    given = [flag for flag in _TEXT_FLAGS if flags[flag]]
    if flags["prompt"] not in (None, DEFAULT_PROMPT):
        given.append("prompt")
    for flag in given:
        able = [
            each
            for each, protocol in PROTOCOLS.items()
            if (protocol.takes_prefill if flag == "prefill" else protocol.is_text)
        ]
        if name not in able:
            raise UsageError(
                f"--{flag} is for the {able[0]} protocol (or {listing(able[1:], 'or')}), "
                f"and this is {name}"
            )


def _model(named: str | None, in_url: str | None) -> str | None:
    if named and in_url and named.removeprefix("models/") != in_url:
        raise UsageError(f"--model is {named}, but this API goes by the URL, which names {in_url}")
    return in_url or named


def _think_level(text: str | None) -> str | None:
    if text is None:
        return None
    level = text.strip().lower()
    if not re.fullmatch("[a-z][a-z_-]{0,19}|[0-9]{1,7}", level):
        raise UsageError("--think takes off, low, medium, high, or the provider's own level")
    return "off" if level in ("none", "0") else level


def _system_prompt(text: str | None) -> str | None:
    if text is not None and text.startswith("@"):
        path = Path(text[1:]).expanduser()
        try:
            with path.open("rb") as file:
                data = file.read(4 * MAX_PLAYER_BYTES)
            # The same file must give the same header on any system.
            text = as_utf8(data).decode().replace("\r\n", "\n").replace("\r", "\n").strip()
        except OSError as error:
            raise UsageError(f"--system cannot read {path}: {reason(error)}") from None
        except UnicodeDecodeError:
            raise UsageError(f"--system needs {path} saved as UTF-8, under 64 KiB") from None
    if text is not None and (not text.strip() or "\0" in text):
        raise UsageError("--system is empty, or is not text")
    return text


def _extra_body(text: str | None) -> dict[str, Any] | None:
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
    for key in _OUR_FIELDS:
        if key in fields:
            raise UsageError(f'--extra-body cannot set "{key}", which pacbench decides')
    return fields
