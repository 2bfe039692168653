"""The GIF's pictures, drawn large and scaled down so that their edges are smooth."""

import math
from functools import cache, lru_cache

from PIL import Image, ImageDraw

from pacbench.game.engine.maze import Maze
from pacbench.prompts.drawing import artwork
from pacbench.prompts.drawing.artwork import COLOURS, GHOST_COLOURS, Point
from pacbench.prompts.drawing.frames import BLUE, FLASHING, NORMAL, ONLY_EYES

SCALE = 2
STEPS = [(0, -1), (-1, 0), (0, 1), (1, 0)]

_FINE = SCALE * 4
_SPRITE_PIXELS = 16


class _Sketch:
    """Draws in game pixels, around an origin."""

    def __init__(self, width: int = _SPRITE_PIXELS, height: int = _SPRITE_PIXELS) -> None:
        self._image = Image.new("RGBA", (width * _FINE, height * _FINE))
        self._draw = ImageDraw.Draw(self._image)
        self._origin = _SPRITE_PIXELS / 2 if width == _SPRITE_PIXELS else 0

    def _fine(self, points: list[Point]) -> list[Point]:
        return [((x + self._origin) * _FINE, (y + self._origin) * _FINE) for x, y in points]

    def shape(self, points: list[Point], colour: str) -> None:
        self._draw.polygon(self._fine(points), colour)

    def line(self, points: list[Point], colour: str, width: float) -> None:
        self._draw.line(self._fine(points), colour, round(width * _FINE), joint="curve")

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(self._fine([(x - radius, y - radius), (x + radius, y + radius)]), colour)

    def box(self, box: tuple[int, int, int, int], colour: str, radius: float) -> None:
        x, y, width, height = box
        corners = self._fine([(x, y), (x + width, y + height)])
        self._draw.rounded_rectangle(corners, radius * _FINE, colour)

    def finished(self) -> Image.Image:
        return self._image.reduce(_FINE // SCALE)


def _arc(radius: float, start: float, end: float) -> list[Point]:
    angles = [start + (end - start) * step / 32 for step in range(33)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


@lru_cache(maxsize=8)
def walls(maze: Maze, edge: str) -> Image.Image:
    sketch = _Sketch(artwork.WIDTH, artwork.HEIGHT)
    sketch.box((0, 0, artwork.WIDTH, artwork.HEIGHT), COLOURS["floor"], 0)
    for outline in artwork.wall_outlines(maze):
        sketch.shape(outline, COLOURS["wall"])
        sketch.line([*outline, *outline[:2]], edge, 1.25)
    sketch.box(artwork.HOUSE, COLOURS["floor"], 2)
    sketch.box(artwork.DOOR, COLOURS["door"], 0)
    return sketch.finished().convert("RGB")


@cache
def pellet(is_energizer: bool) -> Image.Image:
    sketch = _Sketch()
    sketch.disc(0, 0, 3.4 if is_energizer else 1.1, COLOURS["pellet"])
    return sketch.finished()


@cache
def pacman(direction: int, mouth_degrees: int) -> Image.Image:
    across, down = STEPS[direction]
    facing, half = math.atan2(down, across), math.radians(mouth_degrees) / 2
    sketch = _Sketch()
    sketch.shape([(0, 0), *_arc(6.5, facing + half, facing + math.tau - half)], COLOURS["pacman"])
    return sketch.finished()


@cache
def ghost(who: int, direction: int, look: int, stride: int) -> Image.Image:
    sketch = _Sketch()
    body = {NORMAL: GHOST_COLOURS[who], BLUE: COLOURS["blue"], FLASHING: COLOURS["white"]}
    if look in body:
        hem = [(6.5 - step * 13 / 6, 6.5 - 2.2 * ((step + stride) % 2)) for step in range(7)]
        sketch.shape([*_arc(6.5, math.pi, math.tau), *hem], body[look])
    across, down = STEPS[direction]
    for side in (-2.7, 2.7):
        if look in (NORMAL, ONLY_EYES):
            sketch.disc(side + across * 0.6, -1.2 + down * 0.6, 2.2, COLOURS["white"])
            sketch.disc(side + across * 1.6, -1.2 + down * 1.6, 1.2, COLOURS["blue"])
        elif look in body:
            sketch.disc(side * 0.8, -1.2, 1.1, COLOURS["pellet"] if look == BLUE else body[BLUE])
    return sketch.finished()


@cache
def fruit(kind: str) -> Image.Image:
    sketch = _Sketch()
    sketch.line([(0, -2), (1, -5), (4, -6)], COLOURS["answer"], 1.2)
    sketch.disc(0, 1.5, 4.5, artwork.FRUIT_COLOURS[kind])
    return sketch.finished()


@cache
def ring(colour: str) -> Image.Image:
    sketch = _Sketch()
    sketch.line(_arc(7.4, 0, math.tau), colour, 1)
    return sketch.finished()
