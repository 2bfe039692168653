"""Builds again what a recorded player was sent, for people to read."""

from dataclasses import replace
from typing import Any

import orjson

from pacbench.game.referee import Referee
from pacbench.game.replay.player_info import BOT, HUMAN, MCP, PlayerInfo
from pacbench.players.http.protocols import PROTOCOLS, is_language_model
from pacbench.prompts.questions.messages import (
    chat_messages,
    chat_turns,
    picture_and_text,
    unknown_setting,
    view_of,
)
from pacbench.prompts.questions.turns import events_of
from pacbench.prompts.questions.views import FULL, IMAGE, OUTLINED, own_observation


def has_known_requests(player: PlayerInfo) -> bool:
    """Returns whether it had requests that can be rebuilt. A bot, a person or a `Game` has none."""
    is_asked = not player.is_in_process or player.view is not None or player.wording is not None
    return is_asked and player.protocol not in (BOT, HUMAN, MCP) and unknown_setting(player) is None


def body_of(referee: Referee, player: PlayerInfo) -> dict[str, Any]:
    if player.protocol in PROTOCOLS:
        return PROTOCOLS[player.protocol].request(referee, player)
    if player.is_prompted:
        messages = {"messages": chat_messages(referee, player)}
        if not player.agent:
            return messages
        question = own_observation(referee, player.view or FULL)
        return {"events": events_of(referee, view_of(player)), **messages, "question": question}
    return view_of(player).request(referee, True)


def readable_question(referee: Referee, player: PlayerInfo) -> tuple[str | None, str | None]:
    """Returns a question's text, and its picture as a PNG in base64. Either may be None."""
    if not has_known_requests(player):
        return None, None
    if is_language_model(player):
        picture, text = picture_and_text(chat_turns(referee, player)[0])
        return text, picture
    body = body_of(referee, replace(player, view=OUTLINED) if player.view == IMAGE else player)
    fields = (f"{indented(key)}: {_field(key, value)}" for key, value in body.items())
    text = "{\n  " + ",\n".join(fields).replace("\n", "\n  ") + "\n}"
    return text, view_of(player).picture(referee.game)


def indented(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def _field(key: str, value: object) -> str:
    """Formats a field of a request. Pellets stay on one line, or they would bury the rest."""
    return orjson.dumps(value).decode() if "pellets" in key else indented(value)
