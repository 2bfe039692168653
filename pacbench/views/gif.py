"""Part of a game as an animated GIF, small enough for a pull request."""

import io
import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw, ImageFont

from pacbench.analysis.decisions import probabilities
from pacbench.engine import state
from pacbench.engine.maze import DIRECTION_NAMES, RIGHT, UP
from pacbench.referee import ANSWER
from pacbench.replay.records import Replay
from pacbench.text import shorten
from pacbench.views import artwork, sprites
from pacbench.views.artwork import COLOURS
from pacbench.views.frames import Frame, film_of, fruit_of
from pacbench.views.narration import clock_text
from pacbench.views.sprites import SCALE, STEPS

_TICKS_PER_PICTURE = 3
_PICTURE_MS = 50
_MOST_TICKS = 3600  # More than a minute is played faster, which bounds size and memory.
_BAR = 30
_SIZE = (artwork.WIDTH * SCALE, artwork.HEIGHT * SCALE + 2 * _BAR)
_ODDS_TICKS = 24
_DYING_MOUTHS = range(60, 361, 30)


class _Shot(NamedTuple):
    frame: int
    ms: int = _PICTURE_MS
    dying_mouth: int | None = None
    is_flashing: bool = False


def speed_up(first_tick: int, last_tick: int) -> int:
    return max(1, math.ceil((last_tick - first_tick) / _MOST_TICKS))


def animated_gif(replay: Replay, name: str, first_tick: int, last_tick: int) -> bytes:
    painter = _Painter(replay, name)
    shots = list(painter.shots(first_tick, last_tick))
    pictures = (
        painter.paint(shot).quantize(palette=_palette(), dither=Image.Dither.NONE) for shot in shots
    )
    durations = [shot.ms for shot in shots[:-1]] + [1500]
    data = io.BytesIO()
    next(pictures).save(
        data,
        "GIF",
        save_all=True,
        append_images=pictures,
        duration=durations if len(shots) > 1 else durations[0],
        loop=0,
        palette=bytes(_palette().getpalette() or []),
        optimize=True,
    )
    return data.getvalue()


