"""`odds`: the game as JSON in, four probabilities out."""

from collections.abc import Sequence
from typing import Any

from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.http.protocols.base import Protocol
from pacbench.prompts.questions.messages import view_of
from pacbench.prompts.reading.answers import read_odds


class OddsProtocol(Protocol):
    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        return view_of(player).request(referee, True)

    def read(self, document: Any, player: PlayerInfo, legal: Sequence[str]) -> Reply:
        return read_odds(document)


PROTOCOL = OddsProtocol()
