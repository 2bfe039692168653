"""Asking a run's recorded questions again."""

import random
from collections.abc import Iterator, Mapping

from pacbench.errors import PacbenchError
from pacbench.questions.shaping import unknown_setting
from pacbench.referee import ANSWER, Decision, Referee
from pacbench.replay.player import Player
from pacbench.replay.summary import GameSummary
from pacbench.replay.verification import load_replay


def player_like(recorded: Player, protocol: str | None, fallback: str = "odds") -> Player:
    """A player that is asked as the recorded one was, as far as the chosen protocol allows."""
    if recorded.is_in_process:
        return Player(protocol or fallback)
    if unknown := unknown_setting(recorded):
        raise PacbenchError(
            "this pacbench cannot rebuild the requests of a run whose {} is {}".format(*unknown)
        )
    if protocol in (None, recorded.protocol):
        return recorded
    return Player(
        protocol or fallback,
        recorded.model,
        recorded.view,
        recorded.prompt,
        system=recorded.system,
        think=recorded.think,
    )


def sample_questions(
    games: Mapping[str, GameSummary], size: int, seed: int
) -> Iterator[tuple[Referee, Decision]]:
    """Drawn evenly from the questions that the model itself answered."""
    answered = [
        (file, index)
        for file, game in games.items()
        for index in range(game.ending.decisions - game.ending.backups)
    ]
    chosen: dict[str, set[int]] = {}
    for file, index in random.Random(seed).sample(answered, min(size, len(answered))):
        chosen.setdefault(file, set()).add(index)
    for file, indexes in chosen.items():
        questions = load_replay(file).questions()
        own = (question for question in questions if question[1].reply.outcome == ANSWER)
        yield from (question for index, question in enumerate(own) if index in indexes)
