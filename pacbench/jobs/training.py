"""Seeds, positions and rewards to train on. The leaderboard's games and the quiz's stay unseen."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import count, islice
from zlib import crc32

from pacbench._util import options
from pacbench._util.options import option
from pacbench.analysis.judge import SKILLS, Judgement, judge
from pacbench.errors import UsageError
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Referee
from pacbench.game.rulebook import (
    DEFAULT_RULES,
    RULEBOOKS,
    Layouts,
    checked_rules,
    new_referee,
    start_game,
)
from pacbench.game.seeds import RANKED_SEEDS, TRAINING_SEEDS
from pacbench.jobs.asking.recorded import move_of
from pacbench.jobs.quizzing import sets
from pacbench.jobs.stepping import Game
from pacbench.players.bots import bot
from pacbench.players.chat import ChatReply

_MOST_FROM_A_GAME = 20
_MOST_OF_A_SKILL = 4  # From a game, for validation.
# A baseline, and how many of its moves in a hundred slip to a random exit.
_PLAYERS = [("greedy", 0), ("greedy", 20), ("search", 40), ("search", 25), ("search", 10)]
_MOST_MOVES = 150  # Each position is reached by playing its game, so this bounds the start-up.
_MOST_IMBALANCE = 1  # In any first N, no direction is right more than this many times too often.


def positions(
    n: int = sets.USUAL_QUESTIONS, *, fresh: bool = False, seed: int = 0, rules: str = DEFAULT_RULES
) -> list[Game]:
    """Returns the quiz's first `n` positions, each as a game on the paused clock.

    With `fresh`, they are new positions to train on, from neither the quiz nor the leaderboard's
    seeds. Each has a right answer, and no direction is right more often than another. The same
    `seed` always gives the same ones. Each of the `rules` has its own quiz.

    Raises UsageError if there is no quiz or it has fewer positions, or for a `seed` without
    `fresh`. Raises TypeError for a number of the wrong type.
    """
    seed, rules = options.whole_number("seed", seed, 0), checked_rules(rules)
    if fresh:
        seeds = _drawn_seeds(rules, seed, "training")
        solved = islice(_fresh_positions(seeds, rules), options.whole_number("n", n, 0))
        return [Game._at(referee, rules) for referee in solved]
    if seed:
        raise UsageError(f"the quiz's positions are fixed, so a seed needs {option('fresh', True)}")
    quiz = sets.quiz_for(rules)
    asked = sets.positions(quiz)[: sets.checked_size("n", n, 0, quiz)]
    return [Game._at(position.referee(quiz), rules) for position in asked]


def reward(
    game: Game, reply: str | ChatReply | Sequence[Mapping[str, str]], *, cut_off: bool = False
) -> float:
    """Returns the worth of a written reply to the game's open question. The game does not move.

    It is 1 for a right move, 0 for a wrong one, and -1 for a reply that `record` could not play.
    Where no exit is clearly best, every legal move is right. The reply may also be a list of chat
    messages, as TRL gives it, of which the last counts. Set `cut_off` if it ran out of tokens.

    Raises PacbenchError if the game is over, and TypeError for an argument of the wrong type.
    """
    if not isinstance(game, Game):
        raise options.wrong_type("game", game, "a Game")
    game._require(over=False)
    if not isinstance(reply, str | ChatReply):
        reply = reply[-1].get("content") or ""  # A call of a tool may have none.
    read = game._read(reply, cut_off)
    if read.outcome != ANSWER:
        return -1.0
    return 0.0 if game.judge().is_wrong(move_of(read, game._referee)) else 1.0


def _drawn_seeds(rules: str, seed: int, purpose: str) -> Iterator[int]:
    draws = count()
    return training_seeds(rules, lambda most: draw(seed, f"{purpose}:{next(draws)}", most))


def validation_positions(n: int, rules: str) -> list[tuple[Referee, Judgement]]:
    """Returns questions to choose a checkpoint on, which `positions` never gives for training.

    As in the quiz, each skill has an equal share.
    """
    room = {skill: len(range(first, n, len(SKILLS))) for first, skill in enumerate(SKILLS)}
    balance, is_unseen, found = Balance(), unseen_test(rules), []
    seeds = _drawn_seeds(rules, 0, "validation")
    while any(room.values()):
        room_here = {skill: min(left, _MOST_OF_A_SKILL) for skill, left in room.items()}
        for referee in filter(is_unseen, shuffled_questions(next(seeds), rules)):
            skill = (judgement := judge(referee.game)).skill
            if skill and room_here[skill] and balance.admits(skill, referee, judgement):
                referee.is_quiz = True
                found.append((referee, judgement))
                room[skill] -= 1
                room_here[skill] -= 1
    return found


def validation_seeds(n: int, rules: str) -> list[int]:
    """Returns games to choose a checkpoint on, none of which opens as a ranked game does."""
    ranked = _ranked_openings(rules)
    seeds = _drawn_seeds(rules, 1, "validation")
    return list(islice((seed for seed in seeds if _opening(seed, rules) not in ranked), n))


def _opening(seed: int, rules: str) -> int:
    return crc32(pack_state(start_game(seed, rules)))


def _ranked_openings(rules: str) -> set[int]:
    return {_opening(seed, rules) for seed in RANKED_SEEDS}


def _fresh_positions(seeds: Iterable[int], rules: str) -> Iterator[Referee]:
    """Yields every judged question that keeps the balance, so skills are as common as in games."""
    balance, is_unseen = Balance(), unseen_test(rules)
    for seed in seeds:
        taken = 0
        for referee in filter(is_unseen, shuffled_questions(seed, rules)):
            judgement = judge(referee.game)
            if judgement.skill and balance.admits(judgement.skill, referee, judgement):
                referee.is_quiz = True  # Its reward is the quiz's.
                yield referee
                taken += 1
            if taken == _MOST_FROM_A_GAME:
                break


def shuffled_questions(seed: int, rules: str) -> list[Referee]:
    """Returns the questions of one game, in a seeded order. The quiz's sets were built with it."""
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


