"""`decisions`: OpenAI's Decisions API."""

from typing import Any

import orjson

from pacbench.players.answers import dig, stated_answer, sum_odds
from pacbench.players.protocols.systemone import QUESTION
from pacbench.questions import wording
from pacbench.referee import Referee, Reply, UnusableAnswerError


def request(referee: Referee, player: dict[str, Any]) -> dict[str, Any]:
    game = referee.game
    question = {
        "type": "choice",
        "name": QUESTION,
        "instructions": wording.instructions(game),
        "choices": [
            {"value": way, "description": text} for way, text in wording.criteria(game).items()
        ],
    }
    state = orjson.dumps(wording.state(game, player["view"])).decode()
    return {"input": state, "questions": [question]}


def read(document: Any, player: dict[str, Any]) -> Reply:
    answer = dig(document, "answers", 0)
    if not isinstance(answer, dict):
        raise UnusableAnswerError("the reply has no answers[0]")
    if answer.get("type") == "refusal":
        raise UnusableAnswerError("the model refused")
    listed = answer.get("probabilities")
    entries = listed if isinstance(listed, list) else []
    odds = sum_odds((dig(entry, "value"), dig(entry, "probability")) for entry in entries)
    return stated_answer(answer.get("choice"), odds)
