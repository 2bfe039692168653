"""Finds positions that have a right answer: for the quiz's sets, and fresh ones to train on."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

from pacbench.analysis.judge import SKILLS, Judgement, judge
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import DEFAULT_DEADLINE_MS, PAUSED, Referee
from pacbench.game.rulebook import new_referee
from pacbench.players.bots import bot

# A baseline, and how many of its moves in a hundred slip to a random exit.
_PLAYERS = [("greedy", 0), ("greedy", 20), ("search", 40), ("search", 25), ("search", 10)]
_MOST_MOVES = 150  # Each position is reached by playing its game, so this bounds the start-up.
_MOST_FROM_A_GAME = 2
_MOST_TO_TRAIN_ON_FROM_A_GAME = 20
_MOST_IMBALANCE = 1  # In any first N, no direction is right more than this many times too often.

Solved = tuple[Referee, Judgement]


def quiz_positions(seeds: Iterable[int], rules: str) -> Iterator[Solved]:
    """One of each skill in turn. A set depends on every detail here, so none ever changes."""
    waiting: dict[str, Solved] = {}
    balance = _Balance()
    for seed in seeds:
        taken = 0
        for referee in _questions(seed, rules):
            if len(waiting) == len(SKILLS) or taken == _MOST_FROM_A_GAME:
                break
            judgement = judge(referee.game)
            skill = judgement.skill
            if skill and skill not in waiting and balance.admits(skill, referee, judgement):
                waiting[skill] = referee, judgement
                taken += 1
        if len(waiting) == len(SKILLS):
            yield from (waiting.pop(skill) for skill in SKILLS)


def training_positions(
    seeds: Iterable[int], rules: str, is_unseen: Callable[[Referee], bool]
) -> Iterator[Solved]:
    """Every judged question that keeps the balance, so the skills are as common as in games."""
    balance = _Balance()
    for seed in seeds:
        taken = 0
        for referee in filter(is_unseen, _questions(seed, rules)):
            judgement = judge(referee.game)
            if judgement.skill and balance.admits(judgement.skill, referee, judgement):
                yield referee, judgement
                taken += 1
            if taken == _MOST_TO_TRAIN_ON_FROM_A_GAME:
                break


def _questions(seed: int, rules: str) -> list[Referee]:
    """Of one game, in a seeded order."""
    name, slips = _PLAYERS[seed % len(_PLAYERS)]
    referee = new_referee(seed, PAUSED, DEFAULT_DEADLINE_MS[PAUSED], rules)
    found: list[Referee] = []
    while not referee.game.is_over() and len(found) < _MOST_MOVES:
        found.append(referee.clone())
        has_slipped = draw(seed, f"quiz:slip:{len(found)}", 100) < slips
        referee.play(bot("random" if has_slipped else name)(referee))
    return sorted(found, key=lambda each: draw(seed, f"quiz:order:{len(each.decisions)}", 1 << 32))


class _Balance:
    """How much more often than by chance each direction is right, and going straight on."""

    def __init__(self) -> None:
        even = dict.fromkeys([*DIRECTION_NAMES, "straight on"], Fraction(0))
        self._excess = dict.fromkeys(SKILLS, even)

    def admits(self, skill: str, referee: Referee, judgement: Judgement) -> bool:
        """Counts the position in, unless that would tip the balance."""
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
