# Compiled with mypyc: annotations are checked at run time.
"""The packed state that replays hash. docs/replays.md gives the layout."""

from struct import Struct
from typing import Final

from pacbench.game.engine.state import GameState

TOTALS_SIZE: Final = 10  # tick, score, lives, level
_pack: Final = Struct("<IIBB3B5B5B5B5BHH").pack


def pack_state(game: GameState) -> bytes:
    pacman, blinky, pinky, inky, clyde = game.pacman, game.blinky, game.pinky, game.inky, game.clyde
    fixed = _pack(
        game.tick, game.score, game.lives, game.level.number,
        pacman.x, pacman.y, pacman.direction,
        blinky.x, blinky.y, blinky.direction, blinky.state, blinky.blue,
        pinky.x, pinky.y, pinky.direction, pinky.state, pinky.blue,
        inky.x, inky.y, inky.direction, inky.state, inky.blue,
        clyde.x, clyde.y, clyde.direction, clyde.state, clyde.blue,
        game.fright, game.fruit_timer,
    )  # fmt: skip
    return fixed + game.pellets
