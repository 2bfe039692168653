"""What must stay unseen in training: the leaderboard's games, and the quiz's."""

from collections.abc import Callable
from functools import cache
from zlib import crc32

from pacbench.game.engine.lattice import wild_layout
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import Referee
from pacbench.game.rulebook import RULEBOOKS, WILD_RULES, start_game
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.jobs.quizzing import sets


def has_reserved_maze(seed: int, rules: str) -> bool:
    """Other seeds are not enough, as two may draw the same walls."""
    if rules != WILD_RULES:
        return False
    maze = RULEBOOKS[rules].maze_for(seed)  # It is kept for the game that usually follows.
    return _walls(maze.layout) in _reserved_walls()


def _walls(layout: tuple[str, ...]) -> str:
    return "".join(layout).replace(".", "_").replace("o", "_")


def _positions_under(rules: str) -> list[sets.Position]:
    quizzes = (sets.quiz_for(rules, hard) for hard in (False, True))
    return [position for quiz in quizzes for position in sets.positions(quiz)]


@cache
def _reserved_walls() -> set[str]:
    quiz = _positions_under(WILD_RULES)
    seeds = {*RANKED_SEEDS, *(position.seed for position in quiz)}
    return {_walls(wild_layout(seed)) for seed in seeds}


def unseen_test(rules: str) -> Callable[[Referee], bool]:
    """On one maze, two seeds can open alike, and the same moves can then follow."""
    ranked_openings = {crc32(pack_state(start_game(seed, rules))) for seed in RANKED_SEEDS}
    quiz_moves = {position.moves for position in _positions_under(rules)}

    def is_unseen(referee: Referee) -> bool:
        made = referee.decisions
        opening = made[0].state if made else crc32(pack_state(referee.game))
        moves = sets.letters(decision.move for decision in made)
        return opening not in ranked_openings and moves not in quiz_moves

    return is_unseen
