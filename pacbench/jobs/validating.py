"""Scores a model in training, on positions and games that no ranking or quiz uses.

Nothing is stored or timed. The questions come in a fixed order, so that every process of a
distributed run makes the same calls.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan

from pacbench.analysis.game_review import Move
from pacbench.analysis.judge import SKILLS, Judgement
from pacbench.analysis.review import Review
from pacbench.analysis.totals import Score
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.recorded import move_of
from pacbench.jobs.quizzing.score import score_of
from pacbench.jobs.training import validation_positions, validation_seeds

Answer = Callable[[Sequence[Referee]], list[Reply]]


class Validation:
    """Asks the same questions each time, so that two checkpoints differ by their answers alone."""

    def __init__(self, settings: Settings, questions: int, games: int) -> None:
        self._settings, self._questions, self._games = settings, questions, games

    def figures(self, answer: Answer) -> dict[str, float]:
        return self._of_positions(answer) | self._of_games(answer)

    def no_figures(self) -> dict[str, float]:
        """Returns the same names, for a model that could not be scored."""
        of_positions = ["accuracy", "accuracy_margin", *SKILLS, "invalid"] * bool(self._questions)
        return dict.fromkeys(of_positions + ["score", "score_margin"] * bool(self._games), nan)

    @cached_property
    def _positions(self) -> list[tuple[Referee, Judgement]]:
        return validation_positions(self._questions, self._settings.rules)

    def _of_positions(self, answer: Answer) -> dict[str, float]:
        if not self._questions:
            return {}
        moves = []
        replies = answer([referee for referee, _ in self._positions])
        for (referee, judgement), reply in zip(self._positions, replies, strict=True):
            way = move_of(reply, referee) if reply.outcome == ANSWER else None
            place = referee.game.seed, len(referee.decisions)
            moves.append(Move(*place, tuple(referee.legal()), judgement, way, {}))
        score = score_of(review := Review("", moves))
        return {
            "accuracy": score.accuracy,
            "accuracy_margin": score.margin,
            **{name: skill.rate.share for name, skill in review.skills.items()},
            "invalid": sum(move.way is None for move in moves) / len(moves),
        }

    def _of_games(self, answer: Answer) -> dict[str, float]:
        if not self._games:
            return {}
        seeds = validation_seeds(self._games, self._settings.rules)
        games = [self._settings.referee(seed) for seed in seeds]
        while going := [each for each in games if not each.game.is_over()]:
            for referee, reply in zip(going, answer(going), strict=True):
                referee.play(reply)
        mean, margin = Score.of([each.game.score for each in games])
        return {"score": mean, "score_margin": margin or 0}
