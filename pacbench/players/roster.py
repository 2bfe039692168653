"""From whatever a user names as a player to the one interface, and to a session for one job."""

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import UsageError
from pacbench.players.bots import BOTS, BotPlayer
from pacbench.players.function import Function, FunctionPlayer
from pacbench.players.hf.player import hf_player
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import JobContext, Player

AnyPlayer = Player | str | Function

MOST_AT_ONCE = 400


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


def job_context(
    parallel: int | None, usual: int, max_cost: float | None, notifier: Notifier
) -> JobContext:
    if max_cost is not None and not options.number("max_cost", max_cost, 0):
        raise UsageError(f"{option('max_cost')} must be more than 0")
    at_once = usual if parallel is None else parallel
    return JobContext(
        notifier, options.whole_number("parallel", at_once, 1, MOST_AT_ONCE), max_cost
    )
