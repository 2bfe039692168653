"""`systemone`: TypeSafe's System One API, which Jevman's endpoints also speak."""

from typing import Any

from pacbench.players.answers import dig, stated_answer, sum_odds
from pacbench.questions import wording
from pacbench.referee import Referee, Reply, UnusableAnswerError

QUESTION = "pacman"


def request(referee: Referee, player: dict[str, Any]) -> dict[str, Any]:
    game = referee.game
    question = {
        "type": "choice",
        "instructions": wording.instructions(game),
        "criteria": wording.criteria(game),
    }
    return {"state": wording.state(game, player["view"]), "questions": {QUESTION: question}}


def read(document: Any, player: dict[str, Any]) -> Reply:
    answer = dig(document, "answers", QUESTION)
    if not isinstance(answer, dict):
        raise UnusableAnswerError(f"the reply has no answers.{QUESTION}")
    if answer.get("type") == "refusal":
        raise UnusableAnswerError("the model refused")
    probabilities = answer.get("probabilities")
    odds = sum_odds(probabilities.items()) if isinstance(probabilities, dict) else {}
    return stated_answer(answer.get("choice"), odds)
