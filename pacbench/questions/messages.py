"""What a player's header says about its questions, and whether this version can ask them."""

from dataclasses import replace
from typing import Any

import orjson

from pacbench import options
from pacbench.engine.state import GameState
from pacbench.errors import PacbenchError, UsageError
from pacbench.options import option
from pacbench.questions.prompts import DEFAULT_PROMPT, PROMPTS, Prompt
from pacbench.questions.views import FULL, VIEWS, View
from pacbench.questions.wording import answer_schema
from pacbench.replay.player_info import (
    ENFORCED,
    HTTP_PROTOCOLS,
    IN_WORDS,
    MAX_PLAYER_BYTES,
    PlayerInfo,
)
from pacbench.replay.records import show
from pacbench.text import listing


def view_of(player: PlayerInfo) -> View:
    return VIEWS[player.view or FULL]


def prompt_of(player: PlayerInfo) -> Prompt:
    return PROMPTS[player.prompt or DEFAULT_PROMPT]


def worded(
    player: PlayerInfo, view: str, prompt: int, system: str | None, prefill: str | None = None
) -> PlayerInfo:
    """The player, with a user's choice of wording. Raises UsageError if that makes no sense."""
    system = options.stored_text("system", system)
    if system is not None and (not system.strip() or "\0" in system):
        raise UsageError(f"{option('system')} is empty, or is not text")
    return replace(
        player,
        view=options.one_of("view", view, VIEWS),
        prompt=options.one_of("prompt", prompt, PROMPTS),
        system=system,
        prefill=options.stored_text("prefill", prefill) or None,
    )


def stored_options() -> str:
    return listing([option(name) for name in ("model", "prefill", "system", "extra_body")])


def require_room(player: PlayerInfo) -> None:
    if len(orjson.dumps(player.header())) > MAX_PLAYER_BYTES:
        raise UsageError(f"{stored_options()} must come to less than 64 KiB")


def unknown_setting(player: PlayerInfo) -> tuple[str, str] | None:
    """The key and value of the first setting that keeps its requests from being rebuilt."""
    is_known = {
        "protocol": player.protocol in HTTP_PROTOCOLS or player.is_in_process,
        "view": player.view in (None, *VIEWS),
        "prompt": player.prompt in (None, *PROMPTS),
        "schema": player.schema in (None, ENFORCED, IN_WORDS),
    }
    keys = [*(key for key in is_known if not is_known[key]), *player.misshapen_keys()]
    return (keys[0], show(player.header()[keys[0]])) if keys else None


def require_known(recorded: PlayerInfo) -> None:
    if unknown := unknown_setting(recorded):
        raise PacbenchError(
            "this pacbench cannot rebuild the requests of a run whose {} is {}".format(*unknown)
        )


def asked_like(recorded: PlayerInfo, protocol: str | None, fallback: str = "odds") -> PlayerInfo:
    """An endpoint that is asked as the recorded player was, as far as its protocol allows."""
    if recorded.is_in_process and recorded.prompt is None:
        return PlayerInfo(protocol or fallback)
    require_known(recorded)
    if recorded.is_in_process:  # A chat function.
        recorded = replace(recorded, protocol="chat", model=None)
        protocol = protocol or (None if fallback == "odds" else fallback)
    if protocol in (None, recorded.protocol):
        return recorded
    return PlayerInfo(
        protocol or fallback,
        recorded.model,
        recorded.view,
        recorded.prompt,
        system=recorded.system,
        think=recorded.think,
        max_tokens=recorded.max_tokens,
    )


def schema_for(game: GameState, player: PlayerInfo) -> dict[str, Any] | None:
    """The JSON schema to send with the question, if there is one."""
    is_sent = player.schema == ENFORCED or (player.schema is None and prompt_of(player).is_json)
    return answer_schema(game) if is_sent else None


def chat_turns(game: GameState, player: PlayerInfo) -> list[dict[str, str]]:
    """The question, and the start of the reply if the player has a prefill."""
    content = f"{view_of(player).situation(game)}\n{prompt_of(player).question(game)}"
    prefill = [{"role": "assistant", "content": player.prefill}] if player.prefill else []
    return [{"role": "user", "content": content}, *prefill]


def chat_messages(game: GameState, player: PlayerInfo) -> list[dict[str, str]]:
    """The same, after the system prompt if there is one."""
    system = [{"role": "system", "content": player.system}] if player.system else []
    return [*system, *chat_turns(game, player)]