def training_seeds(rules: str, pick: Callable[[int], int]) -> Iterator[int]:
    """Yields seeds to train on. `pick(n)` draws a number below n.

    Where each seed has its own maze, the mazes of the leaderboard and of the quiz are skipped.
    """
    row = RULEBOOKS[rules]
    reserved = set() if isinstance(row.maze, Maze) else _reserved_walls(rules, row.maze)
    while True:
        seed = TRAINING_SEEDS[pick(len(TRAINING_SEEDS))]
        # Another seed may draw the same walls. `maze_for` keeps the maze for the game to come.
        if not reserved or _walls(row.maze_for(seed).layout) not in reserved:
            yield seed


def _walls(layout: tuple[str, ...]) -> str:
    return "".join(layout).replace(".", "_").replace("o", "_")


def _quiz_positions(rules: str) -> list[sets.Position]:
    quizzes = (quiz for quiz in sets.QUIZZES if sets.QUIZZES[quiz] == rules)
    return [position for quiz in quizzes for position in sets.positions(quiz)]


@cache
def _reserved_walls(rules: str, layouts: Layouts) -> set[str]:
    seeds = {*RANKED_SEEDS, *(position.seed for position in _quiz_positions(rules))}
    return {_walls(layouts(seed)) for seed in seeds}


def unseen_test(rules: str) -> Callable[[Referee], bool]:
    """Returns a test of whether a question is new. In one maze, two seeds can play out alike."""
    ranked_openings = _ranked_openings(rules)
    quiz_moves = {position.moves for position in _quiz_positions(rules)}

    def is_unseen(referee: Referee) -> bool:
        made = referee.decisions
        opening = made[0].state if made else crc32(pack_state(referee.game))
        moves = sets.letters(decision.move for decision in made)
        return opening not in ranked_openings and moves not in quiz_moves

    return is_unseen
