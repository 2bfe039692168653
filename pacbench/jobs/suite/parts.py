"""A cell's two outputs, its games and its quiz, behind one interface."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path

from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench.analysis.totals import total
from pacbench.game.referee import PAUSED, REALTIME
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.job import Job, KnownModel
from pacbench.jobs.asking.work import Remaining
from pacbench.jobs.quizzing.job import give_quiz
from pacbench.jobs.quizzing.runner import QuizRunner
from pacbench.jobs.recording.job import play_games
from pacbench.jobs.recording.journal import chosen_settings
from pacbench.jobs.recording.output import Output
from pacbench.jobs.recording.recorder import Recorder
from pacbench.jobs.suite.cells import Cell, QuizPlan
from pacbench.players.clocks import settings_of
from pacbench.players.player import Player

PartWork = Recorder | QuizRunner


class Part(ABC):
    """`name` is that of its folder or file, and `label` is for messages."""

    is_quiz = False

    def __init__(self, cell: Cell, name: str, label: str, settings: Settings, kind: str) -> None:
        self.cell, self.name, self.label, self.settings = cell, name, label, settings
        self.settings_tag = hashlib.sha256(kind.encode() + chosen_settings(settings)).hexdigest()

    @property
    def is_timed(self) -> bool:
        return self.settings.clock == REALTIME

    def job(self, player: Player, notifier: Notifier, known: KnownModel) -> Job:
        return Job(player, notifier, self.cell.terms, is_quiz=self.is_quiz, known=known)

    def read(self, path: Path) -> PartWork:
        """Reads the stored output. Raises PacbenchError if it has other settings or weights."""
        work = self._read(path)
        if work.has_results:
            self.cell.player.require_same_files(work.settings.player)
        return work

    @abstractmethod
    def _read(self, path: Path) -> PartWork: ...

    @abstractmethod
    def whole(self) -> Remaining:
        """What it asks if nothing is stored."""

    @abstractmethod
    async def complete(self, path: Path, job: Job) -> PartWork:
        """Asks what is missing, just as `record` or `quiz` does."""

    @abstractmethod
    def report(self, work: PartWork, path: Path) -> None:
        """Gives the cell its result, once that is whole and known to be of its player."""


class Games(Part):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell, cell.id, cell.id, cell.settings, "games")

    def output(self, path: Path) -> Output:
        return Output(path, self.cell.seeds, self.cell.credits)

    def _read(self, path: Path) -> Recorder:
        (output := self.output(path)).look()
        return Recorder(output, self.settings)

    def whole(self) -> Remaining:
        return Remaining.of(len(self.cell.seeds))

    async def complete(self, path: Path, job: Job) -> Recorder:
        return await play_games(self.output(path), self.settings, job)

    def report(self, work: PartWork, path: Path) -> None:
        assert isinstance(work, Recorder)
        with locked(path, is_folder=True):
            work.write_manifest()
        self.cell.totals = total(work.games)


class Quiz(Part):
    """Its file lies beside the run, which may then be entered on a leaderboard as it is."""

    is_quiz = True

    def __init__(self, cell: Cell, plan: QuizPlan) -> None:
        settings = settings_of(cell.player.info, PAUSED, rules=cell.settings.rules)
        name = f"{cell.id}.{plan.name}.jsonl"
        super().__init__(cell, name, f"{cell.id} quiz", settings, plan.name)
        self._plan = plan

    def _read(self, path: Path) -> QuizRunner:
        return QuizRunner(path, self._plan.questions, self._plan.name, self.cell.player.info)

    def whole(self) -> Remaining:
        return Remaining((self._plan.questions, self._plan.questions))

    async def complete(self, path: Path, job: Job) -> QuizRunner:
        return await give_quiz(path, self._plan.questions, self._plan.name, job)

    def report(self, work: PartWork, path: Path) -> None:
        assert isinstance(work, QuizRunner)
        self.cell.answers = work.answers


def parts_of(cells: list[Cell]) -> list[Part]:
    """All the games, and then the quizzes."""
    return [*map(Games, cells), *(Quiz(cell, cell.quiz) for cell in cells if cell.quiz)]
