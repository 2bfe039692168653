"""Builds a game from an `odds` request alone, with a guess at all that the request hides."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench.errors import UsageError
from pacbench.game.engine.actors import (
    BLINKY,
    DOORSTEP,
    ENTERING,
    EYES,
    LEAVING,
    ROAMING,
    WAITING,
    Ghost,
    PacMan,
)
from pacbench.game.engine.geometry import (
    COLUMNS,
    DIRECTION_NAMES,
    DOOR_X,
    DOOR_Y,
    DOWN,
    LEFT,
    RIGHT,
    ROWS,
    UP,
    centre_of,
    neighbour,
    opposite,
    tile_at,
)
from pacbench.game.engine.ghosts import leave_centre, recompute_elroy
from pacbench.game.engine.house import CEILING_Y, FLOOR_Y
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import (
    GHOST_NAMES,
    GLOBAL_INKY,
    GLOBAL_PINKY,
    LIVES,
    MAX_TICKS,
    SEAT_X,
    Level,
)
from pacbench.game.referee import (
    DEFAULT_DEADLINE_MS,
    MAX_DEADLINE_MS,
    PAUSED,
    REALTIME,
    Referee,
)
from pacbench.game.rulebook import RULEBOOKS
from pacbench.prompts.questions.fog import HIDDEN
from pacbench.prompts.questions.guessed_maze import guessed_maze

_NO_SEED = -1
_STATES = ("chase", "scatter", "frightened", "eaten", "house")
_OFF_CENTRE = 2  # pixels, which is the middle of a half of a tile
_DOOR = neighbour(DOORSTEP, DOWN)
_INDOORS = [_DOOR, *(tile_at(x, y) for x in range(11, 17) for y in range(13, 16))]


class Guess(NamedTuple):
    referee: Referee
    rules: str


class _Sighting(NamedTuple):
    tile: int
    heading: int
    state: str


def guessed_game(request: Mapping[str, Any]) -> Guess:
    """Raises UsageError for a request that has no maze, or that no game can be built from."""
    if not isinstance(request, Mapping):
        raise options.wrong_type("request", request, "a dict, as the body of an `odds` request is")
    if "maze" not in request:
        raise UsageError("this question has no maze: it must be in the `full` or the `maze` view")
    if HIDDEN in str(request["maze"]):
        raise UsageError("this question is in fog, so it has no whole game to look ahead in")
    try:
        rules = _rules_of(request)
        game = game_in(*guessed_maze(request["maze"], RULEBOOKS[rules]), request)
        return Guess(_on_its_clock(game, request), rules)
    except KeyError as error:
        raise UsageError(f"this is no whole `odds` request, as it lacks {error}") from None
    except (TypeError, UsageError) as error:
        raise UsageError(f"no game could have sent this question: {error}") from None


def _rules_of(request: Mapping[str, Any]) -> str:
    hunting = request.get("hunting", "")
    for rules, row in RULEBOOKS.items():
        if row.policy.hunting == hunting:
            return rules
    raise UsageError("no rules of this release have its `hunting`")


def _on_its_clock(game: GameState, request: Mapping[str, Any]) -> Referee:
    """Sets the clock as the request has it. A search needs none, so it may be left out."""
    usual_ms = DEFAULT_DEADLINE_MS[REALTIME]
    deadline_ms = _number({"deadline_ms": usual_ms, **request}, "deadline_ms", 1, MAX_DEADLINE_MS)
    free_ms = _number({"free_ms": deadline_ms, **request}, "free_ms", 0, deadline_ms)
    is_paused = free_ms == deadline_ms and deadline_ms > usual_ms
    referee = Referee(game, PAUSED if is_paused else REALTIME, deadline_ms)
    referee.assume_free_ms(free_ms)
    return referee


def _number(fields: Mapping[str, Any], key: str, least: int, most: int) -> int:
    return options.whole_number(key, fields[key], least, most)


def game_in(maze: Maze, uneaten: bytearray, request: Mapping[str, Any]) -> GameState:
    """Returns a game with this maze and these pellets, and with all else as the request has it."""
    policy = RULEBOOKS[_rules_of(request)].policy
    game = GameState(_NO_SEED, maze, policy, Level(_number(request, "level", 1, 200)))
    game.rounds = 1
    game.tick = _number(request, "tick", 0, MAX_TICKS - 1)
    game.score = _number(request, "score", 0, 1 << 30)
    game.lives = _number(request, "lives", 1, LIVES)
    game.pellets, game.pellets_left = uneaten, sum(uneaten)
    game.fruit_timer = _number(request["fruit"], "ticks", 1, MAX_TICKS) if request["fruit"] else 0
    if options.one_of("mode", request["mode"], ("scatter", "chase")) == "chase":
        game.mode_flips, game.mode_clock = 1, game.level.mode_flips[0]  # It has only just begun.
    tile, heading = _place(request["pacman"])
    if not maze.is_junction[tile]:
        raise UsageError("Pac-Man is at no junction")
    game.pacman = PacMan(*centre_of(tile))
    game.pacman.direction = heading
    seen = _sightings(request["ghosts"])
    is_any_blue = any(each.state == "frightened" for each in seen)
    game.fright = max(2 * _number(request, "frightened_ticks", 0, MAX_TICKS), int(is_any_blue))
    _place_ghosts(game, seen)
    for ghost in game.ghosts():  # Only wording 2 tells this.
        ghost.reverse = GHOST_NAMES[ghost.who] in request.get("turning_back", ())
    _guess_counters(game)
    return game


def _place(actor: Mapping[str, Any]) -> tuple[int, int]:
    tile = tile_at(_number(actor, "x", 0, COLUMNS - 1), _number(actor, "y", 0, ROWS - 1))
    return tile, DIRECTION_NAMES.index(options.one_of("dir", actor["dir"], DIRECTION_NAMES))


def _sightings(ghosts: list[Mapping[str, Any]]) -> list[_Sighting]:
    named = {ghost["name"]: ghost for ghost in ghosts}
    return [
        _Sighting(*_place(named[name]), options.one_of("state", named[name]["state"], _STATES))
        for name in GHOST_NAMES
    ]


def _place_ghosts(game: GameState, seen: list[_Sighting]) -> None:
    ghosts = [_ghost(game, who, each) for who, each in enumerate(seen)]
    game.blinky, game.pinky, game.inky, game.clyde = ghosts
    eaten = [ghost for ghost in ghosts if ghost.state in (EYES, ENTERING)]
    game.homebound = len(eaten)
    if game.fright:
        game.chain = len(eaten)
        for ghost in eaten:
            ghost.blue = True
        if not any(ghost.blue for ghost in ghosts):  # Fright would end, so those indoors must be.
            for ghost in ghosts:
                ghost.blue = ghost.state in (WAITING, LEAVING)
    is_hurrying = seen[BLINKY].state == "chase" and not game.is_chasing()
    if game.pellets_left <= game.level.elroy_1_pellets:
        game.elroy = int(is_hurrying)
        recompute_elroy(game)
    for ghost in ghosts:  # Only now, as a turn may depend on where the others are.
        if ghost.state in (ROAMING, EYES):
            _plan(game, ghost)


def _ghost(game: GameState, who: int, seen: _Sighting) -> Ghost:
    is_in_the_doorway = seen.tile == DOORSTEP and seen.heading in (UP, DOWN)
    if seen.state in ("eaten", "house") and (seen.tile in _INDOORS or is_in_the_doorway):
        return _ghost_in_the_house(who, seen)
    ways = game.maze.exits[seen.tile]
    if seen.state == "house" or not {seen.heading, opposite(seen.heading)}.intersection(ways):
        raise UsageError(f"{GHOST_NAMES[who].title()} cannot be there, in that state and heading")
    ghost = Ghost(
        who, *centre_of(seen.tile), seen.heading, EYES if seen.state == "eaten" else ROAMING
    )
    ghost.blue, ghost.next_tile = seen.state == "frightened", seen.tile
    return ghost


def _ghost_in_the_house(who: int, seen: _Sighting) -> Ghost:
    """Puts a ghost on the house's own track, which runs between the tiles' centres."""
    x, y = centre_of(seen.tile)
    is_upright = seen.heading in (UP, DOWN)
    is_seated = is_upright and x // 8 == SEAT_X[who] // 8 and CEILING_Y <= y <= FLOOR_Y + 4
    if seen.state == "house" and is_seated and who != BLINKY:
        return Ghost(who, SEAT_X[who], min(y, FLOOR_Y), seen.heading, WAITING)
    y = min(max(y, DOOR_Y + 1), FLOOR_Y)
    if seen.state == "house":
        return Ghost(who, DOOR_X if is_upright else x, y, seen.heading, LEAVING)
    if is_upright or SEAT_X[who] == DOOR_X:
        return Ghost(who, DOOR_X, min(y, FLOOR_Y - 1), seen.heading, ENTERING)
    x = max(x, SEAT_X[who] + 1) if SEAT_X[who] < DOOR_X else min(x, SEAT_X[who] - 1)
    return Ghost(who, x, FLOOR_Y, LEFT if SEAT_X[who] < DOOR_X else RIGHT, ENTERING)


def _plan(game: GameState, ghost: Ghost) -> None:
    """Guesses whether a ghost has yet to pass its tile's centre, and which way it will go."""
    maze, tile, heading = game.maze, ghost.tile, ghost.direction
    if not maze.is_open(tile, opposite(heading)):
        ghost.plan = heading
        leave_centre(game, ghost)
        _shift(ghost, heading)
    elif not maze.is_junction[tile] or (ghost.blue and ghost.state == ROAMING):
        ghost.plan = maze.way_onward(tile, heading)
    else:
        ghost.plan = game.policy.turn(game, ghost)
    if not maze.is_open(tile, heading):
        _shift(ghost, opposite(heading))


def _shift(ghost: Ghost, way: int) -> None:
    heading, ghost.direction = ghost.direction, way
    for _ in range(_OFF_CENTRE):
        ghost.move_pixel()
    ghost.direction = heading


def _guess_counters(game: GameState) -> None:
    """Sets the counters that let ghosts out of the house."""
    eaten = len(game.maze.pellets) - game.pellets_left
    game.inky_counter, game.clyde_counter = eaten, max(0, eaten - game.level.inky_limit)
    is_overdue = game.clyde.state == WAITING and game.clyde_counter >= game.level.clyde_limit
    if is_overdue and game.lives < LIVES:  # So the counter that a death starts must be in force.
        passed = {GLOBAL_PINKY: game.pinky, GLOBAL_INKY: game.inky}
        out = [limit + 1 for limit, ghost in passed.items() if ghost.state != WAITING]
        game.global_counter = max(out, default=0)
