"""A suite's cells: each is one player, with one view, under one set of rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pacbench.analysis.totals import Totals
from pacbench.errors import PacbenchError, reason
from pacbench.game.replay.overrides import in_order
from pacbench.game.replay.player_info import BOT, HUGGING_FACE
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.terms import Terms
from pacbench.jobs.quizzing.answers import Answers
from pacbench.jobs.recording.output import Credits
from pacbench.players.player import Player


class QuizPlan(NamedTuple):
    name: str
    questions: int


@dataclass(eq=False)
class Cell:
    id: str  # Its folder's name.
    row: str  # The player's name.
    player: Player
    settings: Settings
    seeds: Sequence[int]
    credits: Credits
    terms: Terms  # All the cells of a player share its budget.
    quiz: QuizPlan | None

    totals: Totals | None = None  # These are filled in as it runs.
    answers: Answers | None = None
    noted: set[str] = field(default_factory=set)  # Overrides that its games' headers may lack.
    failures: list[str] = field(default_factory=list)

    @property
    def is_bot(self) -> bool:
        return self.player.info.protocol == BOT

    @property
    def runs_here(self) -> bool:
        return self.player.info.protocol in (BOT, HUGGING_FACE)

    @property
    def overrides(self) -> list[str]:
        stored = (each.overrides for each in (self.totals, self.answers) if each)
        return in_order(self.noted.union(*stored))

    @property
    def failure(self) -> str:
        return " ".join(dict.fromkeys(self.failures))

    def fail(self, error: PacbenchError | OSError) -> None:
        cause = reason(error) if isinstance(error, OSError) else str(error)
        self.failures += [cause.removesuffix(".") + ".", *getattr(error, "__notes__", ())]
