"""Draws a frame and its sprites with Pillow, for GIFs and for Gymnasium."""

import math
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from itertools import compress

from PIL import Image, ImageDraw, ImageFont

from pacbench.game.engine.geometry import COLUMNS, RIGHT
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import Level
from pacbench.prompts.drawing import artwork, frames
from pacbench.prompts.drawing.artwork import COLOURS, GHOST_COLOURS, Point
from pacbench.prompts.drawing.frames import BLUE, FLASHING, NORMAL, ONLY_EYES, Frame

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

STEPS = [(0, -1), (-1, 0), (0, 1), (1, 0)]

_SCALE = 2
_FINE = _SCALE * 4
_SPRITE_PIXELS = 16
_BAR = 30
_SIZE = (artwork.WIDTH * _SCALE, artwork.HEIGHT * _SCALE + 2 * _BAR)
_SYSTEM_FONTS = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf")


def still(game: GameState) -> Image.Image:
    frame = frames.frame_of(game)
    picture = backdrop(frame, "")
    paint_actors(picture, frame)
    return picture


def backdrop(frame: Frame, caption: str, is_flashing: bool = False) -> Image.Image:
    """Draws everything but Pac-Man and the ghosts."""
    picture = _board(frame.maze, frame.pellets, caption, is_flashing).copy()
    if frame.has_fruit:
        stamp(picture, fruit_sprite(Level(frame.level).fruit), *artwork.FRUIT_SPOT)
    write(picture, f"{frame.score:,}", 4, -7, "white", 20, "lm")
    status = f"Level {frame.level}    {frames.clock_text(frame.tick)[:-2]}"
    write(picture, status, artwork.WIDTH - 4, -7, "white", 15, "rm")
    for life in range(frame.lives):
        stamp(picture, pacman_sprite(RIGHT, 70), 10 + 16 * life, artwork.HEIGHT + 7.5)
    return picture


@lru_cache(maxsize=1)
def _board(maze: Maze, pellets: bytes, caption: str, is_flashing: bool) -> Image.Image:
    board = Image.new("RGB", _SIZE, COLOURS["floor"])
    board.paste(walls_sprite(maze, COLOURS["white" if is_flashing else "edge"]), (0, _BAR))
    for x, y, is_energizer in compress(artwork.pellet_spots(maze), pellets):
        stamp(board, pellet_sprite(is_energizer), x, y)
    write(board, caption, artwork.WIDTH - 4, artwork.HEIGHT + 7.5, "white", 14, "rm")
    return board


def paint_actors(picture: Image.Image, frame: Frame) -> None:
    if not frame.is_frozen:
        mouth = 10 + 20 * abs((frame.x + frame.y) // 2 % 8 - 4)
        stamp(picture, pacman_sprite(frame.direction, mouth), frame.x, frame.y)
    for who, ghost in enumerate(frame.ghosts):
        sprite = ghost_sprite(who, ghost.direction, ghost.look, frame.tick // 9 % 2)
        stamp(picture, sprite, ghost.x, ghost.y)


def shade_beyond(picture: Image.Image, frame: Frame, sight: int) -> None:
    """Shades the tiles that lie more than `sight` columns or rows from Pac-Man's."""
    side = 8 * _SCALE
    column, row = max(0, min(COLUMNS - 1, (frame.x - 1) // 8)), frame.y // 8
    opacity = round(255 * artwork.FOG_OPACITY)
    mask = Image.new("L", (artwork.WIDTH * _SCALE, artwork.HEIGHT * _SCALE), opacity)
    left, top, width = (column - sight) * side, (row - sight) * side, (2 * sight + 1) * side
    mask.paste(0, (left, top, left + width, top + width))
    picture.paste(artwork.FOG_COLOUR, (0, _BAR, mask.width, _BAR + mask.height), mask)


def stamp(picture: Image.Image, sprite: Image.Image, x: float, y: float) -> None:
    corner = (int(x * _SCALE) - sprite.width // 2, int(y * _SCALE) + _BAR - sprite.height // 2)
    picture.paste(sprite, corner, sprite)


def write(
    picture: Image.Image, text: str, x: float, y: float, colour: str, size: int, anchor: str = "mm"
) -> None:
    font, drawable = _lettering(text, size)
    draw, spot = ImageDraw.Draw(picture), (x * _SCALE, y * _SCALE + _BAR)
    outline = COLOURS["floor"]
    draw.text(spot, drawable, COLOURS[colour], font, anchor, stroke_width=2, stroke_fill=outline)


def _lettering(text: str, size: int) -> tuple[Font, str]:
    """Picks a font, and replaces the characters that it lacks. Pillow's own is mostly ASCII."""
    if text.isascii():
        return _font(size, ()), text
    font = _font(size, _SYSTEM_FONTS)
    box = bytes(font.getmask("\uffff"))

    def drawable(char: str) -> str:
        forms = (char, unicodedata.normalize("NFKD", char)[0])
        return next((c for c in forms if c.isascii() or bytes(font.getmask(c)) != box), "?")

    return font, "".join(map(drawable, text))


@cache
def _font(size: int, names: tuple[str, ...]) -> Font:
    for name in names:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


class _Sketch:
    """A canvas in game pixels. It draws large and then scales down, so that edges are smooth."""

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
        return self._image.reduce(_FINE // _SCALE)


def _arc(radius: float, start: float, end: float) -> list[Point]:
    angles = [start + (end - start) * step / 32 for step in range(33)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


@lru_cache(maxsize=8)
def walls_sprite(maze: Maze, edge: str) -> Image.Image:
    sketch = _Sketch(artwork.WIDTH, artwork.HEIGHT)
    sketch.box((0, 0, artwork.WIDTH, artwork.HEIGHT), COLOURS["floor"], 0)
    for outline in artwork.wall_outlines(maze):
        sketch.shape(outline, COLOURS["wall"])
        sketch.line([*outline, *outline[:2]], edge, 1.25)
    sketch.box(artwork.HOUSE, COLOURS["floor"], 2)
    sketch.box(artwork.DOOR, COLOURS["door"], 0)
    return sketch.finished().convert("RGB")


@cache
def pellet_sprite(is_energizer: bool) -> Image.Image:
    sketch = _Sketch()
    sketch.disc(0, 0, 3.4 if is_energizer else 1.1, COLOURS["pellet"])
    return sketch.finished()


@cache
def pacman_sprite(direction: int, mouth_degrees: int) -> Image.Image:
    across, down = STEPS[direction]
    facing, half = math.atan2(down, across), math.radians(mouth_degrees) / 2
    sketch = _Sketch()
    sketch.shape([(0, 0), *_arc(6.5, facing + half, facing + math.tau - half)], COLOURS["pacman"])
    return sketch.finished()


@cache
def ghost_sprite(who: int, direction: int, look: int, stride: int) -> Image.Image:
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
def fruit_sprite(kind: str) -> Image.Image:
    sketch = _Sketch()
    sketch.line([(0, -2), (1, -5), (4, -6)], COLOURS["answer"], 1.2)
    sketch.disc(0, 1.5, 4.5, artwork.FRUIT_COLOURS[kind])
    return sketch.finished()


@cache
def dot_sprite(colour: str) -> Image.Image:
    sketch = _Sketch()
    sketch.disc(0, 0, 1.4, colour)
    return sketch.finished()


@cache
def ring_sprite(colour: str) -> Image.Image:
    sketch = _Sketch()
    sketch.line(_arc(7.4, 0, math.tau), colour, 1)
    return sketch.finished()
