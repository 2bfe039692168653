"""A game as the results of tools, for MCP and for TRL alike."""

from pacbench._util.text import shorten
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.prompts.questions.turns import events_of
from pacbench.prompts.questions.views import VIEWS
from pacbench.prompts.questions.wording import choices
from pacbench.prompts.reading.words import bare_direction


def chosen(referee: Referee, direction: object) -> Reply:
    """Raises UnusableAnswerError, in words that a model can act on."""
    way = bare_direction(direction) if isinstance(direction, str) else None
    if way not in referee.legal():
        fault = (
            f"There is a wall {way}" if way else f"{shorten(repr(direction), 40)} is no direction"
        )
        raise UnusableAnswerError(f"{fault}, so nothing has moved. {_request(referee)}")
    return Reply(ANSWER, choice=way)


def position(referee: Referee, view: str) -> str:
    return f"{VIEWS[view].situation(referee.game)}\n{_request(referee)}"


def after_a_move(referee: Referee, view: str) -> str:
    """Without the position's first line, which is the goal, and is always the same."""
    news = " ".join(event["text"] for event in events_of(referee))
    if referee.game.is_over():
        return f"{news}\nThe game is over, with {referee.game.score:,} points."
    return f"{news}\n{position(referee, view).partition(chr(10))[2]}"


def _request(referee: Referee) -> str:
    return f"Call move with {choices(referee.game)}."
