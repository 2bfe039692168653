"""The rules that a replay may name. A new version is added beside the old, which never changes."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from pacbench._util import options
from pacbench.game.engine.arcade import ARCADE_MAZE, ARCADE_POLICY
from pacbench.game.engine.game import new_game
from pacbench.game.engine.lattice import wild_layout
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.pack import PACK_POLICY
from pacbench.game.engine.state import GameState, GhostPolicy
from pacbench.game.referee import Referee


class Rulebook(NamedTuple):
    """What sets one version of the rules apart. The one engine plays them all."""

    maze_for: Callable[[int], Maze]  # From the seed.
    policy: GhostPolicy


@lru_cache(maxsize=2)  # A game is often played several times in a row.
def _wild_maze(seed: int) -> Maze:
    return Maze(wild_layout(seed))


DEFAULT_RULES, WILD_RULES = "classic-1", "wild-1"
RULEBOOKS = {
    DEFAULT_RULES: Rulebook(lambda seed: ARCADE_MAZE, ARCADE_POLICY),
    WILD_RULES: Rulebook(_wild_maze, PACK_POLICY),
}


def checked_rules(rules: str) -> str:
    return options.one_of("rules", rules, RULEBOOKS)


def start_game(seed: int, rules: str = DEFAULT_RULES) -> GameState:
    """A game at its first question."""
    maze_for, policy = RULEBOOKS[rules]
    return new_game(seed, maze_for(seed), policy)


def new_referee(seed: int, clock: str, deadline_ms: int, rules: str = DEFAULT_RULES) -> Referee:
    return Referee(start_game(seed, rules), clock, deadline_ms)
