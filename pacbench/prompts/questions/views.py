"""The views and the wordings that a header may name: what a player is shown, and in which words.

A new one is added beside the old, which never changes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pacbench.game.engine.state import GameState
from pacbench.game.referee import Referee
from pacbench.prompts.questions import (
    fog,
    observation,
    picture,
    unhinted,
    updates,
    wording_1,
    wording_2,
)

FULL, ROUTES, MAZE, IMAGE, FOG = "full", "routes", "maze", "image", "fog"
HINTS = "hints"
# The leaderboard ranks these apart.
SHOWN = {HINTS: "with hints", MAZE: "from the bare maze", IMAGE: "from a picture", FOG: "in fog"}

# No run has these. The warm-up asks once in the first, to learn whether the picture makes any
# difference, and the viewer shows the second beside a picture that it draws itself.
UNPICTURED, OUTLINED = "image, without its picture", "image, in outline"

Text = Callable[[GameState], str]
Lines = Callable[[GameState], list[str]]


class View(NamedTuple):
    shown: str
    request: Callable[[Referee, bool], dict[str, Any]]  # For `odds`. True lets it share parts.
    situation: Text  # For a language model.
    state: Callable[[GameState], dict[str, Any]]  # For the decision protocols,
    instructions: Text = unhinted.instructions  # with their question,
    criteria: Callable[[GameState], dict[str, str]] = unhinted.criteria  # and its choices.
    picture: Callable[[GameState], str | None] = lambda game: None  # A PNG in base64.
    quiz_note: str = ""
    update: Callable[[GameState | None, GameState], str] | None = None  # Its own `situation_after`.
    # A template may use these pieces.
    legend: str = wording_1.LEGEND
    maze_rows: Lines = wording_1.maze_with_actors
    actors: Callable[[GameState], unhinted.Actors] = unhinted.actors
    counter_lines: Lines = unhinted.counter_lines

    def situation_after(self, before: GameState | None, game: GameState) -> str:
        """Returns the situation for a reader who has the rules, and who last saw `before`."""
        if self.update:
            return self.update(before, game)
        return self.situation(game).partition("\n")[2]  # Its first line never changes.

    def situation_at(self, referee: Referee) -> str:
        return self.with_quiz_note(self.situation(referee.game), referee)

    def instructions_at(self, referee: Referee) -> str:
        facts, line_end, question = self.instructions(referee.game).rpartition("\n")
        return self.with_quiz_note(facts, referee) + line_end + question

    def with_quiz_note(self, text: str, referee: Referee) -> str:
        return f"{text}\n{self.quiz_note}" if referee.is_quiz and self.quiz_note else text


class Wording(NamedTuple):
    views: dict[str, View]
    goal: Text  # For a template.


def _image_view(draw: Text, *, is_attached: bool = True) -> View:
    return View(
        IMAGE,
        lambda referee, _: {"image": draw(referee.game)} | unhinted.image_request(referee),
        unhinted.image_situation,
        unhinted.image_state,
        picture=draw if is_attached else lambda game: None,
        legend=picture.LEGEND,
    )


_hinted = partial(View, HINTS, instructions=wording_1.instructions, criteria=wording_1.criteria)
VIEWS = {
    FULL: _hinted(
        observation.with_board, wording_1.situation_with_board, wording_1.state_with_board
    ),
    ROUTES: _hinted(
        observation.without_board, wording_1.situation_without_board, wording_1.state_without_board
    ),
    MAZE: View(MAZE, observation.without_routes, unhinted.maze_situation, unhinted.maze_state),
    IMAGE: _image_view(picture.picture_of),
    FOG: View(
        FOG,
        fog.request,
        fog.situation_1,
        fog.state,
        legend=fog.LEGEND,
        maze_rows=fog.maze_rows,
        actors=fog.actors,
        counter_lines=fog.counter_lines_1,
    ),
}
_FIRST = VIEWS | {
    UNPICTURED: _image_view(lambda game: picture.blank(), is_attached=False),
    OUTLINED: _image_view(lambda game: "(the picture)"),
}


def _in_wording_2(name: str, layout: wording_2.Layout) -> View:
    first = _FIRST[name]
    state = unhinted.maze_state if name == FULL else first.state  # With what the letters hide.
    return first._replace(
        request=lambda referee, shares: wording_2.with_rules(
            layout.as_seen(referee.game), first.request(referee, shares), referee.is_quiz
        ),
        situation=layout.situation,
        state=lambda game: wording_2.with_timers(game, state(game)),
        instructions=layout.instructions,
        criteria=wording_2.criteria if first.shown == HINTS else first.criteria,
        quiz_note=wording_2.QUIZ_NOTE,
        update=partial(updates.update, layout),
        legend=wording_2.PICTURE_LEGEND if first.shown == IMAGE else first.legend,
        counter_lines=layout.counter_lines,
    )


_SECOND = {
    FULL: _in_wording_2(FULL, wording_2.FULL),
    ROUTES: _in_wording_2(ROUTES, wording_2.ROUTES),
    MAZE: _in_wording_2(MAZE, wording_2.MAZE),
    FOG: _in_wording_2(FOG, fog.LAYOUT),
    **{name: _in_wording_2(name, wording_2.IMAGE) for name in (IMAGE, UNPICTURED, OUTLINED)},
}
WORDINGS = {1: Wording(_FIRST, unhinted.goal), 2: Wording(_SECOND, wording_2.rules)}
LANGUAGE_WORDING = 2  # The default for a language model. Other players keep the first.


def observe(referee: Referee, view: str = FULL) -> dict[str, Any]:
    """Returns the body of an `odds` request. It shares parts with others, so must not change."""
    return VIEWS[view].request(referee, True)


def view_in(wording: int, name: str) -> View:
    return WORDINGS[wording].views[name]


def own_observation(referee: Referee, view: str = FULL, wording: int = 1) -> dict[str, Any]:
    """Returns the body of an `odds` request, which shares nothing with any other."""
    return view_in(wording, view).request(referee, False)
