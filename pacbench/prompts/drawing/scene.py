"""One frame as a picture, for GIFs and for Gymnasium."""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from itertools import compress

from PIL import Image, ImageDraw, ImageFont

from pacbench.game.engine.geometry import RIGHT
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.prompts.drawing import artwork, sprites
from pacbench.prompts.drawing.artwork import COLOURS
from pacbench.prompts.drawing.frames import Frame, clock_text, frame_of, fruit_of
from pacbench.prompts.drawing.sprites import SCALE

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_BAR = 30
_SIZE = (artwork.WIDTH * SCALE, artwork.HEIGHT * SCALE + 2 * _BAR)
_SYSTEM_FONTS = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf")


def still(game: GameState) -> Image.Image:
    frame = frame_of(game)
    picture = backdrop(frame, "")
    paint_actors(picture, frame)
    return picture


def backdrop(frame: Frame, caption: str, is_flashing: bool = False) -> Image.Image:
    """Everything but the actors."""
    picture = _board(frame.maze, frame.pellets, caption, is_flashing).copy()
    if frame.has_fruit:
        stamp(picture, sprites.fruit(fruit_of(frame.level)), *artwork.FRUIT_SPOT)
    write(picture, f"{frame.score:,}", 4, -7, "white", 20, "lm")
    status = f"Level {frame.level}    {clock_text(frame.tick)[:-2]}"
    write(picture, status, artwork.WIDTH - 4, -7, "white", 15, "rm")
    for life in range(frame.lives):
        stamp(picture, sprites.pacman(RIGHT, 70), 10 + 16 * life, artwork.HEIGHT + 7.5)
    return picture


@lru_cache(maxsize=1)
def _board(maze: Maze, pellets: bytes, caption: str, is_flashing: bool) -> Image.Image:
    board = Image.new("RGB", _SIZE, COLOURS["floor"])
    board.paste(sprites.walls(maze, COLOURS["white" if is_flashing else "edge"]), (0, _BAR))
    for x, y, is_energizer in compress(artwork.pellet_spots(maze), pellets):
        stamp(board, sprites.pellet(is_energizer), x, y)
    write(board, caption, artwork.WIDTH - 4, artwork.HEIGHT + 7.5, "white", 14, "rm")
    return board


def paint_actors(picture: Image.Image, frame: Frame) -> None:
    if not frame.is_frozen:
        mouth = 10 + 20 * abs((frame.x + frame.y) // 2 % 8 - 4)
        stamp(picture, sprites.pacman(frame.direction, mouth), frame.x, frame.y)
    for who, ghost in enumerate(frame.ghosts):
        sprite = sprites.ghost(who, ghost.direction, ghost.look, frame.tick // 9 % 2)
        stamp(picture, sprite, ghost.x, ghost.y)


def stamp(picture: Image.Image, sprite: Image.Image, x: float, y: float) -> None:
    corner = (int(x * SCALE) - sprite.width // 2, int(y * SCALE) + _BAR - sprite.height // 2)
    picture.paste(sprite, corner, sprite)


def write(
    picture: Image.Image, text: str, x: float, y: float, colour: str, size: int, anchor: str = "mm"
) -> None:
    font, drawable = _lettering(text, size)
    ImageDraw.Draw(picture).text(
        (x * SCALE, y * SCALE + _BAR),
        drawable,
        COLOURS[colour],
        font,
        anchor,
        stroke_width=2,
        stroke_fill=COLOURS["floor"],
    )


def _lettering(text: str, size: int) -> tuple[Font, str]:
    """Pillow's own font has little beyond ASCII, and a font draws what it lacks as a box."""
    if text.isascii():
        return _font(size, ()), text
    font = _font(size, _SYSTEM_FONTS)
    box = bytes(font.getmask("\uffff"))
    plain = {char: unicodedata.normalize("NFKD", char)[0] for char in text}
    return font, "".join(
        next(
            (
                each
                for each in (char, plain[char])
                if each.isascii() or bytes(font.getmask(each)) != box
            ),
            "?",
        )
        for char in text
    )


@cache
def _font(size: int, names: tuple[str, ...]) -> Font:
    for name in names:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
