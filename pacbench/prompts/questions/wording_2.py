"""Wording 2, which states the rules, and whose hints follow the way that each ghost faces.

Recorded runs depend on every character, so none ever changes.
"""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from pacbench._util.text import count
from pacbench.game.engine.actors import LEAVING, ROAMING, WAITING
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import GHOST_NAMES, MAX_TICKS, PIXEL_COST, TICKS_PER_SECOND
from pacbench.prompts.questions import picture, unhinted, wording_1
from pacbench.prompts.questions.approach import facing_routes
from pacbench.prompts.questions.observation import route_fields

QUIZ_NOTE: Final = (
    "This is a quiz: if only some exits let him stay alive for the next 5 seconds, those are "
    "right, and otherwise the right ones are those by which he can safely score the most in the "
    "next 2.5 seconds, give or take 20 points, counting 500 for clearing the level."
)
PICTURE_LEGEND: Final = (
    f"{picture.LEGEND} Blinky is red, Pinky pink, Inky cyan and Clyde orange. A square is a tile, "
    "and (x,y) counts columns from the left and rows from the top, both from 0."
)

_RULES: Final = (
    "You steer Pac-Man. Score as much as you can and stay alive. A step is one tile. He chooses "
    "only at junctions, and may turn back there. A pellet scores 10 and a power pellet 50. Eating "
    "all clears the level. A normal ghost on his tile kills him. A power pellet frightens the "
    "ghosts: they turn at random, and he can eat them for 200, 400, 800 and 1600, each stopping "
    "play for a second. Eaten ghosts are harmless, recover in the house, and come out at (13,11) "
    "heading left. The tunnel (row 14, x<5 or x>22) wraps round through 4 unseen tiles."
)
_BRIEF_GOAL: Final = (
    "You steer Pac-Man. Score as much as you can and stay alive. Eat pellets, fruit, and the "
    "ghosts that a power pellet has frightened. A dangerous ghost kills him. A step is one tile."
)
_HINTS: Final = (
    "A Go line describes an exit's corridor, up to the next junction. Steps to food or a "
    "frightened ghost are his own, through that exit. The rest counts only ghosts that are "
    "dangerous now: not frightened, eaten or in the house. Their steps are the fewest that they "
    "need to reach him by that exit, or to reach that junction. Toward or away is a ghost's next "
    "step. DANGER: it will catch him in the corridor, unless it turns back. TRAP: it can reach the "
    "junction from another side in time to head him off. His lead is given only where he gets "
    "there first, and alive."
)
_NO_FRIGHT: Final = "The ghosts are not frightened."
_CREDIT_A_STEP: Final = 8 * PIXEL_COST
_HALF_STEPS_A_SECOND: Final = 2 * TICKS_PER_SECOND


def rules(game: GameState) -> str:
    """Returns the text that every question under these rules starts with."""
    turning_back = _turning_back(game, " or the mode changes")
    parts = [_RULES, turning_back, game.policy.hunting, game.policy.steering]
    return " ".join(filter(None, parts))


def _brief_rules(game: GameState) -> str:
    turning_back = _turning_back(game, ", or now and then without warning")
    return f"{wording_1.goal(game, _BRIEF_GOAL)} {turning_back}"


def _turning_back(game: GameState, at_a_change_of_mode: str) -> str:
    other_cause = at_a_change_of_mode if game.policy.scatters else ""
    return f"Ghosts never stop, and turn back only when he eats a power pellet{other_cause}."


def _in_steps(speed: int) -> str:
    return f"{speed * _HALF_STEPS_A_SECOND / _CREDIT_A_STEP:.1f}"


def usual_speeds(game: GameState) -> str:
    level = game.level
    return (
        f"Steps a second: Pac-Man {_in_steps(level.pacman_speed)} "
        f"({_in_steps(level.pacman_fright_speed)} during fright), "
        f"ghosts {_in_steps(level.ghost_speed)} ({_in_steps(level.blue_speed)} if frightened, "
        f"{_in_steps(level.tunnel_speed)} in the tunnel). A pellet delays him 1/60 second. "
        f"Fright lasts {count(level.fright_half_steps // _HALF_STEPS_A_SECOND, 'second')}."
    )


def hurry_lines(game: GameState) -> list[str]:
    if not game.elroy:
        return []
    speed = game.level.elroy_1_speed if game.elroy == 1 else game.level.elroy_2_speed
    chasing = ", and always chases" if game.policy.scatters else ""
    return [f"As few pellets are left, Blinky has sped up to {_in_steps(speed)}{chasing}."]


def _speeds(game: GameState) -> str:
    return " ".join([usual_speeds(game), *hurry_lines(game)])


