"""Finds positions that have a right answer: for the quiz's sets, and fresh ones to train on."""

from fractions import Fraction

from pacbench.analysis.judge import SKILLS, Judgement
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import DEFAULT_DEADLINE_MS, PAUSED, Referee
from pacbench.game.rulebook import new_referee
from pacbench.players.bots import bot

# A baseline, and how many of its moves in a hundred slip to a random exit.
_PLAYERS = [("greedy", 0), ("greedy", 20), ("search", 40), ("search", 25), ("search", 10)]
_MOST_MOVES = 150  # Each position is reached by playing its game, so this bounds the start-up.
_MOST_IMBALANCE = 1  # In any first N, no direction is right more than this many times too often.


def shuffled_questions(seed: int, rules: str) -> list[Referee]:
    """Returns the questions of one game, in a seeded order."""
    name, slips = _PLAYERS[seed % len(_PLAYERS)]
    referee = new_referee(seed, PAUSED, DEFAULT_DEADLINE_MS[PAUSED], rules)
    found: list[Referee] = []
    while not referee.game.is_over() and len(found) < _MOST_MOVES:
        found.append(referee.clone())
        has_slipped = draw(seed, f"quiz:slip:{len(found)}", 100) < slips
        referee.play(bot("random" if has_slipped else name)(referee))
    return sorted(found, key=lambda each: draw(seed, f"quiz:order:{len(each.decisions)}", 1 << 32))


class Balance:
    """Tracks how much more often than by chance each direction, and straight on, is right."""

    def __init__(self) -> None:
        even = dict.fromkeys([*DIRECTION_NAMES, "straight on"], Fraction(0))
        self._excess = dict.fromkeys(SKILLS, even)

    def admits(self, skill: str, referee: Referee, judgement: Judgement) -> bool:
        """Counts the position and returns True, unless that would tip the balance."""
        after, legal = self._excess[skill].copy(), referee.legal()
        heading = DIRECTION_NAMES[referee.game.pacman.direction]
        for way in legal:
            excess = (way in judgement.right) - Fraction(len(judgement.right), len(legal))
            after[way] += excess
            after["straight on"] += excess if way == heading else 0
        if any(abs(excess) > _MOST_IMBALANCE for excess in after.values()):
            return False
        self._excess[skill] = after
        return True
