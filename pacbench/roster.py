"""From whatever a user names as a player to the one interface, and to a seat for one job."""

from pacbench import options
from pacbench.errors import UsageError
from pacbench.options import option
from pacbench.players.bots import BOTS, BotPlayer
from pacbench.players.function import Function, FunctionPlayer
from pacbench.players.player import Player, Terms
from pacbench.progress import Teller
from pacbench.providers.endpoint import endpoint

AnyPlayer = Player | str | Function

MOST_AT_ONCE = 400


def is_bot(name: str) -> bool:
    return name.startswith("bot:") or name in BOTS


def as_player(given: AnyPlayer, function_name: str | None = None) -> Player:
    if isinstance(given, Player):
        return given
    if isinstance(given, str):
        return BotPlayer(given.removeprefix("bot:") or "?") if is_bot(given) else endpoint(given)
    if callable(given):
        return FunctionPlayer(given, function_name)
    raise options.wrong_type("player", given, "a Player, a function, a URL or a bot's name")


def terms_of(parallel: int | None, usual: int, max_cost: float | None, teller: Teller) -> Terms:
    if max_cost is not None and not options.number("max_cost", max_cost, 0):
        raise UsageError(f"{option('max_cost')} must be more than 0")
    at_once = usual if parallel is None else parallel
    return Terms(options.whole_number("parallel", at_once, 1, MOST_AT_ONCE), max_cost, teller.say)