@cache
def _palette() -> Image.Image:
    """One palette for every picture: each colour, and its blends into the floor."""
    floor = ImageColor.getrgb(COLOURS["floor"])
    colours = [*COLOURS.values(), *artwork.GHOST_COLOURS, *artwork.FRUIT_COLOURS.values()]
    blends = dict.fromkeys(
        tuple(
            (dark * (4 - share) + light * share) // 4
            for dark, light in zip(floor, ImageColor.getrgb(colour), strict=True)
        )
        for colour in colours
        for share in (4, 3, 2, 1)
    )
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for blend in blends for channel in blend])
    return palette


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _stamp(picture: Image.Image, sprite: Image.Image, x: float, y: float) -> None:
    corner = (int(x * SCALE) - sprite.width // 2, int(y * SCALE) + _BAR - sprite.height // 2)
    picture.paste(sprite, corner, sprite)


def _write(
    picture: Image.Image, text: str, x: float, y: float, colour: str, size: int, anchor: str = "mm"
) -> None:
    ImageDraw.Draw(picture).text(
        (x * SCALE, y * SCALE + _BAR),
        text,
        COLOURS[colour],
        _font(size),
        anchor,
        stroke_width=2,
        stroke_fill=COLOURS["floor"],
    )


class _Painter:
    def __init__(self, replay: Replay, name: str) -> None:
        self._replay = replay
        self._caption = f"{shorten(name, 32)}, seed {replay.seed}"
        self._film = film_of(replay)
        self._bonuses = [
            event for event in self._film.events if event.kind in (state.ATE_GHOST, state.ATE_FRUIT)
        ]
        self._board_key: tuple[bytes, bool] | None = None
        self._board = Image.new("RGB", _SIZE)

    def shots(self, first_tick: int, last_tick: int) -> Iterator[_Shot]:
        stride = _TICKS_PER_PICTURE * speed_up(first_tick, last_tick)
        kinds = {event.frame: event.kind for event in self._film.events}
        for index, frame in enumerate(self._film.frames):
            if not first_tick <= frame.tick <= last_tick:
                continue
            if kinds.get(index) == state.DIED:
                yield _Shot(index, 400)
                yield from (_Shot(index, 60, dying_mouth=mouth) for mouth in _DYING_MOUTHS)
            elif kinds.get(index) == state.CLEARED_LEVEL:
                yield from (_Shot(index, 200, is_flashing=beat % 2 == 1) for beat in range(5))
            elif kinds.get(index) == state.OPENED_ROUND:
                yield _Shot(index, 500)
            elif (frame.tick - first_tick) % stride == 0 or frame.tick == last_tick:
                yield _Shot(index)

    def paint(self, shot: _Shot) -> Image.Image:
        frame = self._film.frames[shot.frame]
        picture = self._board_of(frame, shot.is_flashing).copy()
        if frame.has_fruit:
            _stamp(picture, sprites.fruit(fruit_of(frame.level)), *artwork.FRUIT_SPOT)
        if shot.dying_mouth is None:
            self._paint_play(picture, shot.frame, frame)
        elif shot.dying_mouth < 360:
            _stamp(picture, sprites.pacman(UP, shot.dying_mouth), frame.x, frame.y)
        _write(picture, f"{frame.score:,}", 4, -7, "white", 20, "lm")
        status = f"Level {frame.level}    {clock_text(frame.tick)[:-2]}"
        _write(picture, status, artwork.WIDTH - 4, -7, "white", 15, "rm")
        for life in range(frame.lives):
            _stamp(picture, sprites.pacman(RIGHT, 70), 10 + 16 * life, artwork.HEIGHT + 7.5)
        return picture

    def _board_of(self, frame: Frame, is_flashing: bool) -> Image.Image:
        if self._board_key != (frame.pellets, is_flashing):
            self._board_key = (frame.pellets, is_flashing)
            self._board = board = Image.new("RGB", _SIZE, COLOURS["floor"])
            board.paste(sprites.maze(COLOURS["white" if is_flashing else "edge"]), (0, _BAR))
            for x, y, is_energizer in compress(artwork.PELLET_SPOTS, frame.pellets):
                _stamp(board, sprites.pellet(is_energizer), x, y)
            _write(board, self._caption, artwork.WIDTH - 4, artwork.HEIGHT + 7.5, "white", 14, "rm")
        return self._board

    def _paint_play(self, picture: Image.Image, index: int, frame: Frame) -> None:
        self._paint_decision(picture, index, frame)
        if not frame.is_frozen:
            mouth = 10 + 20 * abs((frame.x + frame.y) // 2 % 8 - 4)
            _stamp(picture, sprites.pacman(frame.direction, mouth), frame.x, frame.y)
        for who, ghost in enumerate(frame.ghosts):
            sprite = sprites.ghost(who, ghost.direction, ghost.look, frame.tick // 9 % 2)
            _stamp(picture, sprite, ghost.x, ghost.y)
        for bonus in self._bonuses:
            if 0 <= index - bonus.frame < 60:
                spot = self._film.frames[bonus.frame]
                _write(picture, str(bonus.points), spot.x, spot.y, "white", 15)

    def _paint_decision(self, picture: Image.Image, index: int, frame: Frame) -> None:
        number = bisect_right(self._film.question_frames, index) - 1
        decision = self._replay.decisions[number]
        junction = self._film.frames[self._film.question_frames[number]]
        is_answer = decision.reply.outcome == ANSWER
        since_move = frame.tick - decision.tick - decision.wait
        if since_move < 0:
            _stamp(picture, sprites.ring(COLOURS["backup"]), frame.x, frame.y)
            _write(picture, "waiting", _inside(frame.x, 14), _above(frame.y), "backup", 13)
        elif since_move < _ODDS_TICKS and not is_answer:
            _write(picture, "backup", _inside(junction.x, 14), _above(junction.y), "backup", 13)
        elif since_move < _ODDS_TICKS:
            for way, share in probabilities(decision.reply).items():
                if share >= 0.005 or way == decision.move:
                    across, down = STEPS[DIRECTION_NAMES.index(way)]
                    x, y = _inside(junction.x + across * 17, 9), junction.y + down * 12
                    colour = "answer" if way == decision.move else "white"
                    _write(picture, f"{share:.0%}", x, y, colour, 13)


def _inside(x: int, margin: int) -> int:
    return max(margin, min(artwork.WIDTH - margin, x))


def _above(y: int) -> int:
    return y - 12 if y > 16 else y + 12
