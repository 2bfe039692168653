"""The rules that a replay may name. One row of RULEBOOKS adds a set, and no row ever changes."""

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

Layouts = Callable[[int], tuple[str, ...]]  # Lays out a new maze for each seed.


class Rulebook(NamedTuple):
    """Everything that sets one version of the rules apart. The one engine plays them all."""

    maze: Maze | Layouts
    policy: GhostPolicy  # It also has the sentence that prompts give about these ghosts.
    label: str  # The site's name for the rules. It must fit "It leads in ...".
    summary: str  # For the site and --help. It must fit "Under the rules NAME, ...".
    quiz: str | None = None  # The names of its sets in jobs/quizzing/quizzes, if it has any.
    hard_quiz: str | None = None

    def maze_for(self, seed: int) -> Maze:
        return self.maze if isinstance(self.maze, Maze) else _new_maze(self.maze, seed)


DEFAULT_RULES = "classic-1"
RULEBOOKS = {
    DEFAULT_RULES: Rulebook(
        ARCADE_MAZE,
        ARCADE_POLICY,
        label="arcade maze",
        summary="every game is in the arcade's maze, against its own ghosts",
        quiz="quiz-1",
        hard_quiz="quiz-hard-1",
    ),
    "wild-1": Rulebook(
        wild_layout,
        PACK_POLICY,
        label="new mazes",
        summary="each game has a maze of its own, and the ghosts hunt as a pack",
        quiz="quiz-wild-1",
        hard_quiz="quiz-hard-wild-1",
    ),
}


@lru_cache(maxsize=2)  # A game is often played several times in a row.
def _new_maze(layouts: Layouts, seed: int) -> Maze:
    return Maze(layouts(seed))


def checked_rules(rules: str) -> str:
    return options.one_of("rules", rules, RULEBOOKS)


def explained(rules: str) -> str:
    return f"Under the rules {rules}, {RULEBOOKS[rules].summary}."


def start_game(seed: int, rules: str = DEFAULT_RULES) -> GameState:
    """Returns a game at its first question."""
    return new_game(seed, RULEBOOKS[rules].maze_for(seed), RULEBOOKS[rules].policy)


def new_referee(seed: int, clock: str, deadline_ms: int, rules: str = DEFAULT_RULES) -> Referee:
    return Referee(start_game(seed, rules), clock, deadline_ms)
