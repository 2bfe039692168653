"""Which baselines of a table saw more than its models did."""

from collections.abc import Iterable

from pacbench._util.text import listing
from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.prompts.questions.views import HINTS, IMAGE, MAZE

# From the least to the most. The bots that are not here see only the exits, and their heading.
_SIGHTS = {
    IMAGE: "",
    MAZE: "the maze as text",
    HINTS: "the hints about each exit",
    "future": "copies of the game to try moves on",
}
_BOTS = {"flood": MAZE, "greedy": HINTS, "hints": HINTS, "search": "future"}


def saw_more(player: PlayerInfo, shown: str) -> str | None:
    """What a bot had that a model with that view did not."""
    sight = _BOTS.get(player.model or "") if player.protocol == BOT else None
    order = list(_SIGHTS)
    return _SIGHTS[sight] if sight and order.index(sight) > order.index(shown) else None


def sight_note(players: Iterable[PlayerInfo], shown: str) -> str:
    groups: dict[str, dict[str, None]] = {}
    for player in players:
        if sight := saw_more(player, shown):
            groups.setdefault(sight, {})[f"bot:{player.model}"] = None
    clauses = [f"{listing(list(names))} had {sight}" for sight, names in groups.items()]
    return f"Baselines that saw more than these models: {'; '.join(clauses)}." if groups else ""
