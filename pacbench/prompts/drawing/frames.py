"""A verified game as a stream of frames and events, for pictures."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pacbench.game.engine import state
from pacbench.game.engine.actors import EATEN, ENTERING, EYES, Actor, Ghost
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.replay.records import Replay

# How a ghost looks.
NORMAL, BLUE, FLASHING, ONLY_EYES, UNSEEN = range(5)

_FLASHING_HALF_STEPS = 240
_FLASH_HALF_STEPS = 28


class GhostFrame(NamedTuple):
    x: int
    y: int
    direction: int
    look: int


class Frame(NamedTuple):
    """One moment, placed in pixels on a 224 by 248 picture. The tunnel runs off both sides."""

    tick: int
    score: int
    lives: int
    level: int
    has_fruit: bool
    is_frozen: bool
    x: int
    y: int
    direction: int
    ghosts: list[GhostFrame]
    maze: Maze
    pellets: bytes


class Event(NamedTuple):
    """An event of the engine's, with the first frame that shows its effect."""

    frame: int
    kind: int
    points: int
    ghost: int


@dataclass
class Film:
    """A game's frames: one for each tick, and one more where a round opens."""

    frames: list[Frame] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    question_frames: list[int] = field(default_factory=list)

    def shoot(self, game: GameState) -> None:
        frame = frame_of(game)
        if self.frames and self.frames[-1].pellets == frame.pellets:  # Shared, to save memory.
            frame = frame._replace(pellets=self.frames[-1].pellets)
        self.frames.append(frame)

    def note(self, game: GameState, kind: int, points: int, ghost: int) -> None:
        self.events.append(Event(len(self.frames), kind, points, ghost))
        if kind == state.OPENED_ROUND:
            self.shoot(game)


def frame_of(game: GameState) -> Frame:
    return Frame(
        game.tick,
        game.score,
        game.lives,
        game.level.number,
        game.fruit_timer > 0,
        game.freeze > 0,
        *_place(game.pacman),
        [GhostFrame(*_place(ghost), _look(game, ghost)) for ghost in game.ghosts()],
        game.maze,
        bytes(game.pellets),
    )


def film_of(replay: Replay) -> Film:
    film = Film()
    for referee, _ in replay.questions():
        if not film.frames:
            referee.game.on_tick = film.shoot
            referee.game.on_event = film.note
            film.note(referee.game, state.OPENED_ROUND, 0, state.NOBODY)
        film.question_frames.append(len(film.frames) - 1)
    return film


def clock_text(tick: int) -> str:
    tenths = tick * 10 // TICKS_PER_SECOND
    return f"{tenths // 600}:{tenths % 600 / 10:04.1f}"


def _place(actor: Actor) -> tuple[int, int, int]:
    # The engine's tile centre is a pixel left of the picture's.
    return (actor.x - 256 if actor.x >= 240 else actor.x) + 1, actor.y, actor.direction


def _look(game: GameState, ghost: Ghost) -> int:
    if ghost.state == EATEN:
        return UNSEEN
    if ghost.state in (EYES, ENTERING):
        return ONLY_EYES
    if not ghost.blue:
        return NORMAL
    is_ending = game.fright < _FLASHING_HALF_STEPS
    return FLASHING if is_ending and game.fright // _FLASH_HALF_STEPS % 2 else BLUE
