"""A suite's cells: each is one player, with one view, under one set of rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pacbench.analysis.totals import Totals
from pacbench.game.replay.player_info import BOT, HUGGING_FACE
from pacbench.game.replay.records import Settings
from pacbench.jobs.quizzing.answers import Answers
from pacbench.jobs.recording.output import Credits, Output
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
    seeds: list[int]
    credits: Credits
    parallel: int | None
    max_cost: float | None
    is_timing_chosen: bool
    quiz: QuizPlan | None

    totals: Totals | None = None  # These are filled in as it runs.
    answers: Answers | None = None
    failures: list[str] = field(default_factory=list)

    @property
    def is_bot(self) -> bool:
        return self.player.info.protocol == BOT

    @property
    def runs_here(self) -> bool:
        return self.player.info.protocol in (BOT, HUGGING_FACE)

    @property
    def failure(self) -> str:
        return " ".join(dict.fromkeys(self.failures))

    def output(self, folder: Path) -> Output:
        return Output(folder / self.id, self.seeds, self.credits)

    def quiz_path(self, folder: Path) -> Path:
        """Beside the run, which may then be entered on a leaderboard as it is."""
        assert self.quiz is not None
        return folder / f"{self.id}.{self.quiz.name}.jsonl"
