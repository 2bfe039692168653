"""Whether a server refuses pictures, or takes them and shows the model none."""

import re

from pacbench._util.options import option
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.http.protocols.base import Exchange
from pacbench.players.http.protocols.failures import Failure, Kind
from pacbench.prompts.questions.views import IMAGE, MAZE

_ABOUT_PICTURES = re.compile(
    r"image|picture|\bvision|multi.?modal|mmproj|\bassets\b|content.{0,30}must be a string", re.I
)
_REFUSING_STATUSES = (400, 404, 413, 415, 422, 500, 501)
_FEWEST_TOKENS = 32  # For a picture. The thriftiest models spend 64.


def remedy() -> str:
    return f"use a vision model, or {option('view', MAZE)}"


def as_refusal(failure: Failure, player: PlayerInfo) -> Failure:
    """Fatal, if it is a complaint about the picture. A model's own name may have such a word."""
    said = (failure.said or "").replace(player.model or "\0", "")
    if player.view != IMAGE or failure.status not in _REFUSING_STATUSES:
        return failure
    if not _ABOUT_PICTURES.search(said):
        return failure
    return Failure(Kind.FATAL, failure.status, failure.said, f"it takes no pictures: {remedy()}")


def sign_of_a_drop(pictured: Exchange, unpictured: Exchange) -> str | None:
    """From one question, asked with its picture and without."""
    if unpictured.failure:
        return None
    with_it, without = pictured.reply, unpictured.reply
    if with_it.tokens_in and without.tokens_in:
        is_dropped = with_it.tokens_in - without.tokens_in < _FEWEST_TOKENS
        sign = f"it counts {with_it.tokens_in:,} tokens with one and {without.tokens_in:,} without"
    else:  # A model that is sure, or gives no odds, may well answer alike by chance.
        is_dropped = len(set((with_it.odds or {}).values())) > 2 and with_it.odds == without.odds
        sign = "its odds are exactly the same without one"
    return f"the server seems to drop the pictures, as {sign}" if is_dropped else None
