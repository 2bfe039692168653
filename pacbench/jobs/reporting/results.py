"""What a report shows of one run's games, or of one quiz file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from pacbench.analysis.review import Review, review_games, sample_of
from pacbench.analysis.totals import Score, Totals, total
from pacbench.errors import ReplayError
from pacbench.game.referee import BACKUP_CAUSES, Ending
from pacbench.game.replay.batch import games_in
from pacbench.game.replay.overrides import overrides_of
from pacbench.game.replay.player_info import BOT, HUGGING_FACE, PYTHON
from pacbench.game.replay.records import Settings
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.recorded import names_in
from pacbench.jobs.quizzing.answers import Answers, read_answers
from pacbench.jobs.quizzing.score import score_of
from pacbench.jobs.reporting.sources import Source
from pacbench.players.http.presets import preset_of

QUESTIONS_TO_JUDGE = 2000  # Of a run's games.

_OF_GAMES = (
    *("games", "mean", "margin", "high_score", "survival_seconds", "pellets", "ghosts_eaten"),
    *("best_level", "questions", "backup_rate", "retry_rate", "wait_rate", "latency_median_ms"),
    *("latency_p95_ms", "tokens_in", "tokens_out", "cost_per_game_usd", "cost_is_estimate"),
)


@dataclass(eq=False)
class RunResult:
    """It has no `values` if a suite could not finish it."""

    source: Source
    settings: Settings
    quiz: str | None = None
    values: dict[int, int] = field(default_factory=dict)  # Scores by seed, or 1 for a right answer.
    totals: Totals | None = None
    overrides: list[str] = field(default_factory=list)
    served_by: list[str] = field(default_factory=list)
    is_known_to_be_free: bool = False  # Although its header does not show that.
    _endings: dict[str, Ending] = field(default_factory=dict)  # By file.
    _quiz_review: Review | None = None

    @classmethod
    def read(cls, source: Source) -> Self:
        if source.is_quiz:
            return cls.of_quiz(source, read_answers(source.path))
        return cls.of_games(source, dict(games_in(source.path, source.files())))

    @classmethod
    def of_games(cls, source: Source, games: Mapping[str, GameSummary]) -> Self:
        summaries = list(games.values())
        totals, scores = total(summaries), {game.seed: game.score for game in summaries}
        endings = {file: game.ending for file, game in games.items()}
        settings = summaries[0].settings
        return cls(
            source,
            settings,
            None,
            scores,
            totals,
            totals.overrides,
            totals.served_by,
            _endings=endings,
        )

    @classmethod
    def of_quiz(cls, source: Source, answers: Answers) -> Self:
        if not (review := answers.review("", source.questions)).moves:
            raise ReplayError(f"{source.path} holds no answer")
        marks = {move.decision: int(move.is_right) for move in review.moves}
        noted = overrides_of(answers.player, answers.overrides)
        names = sorted(names_in(answers.replies.values()))
        return cls(
            source, answers.settings, answers.quiz, marks, None, noted, names, _quiz_review=review
        )

    @property
    def is_bot(self) -> bool:
        return self.settings.player.protocol == BOT

    @cached_property
    def score(self) -> Score:
        """The mean score, or a quiz's accuracy, with its margin."""
        if self._quiz_review:
            return Score(*score_of(self._quiz_review)[:2])
        return Score.of(list(self.values.values()))

    @property
    def score_text(self) -> str:
        return "{:.1%} ± {:.1%}".format(*self.score) if self.quiz else self.score.text

    @property
    def cost_per_game_usd(self) -> float | None:
        player, known = self.settings.player, self.totals.cost_per_game_usd if self.totals else None
        is_plain_function = player.protocol == PYTHON and not player.is_prompted
        runs_here = player.protocol in (BOT, HUGGING_FACE) or is_plain_function
        is_free = runs_here or not preset_of(player.provider).needs_key or self.is_known_to_be_free
        return 0.0 if known is None and self.totals and is_free else known

    @cached_property
    def review(self) -> Review:
        """Its judged moves. Judging is slow, so that takes only a run's first games."""
        return self._quiz_review or review_games("", sample_of(self._endings, QUESTIONS_TO_JUDGE))

    def figures(self) -> dict[str, Any]:
        """Returns the same keys for games, for a quiz, and for a result that is missing."""
        totals = self.totals
        accuracy, margin = self.score if self._quiz_review else (None, None)
        return {
            **{key: totals and getattr(totals, key) for key in _OF_GAMES},
            **{f"{cause}_rate": totals and totals.backup_rates[cause] for cause in BACKUP_CAUSES},
            "cost_per_game_usd": self.cost_per_game_usd,
            "questions": totals.questions if totals else len(self.values),
            "accuracy": accuracy,
            "accuracy_margin": margin,
            "served_by": " ".join(self.served_by) or None,
            "overrides": " ".join(self.overrides) or None,
        }
