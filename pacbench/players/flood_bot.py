"""`bot:flood`: one flood fill over the bare maze, with no hints and no simulation."""

from collections import deque
from collections.abc import Sequence
from typing import Any

_STEPS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
_WALLS = "#-H"
_WORTH = {".": 10, "o": 50, "F": 100} | dict.fromkeys("bkic", 200)
_SCALE = 10_000
_ENOUGH_ROOM = 6  # tiles


def flood_move(state: dict[str, Any], legal: Sequence[str]) -> str:
    """`state` is what the `maze` view sends.

    The ghosts and Pac-Man spread over the maze at one speed, and each tile goes to the first to
    reach it. He takes the exit that wins him enough room, and of those, the one with most to eat.
    """
    rows, pacman = state["maze"], state["pacman"]
    ghosts = [ghost for ghost in state["ghosts"].values() if ghost["state"] == "normal"]
    # Each has a tile, the exit that led there unless it is a ghost's, and the steps so far.
    front: deque[tuple[int, int, str | None, int]] = deque(
        (actor["x"], actor["y"], None, 0) for actor in [*ghosts, pacman]
    )
    taken = {(x, y) for x, y, _, _ in front}
    room, food = dict.fromkeys(legal, 0), dict.fromkeys(legal, 0)
    while front:
        x, y, first, steps = front.popleft()
        is_pacman = (x, y) == (pacman["x"], pacman["y"])
        for way, (across, down) in _STEPS.items():
            tile = column, row = (x + across) % len(rows[0]), y + down
            if tile in taken or rows[row][column] in _WALLS:
                continue
            taken.add(tile)
            origin = way if is_pacman else first
            front.append((column, row, origin, steps + 1))
            if origin in room:
                room[origin] += 1
                food[origin] += _SCALE * _WORTH.get(rows[row][column], 0) // (steps + 1) ** 2
    return max(legal, key=lambda way: (min(room[way], _ENOUGH_ROOM), food[way], room[way]))
