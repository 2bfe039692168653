"""A run's recorded questions, to ask again, and whether two answers to one are the same."""

import random
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from pacbench.analysis.decision_log import legal_shares
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, INVALID, Decision, Referee, Reply, choose_move
from pacbench.game.replay.records import Settings
from pacbench.game.replay.summary import GameSummary
from pacbench.game.replay.verification import load_replay

_SAME_ODDS = 0.1  # As a share of the whole. Caches and hardware move about 0.01.


class Recorded(NamedTuple):
    """A question of a game, and the decision that was made there."""

    referee: Referee
    decision: Decision

    @classmethod
    def of(cls, referee: Referee, reply: Reply) -> Self:
        """For a reply that was not played on."""
        return cls(referee, referee.clone().play(reply))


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


def names_in(replies: Iterable[Reply]) -> set[str]:
    return {reply.served_by for reply in replies if reply.served_by}


def is_from_the_model(reply: Reply) -> bool:
    return reply.outcome in (ANSWER, INVALID)


def move_of(reply: Reply, referee: Referee) -> str:
    return DIRECTION_NAMES[choose_move(reply, referee.exits())]


def answers_differ(first: Reply, second: Reply, referee: Referee) -> bool:
    """In the odds, or in the move, by more than rounding could turn a near-tie."""
    if ANSWER not in (first.outcome, second.outcome) or first.outcome != second.outcome:
        return first.outcome != second.outcome
    odds = [shares for reply in (first, second) if (shares := legal_shares(reply, referee.legal()))]
    if len(odds) == 2 and sum(abs(odds[0][w] - odds[1][w]) for w in odds[0]) / 2 > _SAME_ODDS:
        return True
    one, other = move_of(first, referee), move_of(second, referee)
    is_near_tie = odds and all(abs(each[one] - each[other]) <= 2 * _SAME_ODDS for each in odds)
    return one != other and not is_near_tie


def recorded_in(settings: Settings, seed: int, decisions: list[Decision]) -> list[Recorded]:
    """Every question of a game so far."""
    found, referee = [], settings.referee(seed)
    for decision in decisions:
        found.append(Recorded(referee.clone(), decision))
        referee.play(decision.reply)
    return found
