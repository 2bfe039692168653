# Compiled with mypyc: annotations are checked at run time.
"""An `odds` request as numbers. Trained policies depend on each one, so none ever changes."""

from struct import Struct
from typing import Any, Final

from pacbench.game.engine.arcade import ARCADE_MAZE
from pacbench.game.engine.geometry import COLUMNS, DIRECTION_NAMES, ROWS, row_of
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import LIVES, MAX_TICKS
from pacbench.prompts.questions.observation import ghost_state, mode, shown_column
from pacbench.prompts.questions.routes import Route, routes

_FAR: Final = 64  # steps, and what stands for none
EXIT_FEATURES: Final = 19
GAME_FEATURES: Final = 10
ROUTE_FEATURES: Final = 4 * EXIT_FEATURES + GAME_FEATURES

_NO_EXIT: Final = [0.0] * EXIT_FEATURES
_pack_floats: Final = Struct(f"{ROUTE_FEATURES}f").pack

PLANES: Final = [
    "walls",
    "pellets",
    "power pellets",
    "fruit",
    "pacman",
    "dangerous",
    "frightened",
    "harmless",
    "headings",
]
GRID_SIDE: Final = 36  # The least that Stable-Baselines3's CNN takes. The maze is at the top left.
_PLANE_SIZE: Final = GRID_SIDE * GRID_SIDE
_GHOST_PLANES: Final = {"chase": 5, "scatter": 5, "frightened": 6, "eaten": 7, "house": 7}
_AS_WALLS: Final = bytes([255 if chr(code) in "#H-" else 0 for code in range(256)])


def route_features(request: dict[str, Any]) -> list[float]:
    """Returns the features of up, left, down and right, and then the game's. All are 0 to 1."""
    pacman, given = request["pacman"], request["routes"]
    values = _exit_features(
        [_route_in(given[way]) if way in given else None for way in DIRECTION_NAMES],
        DIRECTION_NAMES.index(pacman["dir"]),
    )
    states = [ghost["state"] for ghost in request["ghosts"]]
    _add_scene(
        values, pacman["x"], pacman["y"], request["frightened_ticks"], request["mode"], states
    )
    _add_totals(
        values, request["fruit"] is not None, request["lives"], request["level"], request["tick"]
    )
    return values


def live_route_features(game: GameState) -> list[float]:
    """Returns what `route_features` would, without the cost of making the request."""
    tile = game.pacman.tile
    values = _exit_features(routes(game), game.pacman.direction)
    states = [ghost_state(game, ghost) for ghost in game.ghosts()]
    _add_scene(values, shown_column(tile), row_of(tile), game.fright // 2, mode(game), states)
    _add_totals(values, game.fruit_timer > 0, game.lives, game.level.number, game.tick)
    return values


def as_float32(values: list[float]) -> bytes:
    """Packs route features as bytes, which NumPy takes far more quickly than a list."""
    return _pack_floats(*values)


def _route_in(facts: dict[str, Any]) -> Route:
    out = Route(facts["length"])
    out.pellets = facts["pellets"]
    out.nearest_pellet = facts["nearest_pellet"]
    out.nearest_power_pellet = facts["nearest_power_pellet"]
    out.nearest_ghost = facts["nearest_ghost"]
    out.ghost_approaching = facts["ghost_approaching"]
    out.ghosts_in_corridor = facts["ghosts_in_corridor"]
    out.ghost_to_junction = facts["ghost_to_junction"]
    out.nearest_frightened = facts["nearest_frightened"]
    out.fruit = facts["fruit"]
    return out


def _exit_features(exits: list[Route | None], heading: int) -> list[float]:
    values: list[float] = []
    for way, facts in enumerate(exits):
        if facts is None:
            values += _NO_EXIT
            continue
        values.append(1.0)
        values.append(1.0 if way == heading ^ 2 else 0.0)
        values.append(_share(facts.length, 24))
        values.append(_share(facts.pellets, 24))
        values.append(1.0 if facts.ghost_approaching else 0.0)
        values.append(1.0 if facts.ghosts_in_corridor else 0.0)
        values.append(_share(_steps(facts.ghost_to_junction) - facts.length + 8, 16))  # his lead
        _add_distance(values, facts.nearest_pellet)
        _add_distance(values, facts.nearest_power_pellet)
        _add_distance(values, facts.nearest_ghost)
        _add_distance(values, facts.ghost_to_junction)
        _add_distance(values, facts.nearest_frightened)
        _add_distance(values, facts.fruit)
    return values


def _add_distance(values: list[float], distance: int | None) -> None:
    steps = _steps(distance)
    values.extend(_FAR_AND_NEAR[steps] if 0 <= steps < 256 else _far_and_near(steps))


def _add_scene(
    values: list[float], x: int, y: int, fright: int, mode: str, states: list[str]
) -> None:
    values.append(_share(x, COLUMNS - 1))
    values.append(_share(y, ROWS - 1))
    values.append(_share(fright, 360))
    values.append(1.0 if mode == "chase" else 0.0)
    values.append(_share(states.count("chase") + states.count("scatter"), 4))
    values.append(_share(states.count("frightened"), 4))


def _add_totals(values: list[float], has_fruit: bool, lives: int, level: int, tick: int) -> None:
    values.append(1.0 if has_fruit else 0.0)
    values.append(_share(lives, LIVES))
    values.append(_share(level, 10))
    values.append(_share(tick, MAX_TICKS))


def _steps(distance: int | None) -> int:
    return _FAR if distance is None else distance


def _share(part: int, whole: int) -> float:
    return float(max(0, min(part, whole))) / float(whole)


def _far_and_near(steps: int) -> list[float]:
    return [_share(steps, _FAR), _share(4, 4 + steps)]


_FAR_AND_NEAR: Final = [_far_and_near(steps) for steps in range(256)]


def grid_planes(request: dict[str, Any]) -> bytearray:
    beside = "#" * (GRID_SIDE - COLUMNS)
    walls = beside.join(request.get("maze", ARCADE_MAZE.layout)).ljust(_PLANE_SIZE, "#")
    cells = bytearray(walls.encode().translate(_AS_WALLS)) + bytearray(
        _PLANE_SIZE * (len(PLANES) - 1)
    )
    for spot in request["pellets"]:
        cells[_cell(1, spot)] = 255
    for spot in request["power_pellets"]:
        cells[_cell(2, spot)] = 255
    if request["fruit"] is not None:
        cells[_cell(3, request["fruit"])] = 255
    cells[_cell(4, request["pacman"])] = 255
    fright = max(1, int(255 * _share(request["frightened_ticks"], 360)))
    for ghost in request["ghosts"]:
        plane = _GHOST_PLANES[ghost["state"]]
        cells[_cell(plane, ghost)] = fright if plane == 6 else 255
    for actor in [request["pacman"], *request["ghosts"]]:
        cells[_cell(8, actor)] = 64 * DIRECTION_NAMES.index(actor["dir"]) + 63
    return cells


def _cell(plane: int, spot: dict[str, Any]) -> int:
    x: int = spot["x"]
    y: int = spot["y"]
    return plane * _PLANE_SIZE + y * GRID_SIDE + x
