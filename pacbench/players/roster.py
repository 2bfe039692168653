"""Turns whatever a user gives as a player into a `Player`."""

from collections.abc import Mapping
from dataclasses import Field
from typing import Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import details_of, settings_in
from pacbench.errors import UsageError
from pacbench.player_settings import NO_MEMORY, EndpointSettings, HfSettings, checked_wording
from pacbench.players.bots import BOTS, BotPlayer
from pacbench.players.calling import Function, FunctionPlayer
from pacbench.players.fog_bots import FOG_BOTS
from pacbench.players.hf.player import hf_player
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import Player
from pacbench.prompts.questions.views import FOG

AnyPlayer = Player | str | Function

TYPED_SETTINGS = {  # The settings that a command or a suite may give.
    name: each
    for name, each in settings_in(EndpointSettings, HfSettings).items()
    if details_of(each).help
}


def is_bot(name: str) -> bool:
    return name.startswith("bot:") or name in BOTS


def _bot_name(name: str) -> str:
    return name.removeprefix("bot:") or "?"


def is_hugging_face(name: str) -> bool:
    return name.startswith(PREFIX)


def settings_for(name: str) -> dict[str, Field[Any]]:
    """Returns the settings that the player of this name takes."""
    if is_bot(name):
        return {"wording": TYPED_SETTINGS["wording"]} if _bot_name(name) == "hints" else {}
    return settings_in(HfSettings if is_hugging_face(name) else EndpointSettings)


def named_player(name: str, settings: Mapping[str, Any]) -> Player:
    """Returns the bot, the `hf/` model or the endpoint of this name, with these settings."""
    if is_bot(name) and _bot_name(name) in FOG_BOTS and settings.get("view") == FOG:
        settings = {key: value for key, value in settings.items() if key != "view"}
    for key in (key for key in settings if key not in settings_for(name)):
        if key not in settings_in(EndpointSettings):
            raise UsageError(f"{option(key)} is for a model that runs here, as {PREFIX}NAME does")
        kind = "a bot" if is_bot(name) else "a model that runs here"
        raise UsageError(f"{option(key)} is for endpoints, not for {kind}")
    if is_bot(name):
        wording = checked_wording(settings.get("wording", 1))  # Only `bot:hints` takes one.
        return BotPlayer(_bot_name(name) if wording == 1 else f"hints-{wording}")
    return hf_player(name, **settings) if is_hugging_face(name) else endpoint(name, **settings)


def as_player(
    given: AnyPlayer,
    function_name: str | None = None,
    view: str | None = None,
    wording: int | None = None,
    memory: str | None = None,
) -> Player:
    asked = {"view": view, "wording": wording, "memory": memory}
    asked = {key: value for key, value in asked.items() if value is not None}
    if isinstance(given, str):
        return named_player(given, asked)
    if isinstance(given, Player):
        own = {"view": given.info.view, "wording": given.info.wording_number}
        own["memory"] = given.info.memory or NO_MEMORY
        for key in (key for key in asked if asked[key] != own[key]):
            raise UsageError(
                f"{option(key)} is for a function or a model's name: a Player takes its own when "
                "it is made"
            )
        return given
    if callable(given):
        if memory not in (None, NO_MEMORY):
            raise UsageError(
                f"{option('memory')} is for a language model: give it to `chat_player`, with a "
                "function that takes chat messages"
            )
        return FunctionPlayer(given, function_name, view, wording)
    raise options.wrong_type("player", given, "a Player, a function, a URL or a bot's name")
