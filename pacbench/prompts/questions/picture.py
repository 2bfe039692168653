"""The game as one picture. Recorded runs depend on every pixel, so none ever changes."""

import base64
import io

from pacbench.game.engine.actors import EATEN, ENTERING, EYES, Ghost
from pacbench.game.engine.geometry import COLUMNS, FRUIT_TILE, ROWS, row_of
from pacbench.game.engine.state import GameState
from pacbench.prompts.drawing import tiles
from pacbench.prompts.drawing.tiles import SIDE, Figure, Square
from pacbench.prompts.questions.observation import board, shown_column

WIDTH, HEIGHT = COLUMNS * SIDE, ROWS * SIDE
LEGEND = (
    "The picture shows the maze. Grey squares are walls, and black is floor. Small white dots are "
    "pellets, big green dots are power pellets, and a purple diamond is fruit. Pac-Man is yellow, "
    "and faces where his mouth opens. The ghosts are red, pink, cyan and orange, and each has an "
    "arrow that shows where it is heading. A frightened ghost is blue, and turns white for its "
    "last two seconds. A grey arrow alone is an eaten ghost, which is harmless. Ghosts that share "
    "a square are drawn small, and whatever a figure covers shows in the square's corner. Only "
    "ghosts pass the brown door. The openings at the two sides are joined by a tunnel."
)

_ENDING_HALF_STEPS = 240
_EMPTY = {symbol: Square(symbol) for symbol in "#-.oF "}


def squares_of(game: GameState) -> list[Square]:
    """Returns the squares row by row. The house is hollow, so the ghosts in it can be seen."""
    ground, layout = "".join(board(game)["maze"]), "".join(game.maze.layout)
    squares = [
        _EMPTY[" " if plan == "H" else symbol] for symbol, plan in zip(ground, layout, strict=True)
    ]
    if game.fruit_timer > 0:
        squares[_place_of(FRUIT_TILE)] = _EMPTY["F"]
    taken = [_place_of(actor.tile) for actor in (game.pacman, *game.ghosts())]
    figures = [Figure(tiles.PACMAN, game.pacman.direction)]
    for ghost, place in zip(game.ghosts(), taken[1:], strict=True):
        quarter = ghost.who if taken.count(place) > 1 else None
        figures.append(Figure(_colour_of(game, ghost), ghost.direction, quarter))
    for place, figure in zip(taken, figures, strict=True):
        squares[place] = Square(squares[place].ground, (*squares[place].figures, figure))
    return squares


def _place_of(tile: int) -> int:
    return row_of(tile) * COLUMNS + shown_column(tile)


def _colour_of(game: GameState, ghost: Ghost) -> str:
    if ghost.state in (EATEN, EYES, ENTERING):
        return tiles.EATEN
    if not ghost.blue:
        return tiles.GHOST_COLOURS[ghost.who]
    return tiles.RECOVERING if game.fright <= _ENDING_HALF_STEPS else tiles.FRIGHTENED


def encoded(squares: list[Square]) -> str:
    """Returns the squares as a PNG in base64."""
    from PIL import Image  # Only here: the gate runs without Pillow.

    picture = Image.new("P", (WIDTH, HEIGHT))
    picture.putpalette([channel for colour in tiles.PALETTE.values() for channel in colour])
    for column in range(COLUMNS):
        strip = b"".join(map(tiles.pixels_of, squares[column::COLUMNS]))
        picture.paste(Image.frombytes("P", (SIDE, HEIGHT), strip), (column * SIDE, 0))
    data = io.BytesIO()
    picture.save(data, "PNG", compress_level=1)
    return base64.b64encode(data.getvalue()).decode()


def picture_of(game: GameState) -> str:
    return encoded(squares_of(game))


def blank() -> str:
    return encoded([_EMPTY[" "]] * (COLUMNS * ROWS))
