"""A game's requests, built again and packed for the viewer."""

import base64
import gzip
from dataclasses import replace
from typing import Any

import orjson

from pacbench.game.engine.geometry import COLUMNS
from pacbench.game.referee import Referee
from pacbench.game.replay.player_info import MCP, PlayerInfo
from pacbench.game.replay.records import Replay
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.prompts.drawing import tiles
from pacbench.prompts.drawing.tiles import Square
from pacbench.prompts.questions.messages import chat_messages, unknown_setting, view_of
from pacbench.prompts.questions.picture import squares_of
from pacbench.prompts.questions.turns import events_of
from pacbench.prompts.questions.views import IMAGE, OUTLINED

_MOST_CHARACTERS = 533_336  # 400 kB, in base64
_LONG_TEXT = 4000


def has_known_requests(player: PlayerInfo) -> bool:
    """A bot, a person or an assistant with tools is sent none, and a `Game` keeps none."""
    is_asked = not player.is_in_process or player.view is not None
    return is_asked and player.protocol != MCP and unknown_setting(player) is None


def packed_requests(replay: Replay) -> str | None:
    """None if they would swell the page."""
    player = replay.settings.player
    has_pictures = player.view == IMAGE
    player = replace(player, view=OUTLINED) if has_pictures else player
    bodies, pictures = [], []
    sheet: dict[Square, str] = {}  # A picture is a letter for each square, which packs far better.
    for referee, _ in replay.questions():
        bodies.append(body_of(referee, player))
        if has_pictures:
            squares = squares_of(referee.game)
            pictures.append("".join(sheet.setdefault(s, chr(48 + len(sheet))) for s in squares))
    art = {
        "side": tiles.SIDE,
        "columns": COLUMNS,
        "palette": list(tiles.PALETTE.values()),
        "sheet": [tiles.pixels_of(square).hex()[1::2] for square in sheet],
    }
    texts: dict[str, int] = {}
    has_long_texts = len(orjson.dumps(player.header())) > _LONG_TEXT
    whole = {"bodies": _with_texts_apart(bodies, texts) if has_long_texts else bodies}
    whole |= {"texts": list(texts)} | ({"pictures": pictures, "art": art} if has_pictures else {})
    return text if len(text := packed(whole)) <= _MOST_CHARACTERS else None


def _with_texts_apart(value: Any, texts: dict[str, int]) -> Any:
    """Gzip cannot see that a long system prompt comes again in each request."""
    if isinstance(value, dict):
        return {key: _with_texts_apart(each, texts) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_texts_apart(each, texts) for each in value]
    if isinstance(value, str) and len(value) > _LONG_TEXT:
        return {"pacbench text": texts.setdefault(value, len(texts))}
    return value


def packed(value: object) -> str:
    """As gzipped JSON in base64, which a browser can unpack by itself."""
    return base64.b64encode(gzip.compress(orjson.dumps(value), 6, mtime=0)).decode()


def body_of(referee: Referee, player: PlayerInfo) -> dict[str, Any]:
    if player.protocol in PROTOCOLS:
        return PROTOCOLS[player.protocol].request(referee, player)
    if player.is_prompted:
        events = {"events": events_of(referee)} if player.agent else {}
        return events | {"messages": chat_messages(referee.game, player)}
    return view_of(player).request(referee, True)