def _seconds(half_steps: int) -> float:
    """Rounds up to a tenth, so that a timer that is still running never shows 0.0."""
    return -(-half_steps * 10 // _HALF_STEPS_A_SECOND) / 10


def _fright_steps(game: GameState) -> int:
    return game.fright * game.level.pacman_fright_speed // _CREDIT_A_STEP


def _fruit_steps(game: GameState) -> int:
    return 2 * game.fruit_timer * game.level.pacman_speed // _CREDIT_A_STEP


def _timer(half_steps: int, steps: int) -> str:
    return f"{_seconds(half_steps)} more seconds. That is {count(steps, 'step')} on bare floor."


def _fright_line(game: GameState) -> str:
    if not game.fright:
        return ""
    return f"The ghosts are frightened for {_timer(game.fright, _fright_steps(game))}"


def _fruit_line(game: GameState) -> str:
    if not game.fruit_timer:
        return ""
    return (
        f"The fruit is worth {game.level.fruit_points} points, and stays for "
        f"{_timer(2 * game.fruit_timer, _fruit_steps(game))} It is at (13,17)."
    )


def running_timers(game: GameState) -> list[str]:
    return [line for line in (_fright_line(game), _fruit_line(game)) if line]


def _to_turn_back(game: GameState, *states: int) -> list[str]:
    """Names the ghosts in these states that have been made to turn back, and have yet to."""
    return [
        GHOST_NAMES[each.who] for each in game.ghosts() if each.reverse and each.state in states
    ]


def _about_to_turn(game: GameState) -> list[str]:
    return [f"{name.title()} is about to turn back." for name in _to_turn_back(game, ROAMING)]


def turn_lines(game: GameState) -> list[str]:
    housed = _to_turn_back(game, WAITING, LEAVING)
    return _about_to_turn(game) + [
        f"{name.title()} will come out heading right." for name in housed
    ]


def time_left(game: GameState) -> str:
    return f"Time left: {_seconds(2 * (MAX_TICKS - game.tick))} seconds."


def criteria(game: GameState) -> dict[str, str]:
    return wording_1.exit_lines(game, facing_routes(game))


def _at_the_junction(game: GameState) -> str:
    line = wording_1.whereabouts(game)
    return f"{line[:-1]}, over a pellet." if game.has_pellet(game.pacman.tile) else line


class Facts(NamedTuple):
    """The lines about the actors and the counters, whole or in brief."""

    actors: list[str]
    counters: list[str]


def _full_position(game: GameState, facts: Facts) -> list[str]:
    board, ghosts = ["", *wording_1.maze_with_actors(game), ""], facts.actors[1:]
    return [*board, *ghosts, *facts.counters, _at_the_junction(game), *criteria(game).values()]


def _routes_position(game: GameState, _: Facts) -> list[str]:
    news = [*_about_to_turn(game), *running_timers(game)]
    return [wording_1.whereabouts(game), *news, *criteria(game).values()]


def _maze_position(game: GameState, facts: Facts) -> list[str]:
    return ["", *wording_1.maze_with_actors(game), "", *facts.actors, *facts.counters]


class Layout(NamedTuple):
    """One view's text. Its background seldom changes, so it comes first, where a cache keeps it."""

    background: Callable[[GameState], list[str]]
    position: Callable[[GameState, Facts], list[str]]
    has_hints: bool = False
    as_seen: Callable[[GameState], GameState] = lambda game: game  # For the news and the timers.
    actors: Callable[[GameState], unhinted.Actors] = unhinted.actors
    ghost_news: Callable[[GameState], list[str]] = turn_lines
    no_fruit: str = "There is no fruit."

    def counter_lines(self, game: GameState) -> list[str]:
        seen = self.as_seen(game)
        timers = [_fright_line(seen) or _NO_FRIGHT, _fruit_line(seen) or self.no_fruit]
        return [*self.ghost_news(seen), wording_1.counters(seen), time_left(seen), *timers]

    def situation(self, game: GameState) -> str:
        facts = Facts(unhinted.actor_lines(self.actors(game)), self.counter_lines(game))
        return "\n".join([*self.background(game), *self.position(game, facts)])

    def instructions(self, game: GameState) -> str:
        """Returns the decision protocols' text, with all that their `state` leaves out."""
        seen = self.as_seen(game)
        news = [*self.ghost_news(seen), time_left(seen), *running_timers(seen)]
        place = f"{wording_1.whereabouts(game)} " if self.has_hints else ""
        return "\n".join([*self.background(game), *news, f"{place}Which way should he go?"])


_LEGEND: Final = f"Legend: {wording_1.LEGEND}"
FULL: Final = Layout(
    lambda game: [rules(game), _LEGEND, _HINTS, _speeds(game)], _full_position, has_hints=True
)
ROUTES: Final = Layout(lambda game: [_brief_rules(game), _HINTS], _routes_position, has_hints=True)
MAZE: Final = Layout(lambda game: [rules(game), _LEGEND, _speeds(game)], _maze_position)
IMAGE: Final = Layout(
    lambda game: [rules(game), PICTURE_LEGEND, _speeds(game)], lambda _, facts: facts.counters
)


def with_timers(game: GameState, state: dict[str, Any]) -> dict[str, Any]:
    """Returns a `state` of the decision protocols, with its timers as the text gives them."""
    fruit = state["fruit"] and state["fruit"] | {"seconds_left": _seconds(2 * game.fruit_timer)}
    return state | {"frightened_seconds_left": _seconds(game.fright), "fruit": fruit}


def with_rules(game: GameState, request: dict[str, Any], is_quiz: bool) -> dict[str, Any]:
    """Returns an `odds` request of wording 1 in this wording."""
    added: dict[str, Any] = {
        "rules": f"{rules(game)}\n{_speeds(game)}",
        "turning_back": _to_turn_back(game, ROAMING, WAITING, LEAVING),
        "frightened_steps": _fright_steps(game),
        "fruit": request["fruit"] and request["fruit"] | {"steps": _fruit_steps(game)},
    }
    if "routes" in request:
        added["routes"] = {way: route_fields(each) for way, each in facing_routes(game).items()}
    return request | added | ({"quiz": QUIZ_NOTE} if is_quiz else {})
