"""Whether a player's moves follow from the junction alone, whatever is on the board."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from pacbench.analysis.game_review import Move
from pacbench.analysis.rates import Rate


def predictability(moves: Sequence[Move], clue: Callable[[Move], object]) -> Rate:
    """How often a move is the one that the player makes most at its other questions with that clue.

    Only judged moves count, as the board matters there. Going round in circles shows no habit.
    """
    judged = [move for move in moves if move.way and move.judgement.skill]
    seen: defaultdict[object, Counter[str | None]] = defaultdict(Counter)
    for move in judged:
        seen[clue(move)][move.way] += 1

    def is_predicted(move: Move) -> bool:
        counts = seen[clue(move)]
        others = (times for way, times in counts.items() if way != move.way)
        return counts[move.way] - 1 > max(others, default=0)

    return Rate.of((move.seed, is_predicted(move)) for move in judged)
