"""The flood fill that `bot:flood` and the two bots in fog choose their moves by."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from pacbench.prompts.questions.fog import HIDDEN

_STEPS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
WALLS = "#-H"
_WORTH = {".": 10, "o": 50, "F": 100} | dict.fromkeys("bkic", 200)
_SCALE = 10_000
_ENOUGH_SPACE = 6  # tiles


def flood_move(state: dict[str, Any], legal: Sequence[str], hidden_worth: int = 0) -> str:
    """Returns the move of `bot:flood`, from the `state` that the `maze` view sends.

    The ghosts and Pac-Man spread over the maze at one speed, and each tile goes to the first to
    reach it. He takes the exit that wins him enough space, and of those, the one with most to eat.
    A hidden tile counts as floor, with `hidden_worth` points to eat.
    """
    rows, pacman = state["maze"], state["pacman"]
    worth = _WORTH | {HIDDEN: hidden_worth}
    ghosts = [ghost for ghost in state["ghosts"].values() if ghost["state"] == "normal"]
    # Each has a tile, the exit that led there unless it is a ghost's, and the steps so far.
    front: deque[tuple[int, int, str | None, int]] = deque(
        (actor["x"], actor["y"], None, 0) for actor in [*ghosts, pacman]
    )
    taken = {(x, y) for x, y, _, _ in front}
    space, food = dict.fromkeys(legal, 0), dict.fromkeys(legal, 0)
    while front:
        x, y, first, steps = front.popleft()
        is_pacman = (x, y) == (pacman["x"], pacman["y"])
        for way, (across, down) in _STEPS.items():
            tile = column, row = (x + across) % len(rows[0]), y + down
            if tile in taken or rows[row][column] in WALLS:
                continue
            taken.add(tile)
            origin = way if is_pacman else first
            front.append((column, row, origin, steps + 1))
            if origin in space:
                space[origin] += 1
                food[origin] += _SCALE * worth.get(rows[row][column], 0) // (steps + 1) ** 2
    return max(legal, key=lambda way: (min(space[way], _ENOUGH_SPACE), food[way], space[way]))
