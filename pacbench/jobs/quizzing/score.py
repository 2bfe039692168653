"""The accuracy of a quiz's answers, and the result that reports it."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from pacbench._util.text import count, money
from pacbench.analysis.review import Review
from pacbench.analysis.review_text import SKILL_NOTES, skill_scores, skill_text
from pacbench.analysis.totals import wilson_interval
from pacbench.game.replay.overrides import overrides_of
from pacbench.jobs.quizzing.answers import Answers
from pacbench.jobs.quizzing.sets import baseline_moves, positions
from pacbench.jobs.result import JobResult, overrides_lines
from pacbench.players.player import PlayerSession

_Z = 2  # standard errors, as for a score


class QuizScore(NamedTuple):
    accuracy: float  # The mean of the skills' rates.
    margin: float
    chance: float


def score_of(review: Review) -> QuizScore:
    skills = [skill for skill in review.skills.values() if skill.rate.questions]
    accuracy = fmean(skill.rate.share for skill in skills)
    worth = len(skills) ** 2 / sum(1 / skill.rate.effective_size for skill in skills)
    # Wilson's interval is lopsided, and a margin must reach its farther end.
    low, high = wilson_interval(accuracy, worth, _Z)
    margin = max(accuracy - low, high - accuracy)
    return QuizScore(accuracy, margin, fmean(skill.chance for skill in skills))


def baseline_accuracies(quiz: str, questions: int) -> dict[str, float]:
    accuracies = {}
    for name, ways in baseline_moves(quiz).items():
        moves = [each.move(n, ways[n]) for n, each in enumerate(positions(quiz)[:questions])]
        accuracies[f"bot:{name}"] = score_of(Review(name, moves)).accuracy
    return accuracies


class QuizResult(JobResult):
    """What `quiz` returns. It stands for its `path`, so `review` and `compare` take it as it is.

    `accuracy` is from 0 to 1, with its 95% `margin`, and `chance` is the accuracy of guessing.
    `skills` has each skill's rate, and `baselines` the bots' accuracy on the same positions.
    `warnings`, `notes` and `spent_usd` are as for a `Recording`.
    """

    def __init__(
        self, path: Path, answers: Answers, questions: int, session: PlayerSession
    ) -> None:
        self._review = review = answers.review(path.name, questions)
        self._take_account(session)
        self.path = path
        self._overrides = overrides_of(answers.player, answers.overrides + session.overrides.used)
        self.quiz = answers.quiz
        self.accuracy, self.margin, self.chance = score_of(review)
        self.questions = questions
        self.invalid = sum(move.way is None for move in review.moves)
        self.skills = skill_scores(review)
        self.baselines = baseline_accuracies(answers.quiz, questions)
        replies = [answers.replies[number] for number in range(questions)]
        costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
        is_whole = len(costs) >= max(1, questions - self.invalid)
        self.cost_usd = sum(costs) if is_whole else None
        self.cost_is_estimate = is_whole and any(reply.is_cost_estimated for reply in replies)

    def __fspath__(self) -> str:
        return str(self.path)

    def _fields(self) -> dict[str, Any]:
        figures = ("quiz", "accuracy", "margin", "chance", "questions", "invalid")
        return {
            **{name: getattr(self, name) for name in figures},
            "skills": {name: score._asdict() for name, score in self.skills.items()},
            "baselines": self.baselines,
            "cost_usd": self.cost_usd,
            "cost_is_estimate": self.cost_is_estimate,
            "overrides": self._overrides,
            **self._account(),
        }

    def _lines(self) -> Iterator[str]:
        yield (
            f"Accuracy    {self.accuracy:.1%} ± {self.margin:.1%} on {self.questions:,} positions "
            f"of {self.quiz}; chance is {self.chance:.1%}"
        )
        for name, skill in self._review.skills.items():
            if skill.rate.questions:
                yield f"  {name:<10}{skill_text(skill)}: {SKILL_NOTES[name]}"
        yield f"Invalid     {count(self.invalid, 'answer')}, counted as wrong"
        scale = (f"{name} {share:.1%}" for name, share in self.baselines.items())
        yield f"For scale   {', '.join(scale)}"
        if self.cost_usd is not None:
            yield f"Cost        {money(self.cost_usd, is_estimate=self.cost_is_estimate)}"
        yield from overrides_lines(self._overrides)
        yield from self._spent.lines()
