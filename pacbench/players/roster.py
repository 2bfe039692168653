"""From whatever a user names as a player to the one interface."""

from pacbench._util import options
from pacbench._util.options import option
from pacbench.errors import UsageError
from pacbench.players.bots import BOTS, BotPlayer
from pacbench.players.function import Function, FunctionPlayer
from pacbench.players.hf.player import hf_player
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import Player

AnyPlayer = Player | str | Function


def is_bot(name: str) -> bool:
    return name.startswith("bot:") or name in BOTS


def is_hugging_face(name: str) -> bool:
    return name.startswith(PREFIX)


def as_player(
    given: AnyPlayer, function_name: str | None = None, view: str | None = None
) -> Player:
    if isinstance(given, str) and is_bot(given):
        given = BotPlayer(given.removeprefix("bot:") or "?")
    if isinstance(given, Player):
        if view not in (None, given.info.view):
            raise UsageError(
                f"{option('view')} is for a function or a model's name: a bot has none, and a "
                "Player takes its own when it is made"
            )
        return given
    if isinstance(given, str):
        return (hf_player if is_hugging_face(given) else endpoint)(given, view=view)
    if callable(given):
        return FunctionPlayer(given, function_name, view)
    raise options.wrong_type("player", given, "a Player, a function, a URL or a bot's name")
