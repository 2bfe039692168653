"""The views that a header may name: what a player is shown of the game.

A new one is added beside the old, which never changes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pacbench.engine.state import GameState
from pacbench.questions import observation, wording
from pacbench.referee import Referee


class View(NamedTuple):
    request: Callable[[Referee, bool], dict[str, Any]]  # For `odds`. True lets it share parts.
    state: Callable[[GameState], dict[str, Any]]  # For the decision protocols,
    criteria: Callable[[GameState], dict[str, str]]  # with a line for each legal direction.
    situation: Callable[[GameState], str]  # For a language model.


FULL, ROUTES = "full", "routes"
VIEWS = {
    FULL: View(
        observation.with_board,
        wording.state_with_board,
        wording.criteria,
        wording.situation_with_board,
    ),
    ROUTES: View(
        observation.without_board,
        wording.state_without_board,
        wording.criteria,
        wording.situation_without_board,
    ),
}


def observe(referee: Referee, view: str = FULL) -> dict[str, Any]:
    """The body of an `odds` request. It shares parts with others, so nothing may change it."""
    return VIEWS[view].request(referee, True)


def own_observation(referee: Referee, view: str = FULL) -> dict[str, Any]:
    """One that shares nothing with any other."""
    return VIEWS[view].request(referee, False)
