"""What an agent is told besides the question: its game, its turn, and what has just happened.

It all follows from the game's decisions. Recorded runs depend on every field and sentence, so none
ever changes.
"""

import secrets
from collections.abc import Iterator
from typing import Any

from pacbench._util.text import count, listing
from pacbench.game.engine.geometry import row_of
from pacbench.game.engine.state import NOBODY
from pacbench.game.engine.tables import GHOST_NAMES
from pacbench.game.referee import ANSWER, ERROR, INVALID, TIMEOUT, Decision, Events, Referee
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.prompts.questions.observation import shown_column
from pacbench.prompts.questions.views import FOG, View

Event = dict[str, Any]

_UNRECORDED_ID = "(not recorded)"  # For a request that is built again from a replay.
_CAUSES = {
    TIMEOUT: "Your answer came too late",
    ERROR: "Your request failed",
    INVALID: "Your answer could not be used",
}


def _new_id() -> str:
    return secrets.token_hex(12)


def with_new_id(referee: Referee) -> Referee:
    """Gives the game a random id, so that an agent takes it for a new one."""
    referee.game_id = _new_id()
    return referee


def hand_over(referee: Referee) -> None:
    """Gives a game under way to a new agent, for which it is a new game that starts here."""
    with_new_id(referee).agent_began = len(referee.decisions)


def turn_of(referee: Referee) -> int:
    """Returns the number of turns that the game's present agent has played."""
    return len(referee.decisions) - referee.agent_began


def turn_fields(referee: Referee, view: View) -> dict[str, Any]:
    """Returns the `agent` field of a request in a game."""
    game, turn = referee.game_id or _UNRECORDED_ID, turn_of(referee)
    return {"game": game, "turn": turn, "warm_up": False, "events": events_of(referee, view)}


def fields_to_send(question: Referee, view: View) -> dict[str, Any]:
    """Returns the `agent` field. A question outside a game is sent as a new game of one turn."""
    if question.game_id:
        return turn_fields(question, view)
    is_warm_up = question.game.seed in WARM_UP_SEEDS
    return {"game": _new_id(), "turn": 0, "warm_up": is_warm_up, "events": []}


def events_of(referee: Referee, view: View) -> list[Event]:
    """Returns what has happened since the last question, in order."""
    if not turn_of(referee):
        return []
    last = referee.decisions[-1]
    return events_after(last, last.reply.detail, referee.game.lives, view)


def events_after(last: Decision, detail: str | None, lives: int, view: View) -> list[Event]:
    """Returns what followed a decision. `detail` is the reason to give for a backup move."""
    return [*_move(last, detail), *_points(last.events), *_endings(last.events, lives, view)]


def _move(last: Decision, detail: str | None) -> Iterator[Event]:
    why = last.reply.outcome
    if why != ANSWER:
        cause = _CAUSES[why] + (f" ({detail})" if detail else "")
        text = f"{cause}, so the backup rule chose {last.move}."
        yield {"kind": "backup", "move": last.move, "why": why, "detail": detail, "text": text}
    if last.events.ticks > last.wait:  # Or else he was caught while he waited.
        wait = f" after a wait of {count(last.wait, 'tick')}" if last.wait else ""
        text = f"Pac-Man went {last.move}{wait}."
        yield {"kind": "move", "move": last.move, "wait": last.wait, "text": text}


def _points(events: Events) -> Iterator[Event]:
    eaten = {
        "pellet": events.dots,
        "power pellet": events.energizers,
        "ghost": events.ghosts,
        "fruit": events.fruits,
    }
    if events.points:
        meal = listing([count(number, food) for food, number in eaten.items() if number])
        yield {
            "kind": "points",
            "points": events.points,
            **{f"{food.replace(' ', '_')}s": number for food, number in eaten.items()},
            "text": f"He ate {meal} for {events.points:,} points.",
        }


def _endings(events: Events, lives: int, view: View) -> Iterator[Event]:
    if events.caught_by != NOBODY and view.shown == FOG:  # No question may have shown that place.
        text = f"A ghost caught him. Lives left: {lives}."
        yield {"kind": "death", "ghost": None, "x": None, "y": None, "lives": lives, "text": text}
    elif events.caught_by != NOBODY:
        ghost, tile = GHOST_NAMES[events.caught_by], events.caught_at
        x, y = shown_column(tile), row_of(tile)
        text = f"{ghost.title()} caught him at ({x},{y}). Lives left: {lives}."
        yield {"kind": "death", "ghost": ghost, "x": x, "y": y, "lives": lives, "text": text}
    if events.has_cleared:
        yield {"kind": "cleared", "text": "He cleared the level."}
