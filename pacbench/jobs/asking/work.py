"""What a job needs to know of its output, whether that is games, a quiz or an audit."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, Self

from pacbench.game.referee import Reply
from pacbench.jobs.asking.recorded import Recorded

# From the leaderboard's weakest entry to its strongest: a model that lives longer is asked more.
QUESTIONS_A_GAME = (20, 360)

_EARLIEST = 20  # answers


class StoredAnswers(NamedTuple):
    """Answers to check a model against."""

    groups: tuple[list[Recorded], ...] = ()  # Of single questions. Each group gets equal weight.
    agent_games: tuple[list[Recorded], ...] = ()  # Whole, as a turn depends on all before it.
    unfinished: tuple[Recorded, ...] = ()  # One more group, from games that are under way.

    @classmethod
    def in_order(cls, answers: list[Recorded]) -> Self:
        """Gives the earliest answers their own group, as they best reveal a change of model."""
        return cls((answers[:_EARLIEST], answers[_EARLIEST:]))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """An agent's games are dear to ask again, so those of the first part stand for all."""
        each = list(parts)
        games = next((part.agent_games for part in each if part.agent_games), ())
        groups = tuple(group for part in each for group in part.groups)
        return cls(groups, games, tuple(chain(*(part.unfinished for part in each))))

    def replies(self) -> list[Reply]:
        answers = chain(*self.groups, *self.agent_games, self.unfinished)
        return [each.decision.reply for each in answers]


class Remaining(NamedTuple):
    """What is still to be asked."""

    questions: tuple[int, int]  # The fewest and the most that are likely.
    games: int | None = None  # None for a quiz or an audit.
    # The least that must be bought before anything is kept. For an agent, that is a whole game.
    least_answers: float = 1
    least_usd: float = 0

    @classmethod
    def of(cls, games: int) -> Self:
        fewest, most = QUESTIONS_A_GAME
        return cls((games * fewest, games * most), games)

    @property
    def is_nothing(self) -> bool:
        return not self.questions[1]
