"""The prompts that a header may name, and the placeholders of a user's own.

Stored runs depend on every character, so a new one is added beside the old, which never changes.
"""

from collections.abc import Callable
from string import Template
from typing import NamedTuple

import orjson

from pacbench._util.text import listing, shorten
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.state import GameState
from pacbench.game.referee import Referee
from pacbench.prompts.questions import unhinted, wording_1
from pacbench.prompts.questions.observation import place
from pacbench.prompts.questions.views import FOG, FULL, IMAGE, MAZE, ROUTES, VIEWS, View, Wording


class Prompt(NamedTuple):
    """What a language model is asked, after a view has described the situation."""

    question: str  # {choices} lists the legal directions, and {quoted} lists them as JSON strings.
    answer: str = "{}"  # How a reply that does as it is asked gives a direction.
    invites_reasoning: bool = False  # Then the token limit is high, and thinking is left as it is.
    is_json: bool = False
    noted_answer: str = ""  # Its `answer` with a note, if it asks for one.

    def reply(self, move: str, note: str) -> str:
        """Returns the shortest reply that does as it is asked."""
        if not self.noted_answer:
            return self.answer.format(move)
        quoted_note = orjson.dumps(note).decode()
        return self.noted_answer.format(move=move, note=note, quoted_note=quoted_note)

    def text(self, game: GameState) -> str:
        quoted = listing([f'"{DIRECTION_NAMES[way]}"' for way in game.exits()], "or")
        return self.question.format(choices=quoted.replace('"', ""), quoted=quoted)


PROMPTS = {
    1: Prompt("Which way should Pac-Man go? Answer with one word: {choices}."),
    2: Prompt(
        "Which way should Pac-Man go? Explain your reasoning first. "
        'Then end with "Answer: WORD", replacing WORD with your move: {choices}.',
        answer="Answer: {}",
        invites_reasoning=True,
    ),
    3: Prompt(  # Small models would copy an example, and Claude may refuse to write its reasoning.
        "Which way should Pac-Man go? "
        'Reply with only a JSON object that has one key, "move", set to {quoted}.',
        answer='{{"move": "{}"}}',
        invites_reasoning=True,
        is_json=True,
    ),
}
_ABOUT_NOTES = (
    "Your notes are all that you will remember at your next turn. New notes replace the old ones, "
    "and only their first 2,000 bytes are kept. "
)
PROMPTS_WITH_NOTES = {
    2: PROMPTS[2]._replace(
        question=f"{_ABOUT_NOTES}Which way should Pac-Man go? Explain your reasoning first. "
        "Then write your new notes between <notes> and </notes>. "
        'Then end with "Answer: WORD", replacing WORD with your move: {choices}.',
        noted_answer="<notes>{note}</notes>\nAnswer: {move}",
    ),
    3: PROMPTS[3]._replace(
        question=f"{_ABOUT_NOTES}Which way should Pac-Man go? Reply with only a JSON object that "
        'has two keys: first "notes", set to your new notes as a string, and then "move", set to '
        "{quoted}.",
        noted_answer='{{"notes": {quoted_note}, "move": "{move}"}}',
    ),
}
OWN_PROMPT = Prompt("", invites_reasoning=True)  # A template may ask for anything.
DEFAULT_PROMPT = 1
JSON_PROMPT = 3  # The default for a provider that is given by name, and for notes.


_WITH_MAZE, _WITH_PLACES = (FULL, MAZE, FOG), (FULL, ROUTES, MAZE, FOG)


class _Asked(NamedTuple):
    """What a placeholder is filled in from."""

    referee: Referee
    game: GameState
    view: View
    wording: Wording


class _Placeholder(NamedTuple):
    text: Callable[[_Asked], object]
    views: tuple[str, ...] = tuple(VIEWS)  # So that a run shows no more than its view claims.


PLACEHOLDERS = {
    "situation": _Placeholder(lambda at: at.view.situation_at(at.referee)),
    "goal": _Placeholder(lambda at: at.view.with_quiz_note(at.wording.goal(at.game), at.referee)),
    "legal": _Placeholder(lambda at: wording_1.choices(at.game)),
    "counters": _Placeholder(lambda at: "\n".join(at.view.counter_lines(at.game))),
    "score": _Placeholder(lambda at: at.game.score),
    "lives": _Placeholder(lambda at: at.game.lives),
    "level": _Placeholder(lambda at: at.game.level.number),
    "legend": _Placeholder(lambda at: at.view.legend, (*_WITH_MAZE, IMAGE)),
    "maze": _Placeholder(lambda at: "\n".join(at.view.maze_rows(at.game)), _WITH_MAZE),
    "actors": _Placeholder(
        lambda at: "\n".join(unhinted.actor_lines(at.view.actors(at.game))), _WITH_PLACES
    ),
    "x": _Placeholder(lambda at: place(at.game.pacman)["x"], _WITH_PLACES),
    "y": _Placeholder(lambda at: place(at.game.pacman)["y"], _WITH_PLACES),
    "heading": _Placeholder(lambda at: place(at.game.pacman)["dir"], _WITH_PLACES),
    "hints": _Placeholder(lambda at: "\n".join(at.view.criteria(at.game).values()), (FULL, ROUTES)),
}


def filled(template: str, referee: Referee, view: View, wording: Wording) -> str:
    form, asked = Template(template), _Asked(referee, referee.game, view, wording)
    return form.substitute(
        {name: PLACEHOLDERS[name].text(asked) for name in form.get_identifiers()}
    )


def fault_in(template: str, view: str) -> str | None:
    """Returns what is wrong with a template, as the rest of a sentence, or None."""
    own = [name for name, each in PLACEHOLDERS.items() if view in each.views]
    choices = f"the {view} view has {listing([f'${name}' for name in own])}"
    if "\0" in template:
        return "is not text"
    for found in Template.pattern.finditer(template):
        line = template.count("\n", 0, found.start()) + 1
        name = found["named"] or found["braced"]
        if found["invalid"] is not None:
            return f"has a stray $ in line {line}: write $$ for a dollar sign"
        if name and name not in own:
            kind = "another view's" if name in PLACEHOLDERS else "the unknown"
            return f"has {kind} placeholder ${shorten(name, 40)} in line {line}: {choices}"
    if view != IMAGE and not Template(template).get_identifiers():
        return f"has no placeholder, so every question would be the same: {choices}"
    return None if template.strip() else "is empty"
