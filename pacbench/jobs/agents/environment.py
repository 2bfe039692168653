"""A whole game as an environment for TRL, whose trainer offers each public method as a tool."""

from itertools import count

from pacbench._util import options
from pacbench.errors import PacbenchError
from pacbench.game.engine.chance import draw
from pacbench.game.referee import DEFAULT_DEADLINE_MS, PAUSED, Referee
from pacbench.game.rulebook import DEFAULT_RULES, checked_rules, new_referee
from pacbench.game.seeds import TRAINING_SEEDS, checked_seed
from pacbench.jobs.agents import tool_play
from pacbench.jobs.quizzing.reserved import has_reserved_maze
from pacbench.prompts.questions.views import FULL, MAZE, ROUTES


class ToolEnvironment:
    """For `GRPOTrainer(environment_factory=...)`. The model plays by calling the tool `move`.

    The `view` is "routes", "full" or "maze". Raises UsageError for any other, or for unknown rules.
    """

    def __init__(self, view: str = ROUTES, rules: str = DEFAULT_RULES) -> None:
        self._view = options.one_of("view", view, (ROUTES, FULL, MAZE))
        self._rules = checked_rules(rules)
        self._referee: Referee | None = None
        self._draws = count()

    def reset(self, seed: int | None = None, **_: object) -> str:
        """Start the game of a dataset row's `seed`, and give its first question.

        With no seed, every environment draws the same training seeds in the same order, so the
        replies that a trainer compares are to one game.
        """
        while seed is None:
            drawn = TRAINING_SEEDS[draw(next(self._draws), "tools", len(TRAINING_SEEDS))]
            seed = None if has_reserved_maze(drawn, self._rules) else drawn
        deadline_ms = DEFAULT_DEADLINE_MS[PAUSED]
        self._referee = new_referee(checked_seed(seed), PAUSED, deadline_ms, self._rules)
        return tool_play.position(self._referee, self._view)

    def move(self, direction: str) -> str:
        """Send Pac-Man down one exit, as far as the next junction.

        Args:
            direction: One of up, left, down and right. It must be open.
        """
        referee = self._referee
        if referee is None or referee.game.is_over():
            raise PacbenchError("the game is over" if referee else "call reset() first")
        referee.play(tool_play.chosen(referee, direction))
        return tool_play.after_a_move(referee, self._view)

    def get_reward(self) -> float:
        """The points so far."""
        return float(self._referee.game.score if self._referee else 0)
