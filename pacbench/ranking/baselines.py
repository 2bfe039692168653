"""What a reader is told of each bot."""

from typing import NamedTuple

from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.prompts.questions.views import FOG, HINTS, IMAGE, MAZE

# What a player may see, from least to most.
_SIGHTS = {
    FOG: "",
    IMAGE: "",
    MAZE: "the maze as text",
    HINTS: "the hints about each exit",
    "future": "copies of the game to try moves on",
}


class Bot(NamedTuple):
    title: str
    sight: str  # One of _SIGHTS.
    habit: str  # It follows "It".

    def saw_more(self, shown: str) -> str | None:
        """Describes what it saw that a model with that view did not, if anything."""
        order = list(_SIGHTS)
        return _SIGHTS[self.sight] if order.index(self.sight) > order.index(shown) else None


BOTS = {
    "search": Bot(
        "Search, with the real game",
        "future",
        "tries every route through the next four junctions, on copies of the game",
    ),
    "fair": Bot(
        "Search, from the question alone",
        MAZE,
        "guesses the game from the bare maze, and tries every route through the next four "
        "junctions. It reads only what a model is shown, but it knows every rule",
    ),
    "flood": Bot(
        "Nearest safe food",
        MAZE,
        "reads only the bare maze, and heads for food that it can reach before the ghosts",
    ),
    "hints-2": Bot(
        "Follow the hints",
        HINTS,
        "reads only the hints of wording 2, so a model that has those and scores less has added "
        "nothing to them",
    ),
    "hints": Bot(
        "Follow the simpler hints",
        HINTS,
        "reads only the hints of wording 1, which ignore the way that each ghost faces",
    ),
    "greedy": Bot(
        "Nearest pellet",
        HINTS,
        "heads for the nearest pellet, and keeps out of corridors that have a ghost",
    ),
    "fog-map": Bot(
        "Search in fog, with a map",
        FOG,
        "guesses what the fog hides, and looks ahead. It keeps a map of what it has seen, and "
        "tracks the ghosts out of sight",
    ),
    "fog": Bot(
        "Search in fog, with no memory",
        FOG,
        "guesses what the fog hides, and looks ahead. It remembers nothing",
    ),
    "random": Bot("Random moves", FOG, "picks an exit at random"),
    "backup": Bot("Straight on", FOG, "goes straight on if it can, as the backup rule does"),
    "habit": Bot(
        "Up whenever possible",
        FOG,
        "goes up if it can, or else left, down or right. It never looks at the maze",
    ),
}


def bot_of(player: PlayerInfo) -> Bot | None:
    return BOTS.get(player.model or "") if player.protocol == BOT else None
