"""Positions to train a language model on, and the reward for its reply to one."""

from collections.abc import Mapping, Sequence
from itertools import count, islice

from pacbench._util import options
from pacbench._util.options import option
from pacbench.errors import UsageError
from pacbench.game.engine.chance import draw
from pacbench.game.referee import ANSWER
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import TRAINING_SEEDS
from pacbench.jobs.asking.recorded import move_of
from pacbench.jobs.quizzing import sets
from pacbench.jobs.quizzing.building import training_positions
from pacbench.jobs.quizzing.reserved import has_reserved_maze, unseen_test
from pacbench.jobs.stepping import Game
from pacbench.players.chat import ChatReply


def positions(
    n: int = sets.USUAL_QUESTIONS, *, fresh: bool = False, seed: int = 0, rules: str = DEFAULT_RULES
) -> list[Game]:
    """The quiz's first `n` positions, each as a game on the paused clock that stands at it.

    With `fresh`, they are new positions to train on, from neither the quiz nor the leaderboard's
    seeds. Each has a right answer, and no direction is right more often than another. The same
    `seed` always gives the same ones. Each of the `rules` has its own quiz.

    Raises UsageError for more positions than the quiz has, or for a `seed` without `fresh`. Raises
    TypeError for a number of the wrong type.
    """
    seed, quiz = options.whole_number("seed", seed, 0), sets.quiz_for(rules)
    if fresh:
        seeds = (TRAINING_SEEDS[draw(seed, f"training:{i}", len(TRAINING_SEEDS))] for i in count())
        free = (each for each in seeds if not has_reserved_maze(each, rules))
        solved = training_positions(free, rules, unseen_test(rules))
        return [
            Game._at(each, rules) for each, _ in islice(solved, options.whole_number("n", n, 0))
        ]
    if seed:
        raise UsageError(f"the quiz's positions are fixed, so a seed needs {option('fresh', True)}")
    asked = sets.positions(quiz)[: sets.checked_size("n", n, 0, quiz)]
    return [Game._at(position.referee(quiz), rules) for position in asked]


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
        reply = reply[-1].get("content") or ""  # A call of a tool may have none.
    read = game._read(reply, cut_off)
    if read.outcome != ANSWER:
        return -1.0
    move = move_of(read, game._referee)
    return 0.0 if game.judge().is_wrong(move) else 1.0
