"""The squares of the picture that a model is shown. Recorded runs depend on every pixel.

Shapes are tests on whole numbers, so that no machine rounds them differently. In each, `u` runs
across and `v` down, from -23 to 23.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple

SIDE = 24  # pixels

PALETTE = {
    "black": (0, 0, 0),
    "grey": (112, 112, 112),
    "dark grey": (88, 88, 88),
    "brown": (150, 90, 40),
    "white": (255, 255, 255),
    "green": (0, 220, 0),
    "purple": (170, 50, 255),
    "yellow": (255, 235, 0),
    "red": (255, 40, 40),
    "pink": (255, 160, 220),
    "cyan": (0, 230, 230),
    "orange": (255, 150, 30),
    "blue": (30, 60, 255),
    "light grey": (190, 190, 190),
}
GHOST_COLOURS = ("red", "pink", "cyan", "orange")
PACMAN, FRIGHTENED, RECOVERING, EATEN = "yellow", "blue", "white", "light grey"

_THINGS = {".": "white", "o": "green", "F": "purple"}
_INDEX = {colour: index for index, colour in enumerate(PALETTE)}

Shape = Callable[[int, int], str | None]  # The colour at a point, if it covers that point.


class Figure(NamedTuple):
    colour: str
    direction: int
    quarter: int | None = None  # Of its square, for a ghost that shares one.


class Square(NamedTuple):
    ground: str  # One of `#-.oF`, or a space.
    figures: tuple[Figure, ...] = ()


@lru_cache(maxsize=4096)
def pixels_of(square: Square) -> bytes:
    """Returns a square's pixels row by row, as indexes into the palette."""
    layers = [_layer(figure) for figure in square.figures]
    if layers and square.ground in _THINGS:
        layers.append(_painted(lambda u, v: _THINGS[square.ground] if max(u, v) < -16 else None))
    else:
        layers.insert(0, _layer(square.ground))
    pixels = bytearray(SIDE * SIDE)
    for place, colour in chain(*layers):
        pixels[place] = colour
    return bytes(pixels)


@cache
def _layer(thing: Figure | str) -> list[tuple[int, int]]:
    if isinstance(thing, Figure):
        return _painted(partial(_figure, thing), thing.quarter)
    return _painted(partial(_ground, thing))


def _painted(shape: Shape, quarter: int | None = None) -> list[tuple[int, int]]:
    """Returns the index and the colour of each pixel that a shape covers."""
    side = SIDE if quarter is None else SIDE // 2
    top, left = (side * half for half in divmod(quarter or 0, 2))
    steps = list(enumerate((2 * at + 1 - side) * SIDE // side for at in range(side)))
    return [
        ((top + y) * SIDE + left + x, _INDEX[colour])
        for y, v in steps
        for x, u in steps
        if (colour := shape(u, v))
    ]


def _ground(symbol: str, u: int, v: int) -> str | None:
    if symbol == "#":
        return "dark grey" if max(abs(u), abs(v)) == 23 else "grey"
    if symbol == "-":
        return "brown" if abs(v) < 12 else None
    is_inside = {
        ".": u * u + v * v < 7 * 7,
        "o": u * u + v * v < 17 * 17,
        "F": abs(u) + abs(v) < 24,
    }
    return _THINGS[symbol] if is_inside.get(symbol) else None


def _figure(figure: Figure, u: int, v: int) -> str | None:
    ahead, aside = ((-v, u), (-u, v), (v, u), (u, v))[figure.direction]
    if figure.colour == PACMAN:
        is_mouth = 4 * abs(aside) < 3 * (ahead + 6)
        return PACMAN if u * u + v * v < 24 * 24 and not is_mouth else None
    is_head, is_shaft = 0 <= ahead <= 17 - abs(aside), -15 <= ahead < 0 and abs(aside) <= 5
    if is_head or is_shaft:
        return {FRIGHTENED: "white", EATEN: EATEN}.get(figure.colour, "black")
    is_notch = v > 18 and (u + 28) // 8 % 2 == 1
    is_above_dome = v < 0 and u * u + v * v > 25 * 25
    return None if figure.colour == EATEN or is_notch or is_above_dome else figure.colour
