"""What a language model with a memory is sent: its last turns, or the note that it wrote.

It all follows from the game's decisions. Recorded runs depend on every character, so none ever
changes.
"""

from functools import lru_cache
from typing import NamedTuple

from pacbench.game.engine.state import GameState
from pacbench.game.referee import ANSWER, Decision, Referee
from pacbench.prompts.questions.prompts import Prompt
from pacbench.prompts.questions.turns import events_after
from pacbench.prompts.questions.views import View

FEWEST_PAST_TURNS, MOST_PAST_TURNS = 4, 8
BLOCK = MOST_PAST_TURNS - FEWEST_PAST_TURNS + 1  # Turns are dropped so many at a time, for caches.
NO_ANSWER = "(no usable answer)"  # It stands for the reply, where the backup rule moved.
NOTE_TOKENS = 700  # About what the longest note takes.


class Question(NamedTuple):
    text: str
    picture: str | None  # A PNG in base64.


def past_turns(turn: int) -> int:
    """Returns how many earlier turns a history has at this one."""
    return min(turn, FEWEST_PAST_TURNS + (turn - FEWEST_PAST_TURNS) % BLOCK)


def history(
    referee: Referee, view: View, prompt: Prompt
) -> tuple[list[tuple[Question, Decision]], Question]:
    """Returns the remembered questions, each with its decision, and then the open one."""
    now = len(referee.decisions)
    first = now - past_turns(now)

    def question(turn: int) -> Question:
        last = (
            (referee.position_at(turn - 1), referee.decisions[turn - 1]) if turn > first else None
        )
        build = _question if turn == now else _past_question  # The open game will change.
        return build(referee.position_at(turn), last, view, prompt)

    past = [(question(turn), referee.decisions[turn]) for turn in range(first, now)]
    return past, question(now)


def _question(
    game: GameState, last: tuple[GameState, Decision] | None, view: View, prompt: Prompt
) -> Question:
    """Words a question. Only the first has the rules, and the others what followed the `last`."""
    if last:
        before, decision = last
        situation = f"{_news(decision, game, view)}\n{view.situation_after(before, game)}"
    else:
        situation = view.situation(game)
    return Question(f"{situation}\n{prompt.text(game)}", view.picture(game))


_past_question = lru_cache(maxsize=1024)(_question)


def _news(last: Decision, game: GameState, view: View) -> str:
    # A backup move's detail is free text in a replay, so an author could forge advice there.
    return " ".join(event["text"] for event in events_after(last, None, game.lives, view))


def note_of(decision: Decision) -> str | None:
    """Returns the note that a turn left, or None if it failed or wrote none."""
    return decision.reply.notes if decision.reply.outcome == ANSWER else None


def latest_note(referee: Referee) -> str:
    notes = map(note_of, reversed(referee.decisions))
    return next((note for note in notes if note is not None), "")


def question_with_notes(referee: Referee, view: View, prompt: Prompt) -> Question:
    game, note = referee.game, latest_note(referee)
    news = "This is your first turn."
    if referee.decisions:
        news = f"Since your last turn: {_news(referee.decisions[-1], game, view)}"
    notes = f"Your notes:\n<notes>\n{note}\n</notes>" if note else "You have no notes."
    return Question(
        "\n".join([view.situation(game), news, notes, prompt.text(game)]), view.picture(game)
    )
