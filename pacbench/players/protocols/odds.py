"""`odds`: the game as JSON in, four probabilities out."""

from collections.abc import Mapping, Sequence
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.players.answers import sum_odds
from pacbench.players.protocols.base import Protocol
from pacbench.questions.observation import observe
from pacbench.questions.shaping import view_of
from pacbench.referee import ANSWER, Referee, Reply
from pacbench.replay.player import Player


class Odds(Protocol):
    def question(self, referee: Referee, player: Player) -> dict[str, Any]:
        return observe(referee, view_of(player))

    def read(self, document: Any, player: Player, legal: Sequence[str]) -> Reply:
        return read_odds(document)


PROTOCOL = Odds()


def read_odds(document: Any) -> Reply:
    if not isinstance(document, Mapping):
        raise UnusableAnswerError('the answer is not an object such as {"up": 0.7, "left": 0.3}')
    if odds := sum_odds(document.items()):
        return Reply(ANSWER, odds=odds)
    for key, nested in document.items():
        is_wrapper = str(key).lower() in ("probabilities", "odds") and isinstance(nested, Mapping)
        if is_wrapper and (odds := sum_odds(nested.items())):
            return Reply(ANSWER, odds=odds)
    raise UnusableAnswerError("the answer has no probability for up, down, left or right")
