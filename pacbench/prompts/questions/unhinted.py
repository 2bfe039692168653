"""The views with nothing worked out from paths: the bare maze, and the picture.

Recorded runs depend on every character, so none ever changes.
"""

from typing import Any, Final

from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.state import GameState
from pacbench.game.referee import Referee
from pacbench.prompts.questions import observation, picture, wording_1

Actors = dict[str, dict[str, Any]]  # By name.

_GOAL: Final = (
    "You steer Pac-Man. Score as much as you can and stay alive. Eat pellets and fruit. "
    "A ghost kills him on contact, unless it is frightened or eaten. A power pellet frightens the "
    "ghosts for a few seconds, and a frightened ghost can be eaten for many points. "
    "He chooses only at junctions, and cannot turn back between them."
)
_COVERED: Final = {".": "a pellet", "o": "a power pellet", "-": "the door", "#": "the house"}


def goal(game: GameState) -> str:
    return wording_1.goal(game, _GOAL)


def instructions(game: GameState) -> str:
    return f"{goal(game)} Which way should he go?"


def criteria(game: GameState) -> dict[str, str]:
    return {DIRECTION_NAMES[way]: f"Go {DIRECTION_NAMES[way]}" for way in game.exits()}


def actors(game: GameState) -> Actors:
    """Returns the facts about each actor, with what its letter hides in the maze."""
    ground = observation.board(game)["maze"]
    found = {"pacman": observation.place(game.pacman), **wording_1.ghost_facts(game)}
    for actor in found.values():
        if covered := _COVERED.get(ground[actor["y"]][actor["x"]]):
            actor["over"] = covered
    return found


def actor_lines(shown: Actors) -> list[str]:
    lines = []
    for name, actor in shown.items():
        who = "Pac-Man" if name == "pacman" else name.title()
        clauses = ["is at ({x},{y}) heading {dir}".format_map(actor), actor.get("state")]
        clauses.append("over" in actor and f"over {actor['over']}")
        lines.append(f"{who} {', '.join(filter(None, clauses))}.")
    return lines


def counter_lines(game: GameState) -> list[str]:
    lines = [wording_1.counters(game), *wording_1.fright_lines(game)]
    if game.fruit_timer > 0:
        lines.append(
            f"The fruit is worth {game.level.fruit_points} points, and stays for "
            f"{wording_1.in_seconds(game.fruit_timer)} more seconds."
        )
    return lines


def maze_state(game: GameState) -> dict[str, Any]:
    ghosts = actors(game)
    return wording_1.state_with_board(game) | {"pacman": ghosts.pop("pacman"), "ghosts": ghosts}


def maze_situation(game: GameState) -> str:
    maze = [f"Legend: {wording_1.LEGEND}", "", *wording_1.maze_with_actors(game), ""]
    return "\n".join([goal(game), *maze, *actor_lines(actors(game)), *counter_lines(game)])


def _placeless(facts: dict[str, Any]) -> dict[str, Any]:
    fruit = facts["fruit"] and {k: v for k, v in facts["fruit"].items() if k not in ("x", "y")}
    return {k: v for k, v in facts.items() if k not in ("pacman", "ghosts")} | {"fruit": fruit}


def image_request(referee: Referee) -> dict[str, Any]:
    """Returns the image view's `odds` request, apart from the picture."""
    return {
        "legend": picture.LEGEND,
        "odds": True,
        "legal": referee.legal(),
        **_placeless(observation.clocks_and_totals(referee)),
    }


def image_state(game: GameState) -> dict[str, Any]:
    return {"legend": picture.LEGEND, **_placeless(wording_1.state_without_board(game))}


def image_situation(game: GameState) -> str:
    return "\n".join([goal(game), picture.LEGEND, *counter_lines(game)])
