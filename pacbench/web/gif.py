"""Part of a game as an animated GIF, small enough for a pull request, or one moment of it."""

import io
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from PIL import Image, ImageColor

from pacbench._util.text import share_text, shorten
from pacbench.analysis.game_review import probabilities
from pacbench.game.engine import state
from pacbench.game.engine.geometry import DIRECTION_NAMES, UP
from pacbench.game.referee import ANSWER
from pacbench.game.replay.records import Replay
from pacbench.prompts.drawing import artwork, scene
from pacbench.prompts.drawing.artwork import COLOURS
from pacbench.prompts.drawing.frames import Frame, film_of
from pacbench.prompts.drawing.scene import STEPS, stamp, write
from pacbench.prompts.questions.fog import SIGHT
from pacbench.prompts.questions.views import FOG

TICKS_PER_PICTURE = 3
PICTURE_MS = 50

_MOST_TICKS = 3600  # More than a minute is played faster, which bounds size and memory.
_ODDS_TICKS = 24
_DYING_MOUTHS = range(60, 361, 30)


class _Shot(NamedTuple):
    frame: int
    ms: int = PICTURE_MS
    dying_mouth: int | None = None
    is_flashing: bool = False
    is_last: bool = False  # Whether the whole game ends here.


def speed_up(first_tick: int, last_tick: int) -> int:
    return max(1, math.ceil((last_tick - first_tick) / _MOST_TICKS))


def animated_gif(replay: Replay, name: str, first_tick: int, last_tick: int) -> bytes:
    painter = _Painter(replay, name)
    shots = list(painter.shots(first_tick, last_tick))
    durations = [shot.ms for shot in shots[:-1]] + [1500]
    return as_gif(map(painter.paint, shots), durations, has_fog=painter.is_in_fog)


def as_gif(
    painted: Iterable[Image.Image], durations: Sequence[int], *, has_fog: bool = False
) -> bytes:
    palette = _palette(has_fog)
    pictures = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in painted)
    data = io.BytesIO()
    next(pictures).save(
        data,
        "GIF",
        save_all=True,
        append_images=pictures,
        duration=list(durations) if len(durations) > 1 else durations[0],
        loop=0,
        palette=bytes(palette.getpalette() or []),
        optimize=True,
    )
    return data.getvalue()


def moment_png(replay: Replay, name: str, decision: int) -> bytes:
    return as_png(_Painter(replay, name).moment(decision))


def as_png(picture: Image.Image) -> bytes:
    data = io.BytesIO()
    picture.save(data, "PNG", optimize=True)
    return data.getvalue()


@cache
def _palette(has_fog: bool) -> Image.Image:
    """Returns the one palette of all the pictures: each colour, and its blends into the floor."""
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
    channels = [channel for blend in blends for channel in blend]
    if has_fog:  # Each of them is also seen through the shade.
        clear = Image.frombytes("RGB", (len(blends), 1), bytes(channels))
        shade = Image.new("RGB", clear.size, artwork.FOG_COLOUR)
        channels += Image.blend(clear, shade, artwork.FOG_OPACITY).tobytes()
    palette = Image.new("P", (1, 1))
    palette.putpalette(channels)
    return palette


class _Painter:
    def __init__(self, replay: Replay, name: str) -> None:
        self._replay = replay
        self.is_in_fog = replay.settings.player.view == FOG
        name = f"{shorten(name, 25)} in fog" if self.is_in_fog else shorten(name, 32)
        self._caption = f"{name}, seed {replay.seed}"
        self._film = film_of(replay)
        self._bonuses = [
            event for event in self._film.events if event.kind in (state.ATE_GHOST, state.ATE_FRUIT)
        ]
        self._legal = [referee.legal() for referee, _ in replay.questions()]

    def shots(self, first_tick: int, last_tick: int) -> Iterator[_Shot]:
        stride = TICKS_PER_PICTURE * speed_up(first_tick, last_tick)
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
        if last_tick >= self._replay.ending.ticks:
            mouth = 360 if self._replay.ending.end == "lives" else None
            yield _Shot(len(self._film.frames) - 1, dying_mouth=mouth, is_last=True)

    def paint(self, shot: _Shot) -> Image.Image:
        frame = self._film.frames[shot.frame]
        picture = scene.backdrop(frame, self._caption, shot.is_flashing)
        if shot.dying_mouth is None:
            self._paint_play(picture, shot.frame, frame)
        elif shot.dying_mouth < 360:
            stamp(picture, scene.pacman_sprite(UP, shot.dying_mouth), frame.x, frame.y)
        self._paint_fog(picture, frame)
        if shot.is_last:
            words = "GAME OVER" if self._replay.ending.end == "lives" else "TIME IS UP"
            write(picture, words, *artwork.FRUIT_SPOT, "pacman", 20)
        return picture

    def moment(self, number: int) -> Image.Image:
        """Paints a question with its answer, however long that took."""
        frame = self._film.frames[self._film.question_frames[number]]
        picture = scene.backdrop(frame, f"{self._caption}, decision {number}")
        scene.paint_actors(picture, frame)
        self._paint_answer(picture, number, is_move_named=True)
        self._paint_fog(picture, frame)
        return picture

    def _paint_fog(self, picture: Image.Image, frame: Frame) -> None:
        if self.is_in_fog:
            scene.shade_beyond(picture, frame, SIGHT)

    def _paint_play(self, picture: Image.Image, index: int, frame: Frame) -> None:
        self._paint_decision(picture, index, frame)
        scene.paint_actors(picture, frame)
        for bonus in self._bonuses:
            if 0 <= index - bonus.frame < 60:
                spot = self._film.frames[bonus.frame]
                write(picture, str(bonus.points), spot.x, spot.y, "white", 15)

    def _paint_decision(self, picture: Image.Image, index: int, frame: Frame) -> None:
        number = bisect_right(self._film.question_frames, index) - 1
        decision = self._replay.decisions[number]
        since_move = frame.tick - decision.tick - decision.wait
        if since_move < 0:
            stamp(picture, scene.ring_sprite(COLOURS["backup"]), frame.x, frame.y)
            write(picture, "waiting", _inside(frame.x, 14), _above(frame.y), "backup", 13)
        elif since_move < _ODDS_TICKS:
            self._paint_answer(picture, number, is_move_named=False)

    def _paint_answer(self, picture: Image.Image, number: int, *, is_move_named: bool) -> None:
        decision = self._replay.decisions[number]
        junction = self._film.frames[self._film.question_frames[number]]
        if decision.reply.outcome != ANSWER:
            write(picture, "backup", _inside(junction.x, 14), _above(junction.y), "backup", 13)
            return
        labels = {decision.move: decision.move} if is_move_named else {}
        for way, share in probabilities(decision.reply).items():
            if way in self._legal[number] and (share >= 0.005 or way == decision.move):
                labels[way] = share_text(share)
        label_exits(picture, junction, labels, decision.move, "answer")


def label_exits(
    picture: Image.Image, junction: Frame, labels: dict[str, str], move: str | None, colour: str
) -> None:
    for way, label in labels.items():
        across, down = STEPS[DIRECTION_NAMES.index(way)]
        x, y = _inside(junction.x + across * 17, 9), junction.y + down * 12
        write(picture, label, x, y, colour if way == move else "white", 13)


def _inside(x: int, margin: int) -> int:
    return max(margin, min(artwork.WIDTH - margin, x))


def _above(y: int) -> int:
    return y - 12 if y > 16 else y + 12
