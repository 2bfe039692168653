"""The views that a header may name: what a player is shown of the game.

A new one is added beside the old, which never changes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pacbench.engine.state import GameState
from pacbench.questions import observation, picture, unhinted, wording
from pacbench.referee import Referee

FULL, ROUTES, MAZE, IMAGE = "full", "routes", "maze", "image"
HINTS = "hints"
SHOWN = (HINTS, MAZE, IMAGE)  # The leaderboard ranks these apart.


class View(NamedTuple):
    shown: str
    request: Callable[[Referee, bool], dict[str, Any]]  # For `odds`. True lets it share parts.
    situation: Callable[[GameState], str]  # For a language model.
    state: Callable[[GameState], dict[str, Any]]  # For the decision protocols,
    instructions: Callable[[GameState], str] = unhinted.instructions  # with their question,
    criteria: Callable[[GameState], dict[str, str]] = unhinted.criteria  # and its choices.
    picture: Callable[[GameState], str | None] = lambda game: None  # A PNG in base64.


VIEWS = {
    FULL: View(
        HINTS,
        observation.with_board,
        wording.situation_with_board,
        wording.state_with_board,
        wording.instructions,
        wording.criteria,
    ),
    ROUTES: View(
        HINTS,
        observation.without_board,
        wording.situation_without_board,
        wording.state_without_board,
        wording.instructions,
        wording.criteria,
    ),
    MAZE: View(MAZE, observation.without_routes, unhinted.maze_situation, unhinted.maze_state),
    IMAGE: View(
        IMAGE,
        unhinted.image_request,
        unhinted.image_situation,
        unhinted.image_state,
        picture=picture.picture_of,
    ),
}

# The warm-up asks once in this, to learn whether the picture makes any difference. No run has it.
UNPICTURED = "image, without its picture"
UNPICTURED_VIEW = VIEWS[IMAGE]._replace(
    request=lambda referee, _: unhinted.image_request(referee, True) | {"image": picture.blank()},
    picture=lambda game: None,
)


def observe(referee: Referee, view: str = FULL) -> dict[str, Any]:
    """The body of an `odds` request. It shares parts with others, so nothing may change it."""
    return VIEWS[view].request(referee, True)


def own_observation(referee: Referee, view: str = FULL) -> dict[str, Any]:
    """One that shares nothing with any other."""
    return VIEWS[view].request(referee, False)
