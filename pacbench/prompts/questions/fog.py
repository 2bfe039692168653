"""The `fog` view, which is the `maze` view without all that lies beyond Pac-Man's sight.

Recorded runs depend on every character, so none ever changes.
"""

from collections.abc import Callable
from typing import Any, Final

from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import GHOST_NAMES
from pacbench.game.referee import Referee
from pacbench.prompts.questions import observation, unhinted, wording_1, wording_2

SIGHT: Final = 7  # columns and rows
HIDDEN: Final = "?"
LEGEND: Final = (
    f"{wording_1.LEGEND} {HIDDEN} is a tile out of his sight, which reaches {SIGHT} columns and "
    "rows, and not through the tunnel. Ghosts and fruit that are out of sight are left out."
)


def _sight_in(game: GameState) -> Callable[[dict[str, Any]], bool]:
    """Returns a test of whether he sees a place."""
    pacman = observation.place(game.pacman)
    x, y = pacman["x"], pacman["y"]
    return lambda spot: abs(spot["x"] - x) <= SIGHT and abs(spot["y"] - y) <= SIGHT


def _fogged(game: GameState, rows: list[str]) -> list[str]:
    pacman = observation.place(game.pacman)
    left, right = max(0, pacman["x"] - SIGHT), pacman["x"] + SIGHT + 1
    return [
        (HIDDEN * left + row[left:right] if abs(y - pacman["y"]) <= SIGHT else "").ljust(
            len(row), HIDDEN
        )
        for y, row in enumerate(rows)
    ]


def as_seen(game: GameState) -> GameState:
    """Returns a copy whose counters and timers tell nothing of hidden fruit and ghosts."""
    seen, sees = game.clone(), _sight_in(game)
    if (fruit := observation.fruit(game)) and not sees(fruit):
        seen.fruit_timer = 0
    for ghost in seen.ghosts():
        if not sees(observation.place(ghost)):
            ghost.reverse = False
            seen.elroy = 0 if ghost is seen.blinky else seen.elroy
    return seen


def maze_rows(game: GameState) -> list[str]:
    return _fogged(game, wording_1.maze_with_actors(game))


def actors(game: GameState) -> unhinted.Actors:
    sees = _sight_in(game)
    return {name: at for name, at in unhinted.actors(game).items() if sees(at)}


def request(referee: Referee, is_shared: bool) -> dict[str, Any]:
    game, whole = referee.game, observation.without_routes(referee, is_shared)
    sees = _sight_in(game)
    return whole | {
        "maze": _fogged(game, whole["maze"]),
        "fruit": observation.fruit(as_seen(game)),
        **{
            key: [spot for spot in whole[key] if sees(spot)]
            for key in ("pellets", "power_pellets", "ghosts")
        },
    }


def state(game: GameState) -> dict[str, Any]:
    ghosts = {name: at for name, at in actors(game).items() if name in GHOST_NAMES}
    shown = {"maze": maze_rows(game), "legend": LEGEND, "ghosts": ghosts}
    return unhinted.maze_state(as_seen(game)) | shown


def counter_lines_1(game: GameState) -> list[str]:
    return unhinted.counter_lines(as_seen(game))


def situation_1(game: GameState) -> str:
    maze = [f"Legend: {LEGEND}", "", *maze_rows(game), ""]
    facts = [*unhinted.actor_lines(actors(game)), *counter_lines_1(game)]
    return "\n".join([unhinted.goal(game), *maze, *facts])


LAYOUT: Final = wording_2.Layout(
    lambda game: [wording_2.rules(game), f"Legend: {LEGEND}", wording_2.usual_speeds(game)],
    lambda game, facts: ["", *maze_rows(game), "", *facts.actors, *facts.counters],
    as_seen=as_seen,
    actors=actors,
    # Blinky's speed comes and goes with the sight of him, so it is no part of the background.
    ghost_news=lambda game: [*wording_2.hurry_lines(game), *wording_2.turn_lines(game)],
    no_fruit="No fruit is in sight.",
)
