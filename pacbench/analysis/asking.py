"""Asking a run's recorded questions again."""

import random
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from pacbench.analysis.decision_log import legal_shares
from pacbench.engine.geometry import DIRECTION_NAMES
from pacbench.errors import PacbenchError
from pacbench.players.streak import FailureStreak
from pacbench.questions.messages import unknown_setting
from pacbench.referee import ANSWER, Decision, Referee, Reply, choose_move
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.summary import GameSummary
from pacbench.replay.verification import load_replay

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint

_SAME_ODDS = 0.1  # As a share of the whole. Caches and hardware move about 0.01.


def player_like(recorded: PlayerInfo, protocol: str | None, fallback: str = "odds") -> PlayerInfo:
    """A player that is asked as the recorded one was, as far as the chosen protocol allows."""
    if recorded.is_in_process:
        return PlayerInfo(protocol or fallback)
    if unknown := unknown_setting(recorded):
        raise PacbenchError(
            "this pacbench cannot rebuild the requests of a run whose {} is {}".format(*unknown)
        )
    if protocol in (None, recorded.protocol):
        return recorded
    return PlayerInfo(
        protocol or fallback,
        recorded.model,
        recorded.view,
        recorded.prompt,
        system=recorded.system,
        think=recorded.think,
    )


class Recorded(NamedTuple):
    """A question of a game, and the decision that was made there."""

    referee: Referee
    decision: Decision


def sample_questions(games: Mapping[str, GameSummary], size: int, seed: int) -> list[Recorded]:
    """Drawn evenly from the questions that the model itself answered, in random order."""
    answered = [
        (file, index)
        for file, game in games.items()
        for index in range(game.ending.decisions - game.ending.backups)
    ]
    chosen = random.Random(seed).sample(answered, min(size, len(answered)))
    found: dict[tuple[str, int], Recorded | None] = dict.fromkeys(chosen)
    for file in dict.fromkeys(file for file, _ in chosen):
        own = (each for each in load_replay(file).questions() if each[1].reply.outcome == ANSWER)
        for index, (referee, decision) in enumerate(own):
            if (file, index) in found:
                found[file, index] = Recorded(referee.clone(), decision)
    return [question for question in found.values() if question]


class Asker:
    """Asks with no deadline, and stops when the endpoint breaks."""

    def __init__(self, endpoint: "Endpoint", player: PlayerInfo) -> None:
        self._endpoint = endpoint
        self._player = player
        self._failures = FailureStreak()

    async def __call__(self, referee: Referee) -> Reply:
        reply = (await self._endpoint.ask_untimed(referee, self._player)).reply
        self._failures.note(reply)
        if self._failures.is_too_long:
            await self._failures.settle(self._endpoint.is_well)
        return reply


def move_of(reply: Reply, referee: Referee) -> str:
    return DIRECTION_NAMES[choose_move(reply, referee.exits())]


def answers_differ(first: Reply, second: Reply, referee: Referee) -> bool:
    """In the odds, or in the move, by more than rounding could turn a near-tie."""
    odds = [shares for reply in (first, second) if (shares := legal_shares(reply, referee.legal()))]
    if len(odds) == 2 and sum(abs(odds[0][w] - odds[1][w]) for w in odds[0]) / 2 > _SAME_ODDS:
        return True
    one, other = move_of(first, referee), move_of(second, referee)
    is_near_tie = odds and all(abs(each[one] - each[other]) <= 2 * _SAME_ODDS for each in odds)
    return one != other and not is_near_tie
