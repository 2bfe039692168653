"""A maze's shapes, and the colours that the viewer, the site and the GIF share."""

from functools import lru_cache

from pacbench.game.engine.geometry import COLUMNS, ROWS, TUNNEL_ROW, column_of, row_of
from pacbench.game.engine.maze import Maze

Point = tuple[float, float]

WIDTH, HEIGHT = COLUMNS * 8, ROWS * 8
DOOR = (104, 99, 16, 2)  # x, y, width, height
HOUSE = (88, 104, 48, 24)
FRUIT_SPOT = (112, 140)

COLOURS = {
    "floor": "#070a18",
    "wall": "#111a45",
    "edge": "#4468ff",
    "door": "#ffa8dc",
    "pellet": "#ffdcb8",
    "pacman": "#ffd92b",
    "blue": "#2f45f0",
    "white": "#f4f6ff",
    "answer": "#5fe6a8",
    "backup": "#ff9542",
    "better": "#d7a6ff",
}
FOG_COLOUR, FOG_OPACITY = "#3a4054", 0.72  # A spectator sees dimly through it.
GHOST_COLOURS = ["#ff4545", "#ff9fdd", "#3fe0f0", "#ffb04a"]
FRUIT_COLOURS = {
    "cherry": "#ff3355",
    "strawberry": "#ff5577",
    "orange": "#ffa030",
    "apple": "#f03b2e",
    "melon": "#63d65a",
    "galaxian": "#ffe14d",
}

_CORNER_RADIUS = 4
_CORNER_STEPS = 6


def _is_wall(maze: Maze, column: int, row: int) -> bool:
    if not (-1 <= column <= COLUMNS and -1 <= row <= ROWS):
        return False
    if 0 <= column < COLUMNS and 0 <= row < ROWS:
        return maze.layout[row][column] in "#H-"
    return row != TUNNEL_ROW


def _is_solid(maze: Maze, column: int, row: int) -> bool:
    """Whether the square between four tile centres is all wall. Outlines run through centres."""
    return all(_is_wall(maze, column + across, row + down) for across in (0, 1) for down in (0, 1))


def pellet_spots(maze: Maze) -> list[tuple[int, int, bool]]:
    """Returns each pellet's centre, and whether it is an energizer."""
    return [
        (column_of(tile) * 8 + 4, row_of(tile) * 8 + 4, bool(maze.is_energizer[tile]))
        for tile in maze.pellets
    ]


@lru_cache(maxsize=8)
def wall_outlines(maze: Maze) -> list[list[Point]]:
    following: dict[tuple[int, int], tuple[int, int]] = {}
    for y in range(-1, ROWS):
        for x in range(-1, COLUMNS):
            corners = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]
            beyond = [(x, y - 1), (x + 1, y), (x, y + 1), (x - 1, y)]
            for side in range(4):
                if _is_solid(maze, x, y) and not _is_solid(maze, *beyond[side]):
                    following[corners[side]] = corners[(side + 1) % 4]
    outlines = []
    while following:
        loop = [next(iter(following))]
        while (point := following.pop(loop[-1])) != loop[0]:
            loop.append(point)
        outlines.append(_rounded([complex(x * 8 + 4, y * 8 + 4) for x, y in loop]))
    return outlines


def _rounded(loop: list[complex]) -> list[Point]:
    points = []
    for index, corner in enumerate(loop):
        back = (loop[index - 1] - corner) / 8 * _CORNER_RADIUS
        forth = (loop[(index + 1) % len(loop)] - corner) / 8 * _CORNER_RADIUS
        if back != -forth:
            for step in range(_CORNER_STEPS + 1):
                share = step / _CORNER_STEPS
                point = corner + back * (1 - share) ** 2 + forth * share**2
                points.append((round(point.real, 2), round(point.imag, 2)))
    return points


def wall_path(maze: Maze) -> str:
    """Returns the outlines of the walls as an SVG path."""
    return "".join(
        "M" + "L".join(f"{x:g} {y:g}" for x, y in outline) + "Z" for outline in wall_outlines(maze)
    )
