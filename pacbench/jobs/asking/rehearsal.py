"""Leads new agents through stored games, to hear what they would answer at each turn.

Whatever they answer, the stored moves are played, so each is told just what the recorded agent was.
"""

from collections.abc import Sequence

from pacbench.game.referee import Referee, Reply
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded
from pacbench.players.player import ForgottenGameError, place_in_a_game
from pacbench.prompts.questions.turns import with_new_id


async def replay_opening(asker: Asker, games: Sequence[Sequence[Recorded]]) -> list[Reply]:
    """Returns a reply for each turn of each game, in order."""
    await asker.ask_all(led := [_LedGame(turns) for turns in games])
    return [reply for game in led for reply in game.replies]


class _LedGame:
    def __init__(self, turns: Sequence[Recorded]) -> None:
        self.replies: list[Reply] = []
        self._turns, self._referee = turns, with_new_id(turns[0].referee.clone())

    @property
    def place(self) -> str:
        return place_in_a_game(self._referee)

    def question(self) -> Referee | None:
        return self._referee if len(self.replies) < len(self._turns) else None

    def take(self, reply: Reply) -> None:
        self._referee.play(self._turns[len(self.replies)].decision.reply)
        self.replies.append(reply)

    def keep(self) -> None:
        pass

    def start_again(self, cause: ForgottenGameError) -> None:
        raise cause
