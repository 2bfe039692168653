"""Positions to train a language model on, and the reward for its reply to one."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, islice
from zlib import crc32

from pacbench import options
from pacbench.asking.recorded import move_of
from pacbench.engine.chance import draw
from pacbench.engine.packing import pack_state
from pacbench.errors import UsageError
from pacbench.options import option
from pacbench.players.chat import ChatReply
from pacbench.quizzing import sets
from pacbench.quizzing.building import training_positions
from pacbench.referee import ANSWER, Referee
from pacbench.rulebook import start_game
from pacbench.seeds import RANKED_SEEDS, TRAINING_SEEDS
from pacbench.stepping import Game


def positions(n: int = sets.USUAL_QUESTIONS, *, fresh: bool = False, seed: int = 0) -> list[Game]:
    """The quiz's first `n` positions, each as a game on the paused clock that stands at it.

    With `fresh`, they are new positions to train on, from neither the quiz nor the leaderboard's
    seeds. Each has a right answer, and no direction is right more often than another. The same
    `seed` always gives the same ones.

    Raises UsageError for more positions than the quiz has, or for a `seed` without `fresh`. Raises
    TypeError for a number of the wrong type.
    """
    seed = options.whole_number("seed", seed, 0)
    if fresh:
        seeds = (TRAINING_SEEDS[draw(seed, f"training:{i}", len(TRAINING_SEEDS))] for i in count())
        solved = islice(training_positions(seeds, _unseen_test()), options.whole_number("n", n, 0))
        return [Game._at(referee) for referee, _ in solved]
    if seed:
        raise UsageError(f"the quiz's positions are fixed, so a seed needs {option('fresh', True)}")
    asked = sets.positions(sets.DEFAULT_QUIZ)[: sets.checked_size("n", n, 0)]
    return [Game._at(position.referee(sets.DEFAULT_QUIZ)) for position in asked]


def _unseen_test() -> Callable[[Referee], bool]:
    """Other seeds are not enough: two seeds can open alike, and the same moves can then follow."""
    ranked_openings = {crc32(pack_state(start_game(seed))) for seed in RANKED_SEEDS}
    quiz_moves = {position.moves for position in sets.positions(sets.DEFAULT_QUIZ)}

    def is_unseen(referee: Referee) -> bool:
        made = referee.decisions
        opening = made[0].state if made else crc32(pack_state(referee.game))
        moves = sets.letters(decision.move for decision in made)
        return opening not in ranked_openings and moves not in quiz_moves

    return is_unseen


def reward(
    game: Game, reply: str | ChatReply | Sequence[Mapping[str, str]], *, cut_off: bool = False
) -> float:
    """What a written reply to the game's open question is worth. The game does not move.

    It is 1 for a right move, 0 for a wrong one, and -1 for a reply that `record` could not play.
    Where no exit is clearly best, every legal move is right. The reply may also be a list of chat
    messages, as TRL gives it, of which the last counts. Set `cut_off` if it ran out of tokens.

    Raises PacbenchError if the game is over, and TypeError for an argument of the wrong type.
    """
    if not isinstance(game, Game):
        raise options.wrong_type("game", game, "a Game")
    game._require(over=False)
    if not isinstance(reply, str | ChatReply):
        reply = reply[-1]["content"]
    read = game._read(reply, cut_off)
    if read.outcome != ANSWER:
        return -1.0
    move = move_of(read, game._referee)
    return 0.0 if game.judge().is_wrong(move) else 1.0
