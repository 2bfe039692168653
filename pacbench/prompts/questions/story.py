"""What an agent is told besides the question: its game, its turn, and what has just happened.

Recorded runs depend on every field and sentence, so none ever changes.
"""

import secrets
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pacbench._util.text import count, listing
from pacbench.game.engine import state
from pacbench.game.engine.geometry import row_of
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import GHOST_NAMES
from pacbench.game.referee import ANSWER, ERROR, INVALID, TIMEOUT, Referee
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.prompts.questions.observation import shown_column

Event = dict[str, Any]

UNRECORDED_ID = "(not recorded)"  # For a request that is built again from a replay.
_CAUSES = {
    TIMEOUT: "Your answer came too late",
    ERROR: "Your request failed",
    INVALID: "Your answer could not be used",
}
_FOOD = {
    state.ATE_DOT: "pellet",
    state.ATE_ENERGIZER: "power pellet",
    state.ATE_GHOST: "ghost",
    state.ATE_FRUIT: "fruit",
}


class _Happening(NamedTuple):
    tick: int
    kind: int
    points: int
    ghost: int
    tile: int


class Story:
    """One playing of one game. It is the game's onlooker, so a copy of the game has none."""

    def __init__(self, referee: Referee, game_id: str | None = None) -> None:
        self.id = game_id or _new_id()
        self._happenings: list[_Happening] = []
        referee.game.on_event = self

    def __call__(self, game: GameState, kind: int, points: int, ghost: int) -> None:
        self._happenings.append(_Happening(game.tick, kind, points, ghost, game.pacman.tile))

    def since(self, tick: int) -> list[_Happening]:
        self._happenings = [each for each in self._happenings if each.tick > tick]
        return self._happenings


def _new_id() -> str:
    return secrets.token_hex(12)


def story_of(referee: Referee) -> Story | None:
    onlooker = referee.game.on_event
    return onlooker if isinstance(onlooker, Story) else None


def turn_fields(referee: Referee) -> dict[str, Any]:
    """A question with no story, as in the warm-up or the quiz, is a game of one turn."""
    if story := story_of(referee):
        turn = len(referee.decisions)
        return {"game": story.id, "turn": turn, "warm_up": False, "events": events_of(referee)}
    is_warm_up = referee.game.seed in WARM_UP_SEEDS
    return {"game": _new_id(), "turn": 0, "warm_up": is_warm_up, "events": []}


def events_of(referee: Referee) -> list[Event]:
    """Since the last question, in order."""
    story = story_of(referee)
    if story is None or not referee.decisions:
        return []
    happenings = story.since(referee.decisions[-1].tick)
    return [*_move(referee), *_points(happenings), *_endings(referee.game, happenings)]


def _move(referee: Referee) -> Iterator[Event]:
    last = referee.decisions[-1]
    why, detail = last.reply.outcome, last.reply.detail
    if why != ANSWER:
        cause = _CAUSES[why] + (f" ({detail})" if detail else "")
        text = f"{cause}, so the backup rule chose {last.move}."
        yield {"kind": "backup", "move": last.move, "why": why, "detail": detail, "text": text}
    if referee.game.tick > last.tick + last.wait:  # Or else he was caught while he waited.
        wait = f" after a wait of {count(last.wait, 'tick')}" if last.wait else ""
        text = f"Pac-Man went {last.move}{wait}."
        yield {"kind": "move", "move": last.move, "wait": last.wait, "text": text}


def _points(happenings: list[_Happening]) -> Iterator[Event]:
    if points := sum(each.points for each in happenings):
        eaten = Counter(each.kind for each in happenings)
        meal = listing([count(eaten[kind], name) for kind, name in _FOOD.items() if eaten[kind]])
        yield {
            "kind": "points",
            "points": points,
            **{f"{name.replace(' ', '_')}s": eaten[kind] for kind, name in _FOOD.items()},
            "text": f"He ate {meal} for {points:,} points.",
        }


def _endings(game: GameState, happenings: list[_Happening]) -> Iterator[Event]:
    for each in happenings:
        if each.kind == state.DIED:
            ghost, x, y = GHOST_NAMES[each.ghost], shown_column(each.tile), row_of(each.tile)
            text = f"{ghost.title()} caught him at ({x},{y}). Lives left: {game.lives}."
            place = {"x": x, "y": y, "lives": game.lives}
            yield {"kind": "death", "ghost": ghost, **place, "text": text}
        elif each.kind == state.CLEARED_LEVEL:
            yield {"kind": "cleared", "text": "He cleared the level."}
