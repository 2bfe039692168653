# Compiled with mypyc: annotations are checked at run time.
"""An `odds` request as numbers. Trained policies depend on each one, so none ever changes."""

from __future__ import annotations

from typing import Any, Final

from pacbench.engine.maze import COLUMNS, DIRECTION_NAMES, LAYOUT, ROWS
from pacbench.engine.tables import LIVES, MAX_TICKS

_DISTANCES: Final = [
    "nearest_pellet",
    "nearest_power_pellet",
    "nearest_ghost",
    "ghost_to_junction",
    "nearest_frightened",
    "fruit",
]
_FAR: Final = 64  # steps, and what stands for none
EXIT_FEATURES: Final = 2 * len(_DISTANCES) + 7
GAME_FEATURES: Final = 10
ROUTE_FEATURES: Final = 4 * EXIT_FEATURES + GAME_FEATURES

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
_WALLS: Final = bytes(
    [
        255 if y >= ROWS or x >= COLUMNS or LAYOUT[y][x] in "#H-" else 0
        for y in range(GRID_SIDE)
        for x in range(GRID_SIDE)
    ]
)


def route_features(request: dict[str, Any]) -> list[float]:
    """Each exit's, in the order up, left, down, right, and then the game's. All are 0 to 1."""
    pacman: dict[str, Any] = request["pacman"]
    routes: dict[str, dict[str, Any]] = request["routes"]
    back = DIRECTION_NAMES[DIRECTION_NAMES.index(pacman["dir"]) ^ 2]
    values: list[float] = []
    for way in DIRECTION_NAMES:
        if way in routes:
            _add_exit(values, routes[way], way == back)
        else:
            values += [0.0] * EXIT_FEATURES
    ghosts: list[dict[str, Any]] = request["ghosts"]
    planes = [_GHOST_PLANES[ghost["state"]] for ghost in ghosts]
    values += [
        _share(pacman["x"], COLUMNS - 1),
        _share(pacman["y"], ROWS - 1),
        _share(request["frightened_ticks"], 360),
        1.0 if request["mode"] == "chase" else 0.0,
        _share(planes.count(5), 4),
        _share(planes.count(6), 4),
        0.0 if request["fruit"] is None else 1.0,
        _share(request["lives"], LIVES),
        _share(request["level"], 10),
        _share(request["tick"], MAX_TICKS),
    ]
    return values


def _add_exit(values: list[float], route: dict[str, Any], is_back: bool) -> None:
    length: int = route["length"]
    values.append(1.0)
    values.append(1.0 if is_back else 0.0)
    values.append(_share(length, 24))
    values.append(_share(route["pellets"], 24))
    values.append(1.0 if route["ghost_approaching"] else 0.0)
    values.append(1.0 if route["ghosts_in_corridor"] else 0.0)
    values.append(_share(_steps(route["ghost_to_junction"]) - length + 8, 16))  # his lead there
    for key in _DISTANCES:
        steps = _steps(route[key])
        values.append(_share(steps, _FAR))
        values.append(_share(4, 4 + steps))


def _steps(distance: int | None) -> int:
    return _FAR if distance is None else distance


def _share(part: int, whole: int) -> float:
    return float(max(0, min(part, whole))) / float(whole)


def grid_planes(request: dict[str, Any]) -> bytearray:
    cells = bytearray(_WALLS) + bytearray(_PLANE_SIZE * (len(PLANES) - 1))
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
