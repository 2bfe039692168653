"""A suite's cells. Each is one player with one view under one set of rules.

A cell has up to two parts, its games and its quiz, which share one interface.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench.errors import PacbenchError, reason
from pacbench.game.referee import PAUSED, REALTIME
from pacbench.game.replay.overrides import in_order
from pacbench.game.replay.player_info import BOT, HUGGING_FACE, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import file_name
from pacbench.jobs.asking.forecast import Remaining
from pacbench.jobs.asking.job import Job, KnownModel, Terms
from pacbench.jobs.quizzing.job import QuizRunner, give_quiz
from pacbench.jobs.recording.job import play_games
from pacbench.jobs.recording.output import Credits, Output, chosen_settings
from pacbench.jobs.recording.recorder import Recorder
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.sources import Source
from pacbench.players.calling import FunctionPlayer
from pacbench.players.hf.player import HfPlayer
from pacbench.players.player import Player, settings_of

PartWork = Recorder | QuizRunner


class QuizPlan(NamedTuple):
    name: str
    questions: int


@dataclass(eq=False)
class Cell:
    id: str  # Its folder's name.
    row: str  # The player's name.
    player: Player
    settings: Settings
    seeds: Sequence[int]  # Empty if it has only a quiz.
    credits: Credits
    terms: Terms  # All the cells of a player share its budget.
    quiz: QuizPlan | None

    # These are filled in as it runs. The results are by the name of their folder or file.
    results: dict[str, RunResult] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def is_bot(self) -> bool:
        return self.player.info.protocol == BOT

    @property
    def runs_here(self) -> bool:
        return self.player.info.protocol in (BOT, HUGGING_FACE)

    @property
    def is_simple(self) -> bool:
        """Whether it is a bot or a plain function, which cost nothing and have no warm-up."""
        return self.is_bot or isinstance(self.player, FunctionPlayer)

    @property
    def device(self) -> str | None:
        return self.player.settings.device if isinstance(self.player, HfPlayer) else None

    @property
    def failure(self) -> str:
        return " ".join(dict.fromkeys(self.failures))

    def note(self, overrides: list[str]) -> None:
        self.overrides = in_order({*self.overrides, *overrides})

    def fail(self, error: PacbenchError | OSError) -> None:
        cause = reason(error) if isinstance(error, OSError) else str(error)
        self.failures += [cause.removesuffix(".") + ".", *getattr(error, "__notes__", ())]


class Part(ABC):
    """A cell's games or its quiz. `name` is its folder or file, and `label` is for messages."""

    quiz: str | None = None
    whole: Remaining  # What it asks if nothing is stored.

    def __init__(self, cell: Cell, name: str, label: str, settings: Settings, kind: str) -> None:
        self.cell, self.name, self.label, self.settings = cell, name, label, settings
        # A wording that nobody chose is each output's own, so it must not tell them apart.
        chosen = settings._replace(player=_without_default_wording(settings.player.as_given()))
        self.settings_tag = hashlib.sha256(kind.encode() + chosen_settings(chosen)).hexdigest()
        self.source_tag = cell.player.source_tag
        self.is_timed = settings.clock == REALTIME and not cell.is_bot

    @property
    def is_quiz(self) -> bool:
        return self.quiz is not None

    def source(self, folder: Path) -> Source:
        cell = self.cell
        named = Source(str(folder / self.name), cell.row, cell.credits.trained, self.is_quiz)
        if self.is_quiz:
            return named._replace(questions=self.whole.questions[0])
        return named._replace(seeds=cell.seeds)

    def result(self, folder: Path) -> RunResult:
        """Returns what it has to report, which is nothing if it could not be finished."""
        cell = self.cell
        result = cell.results.get(self.name) or RunResult(
            self.source(folder), self.settings, self.quiz
        )
        return replace(result, overrides=cell.overrides, is_known_to_be_free=cell.player.is_free)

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
    async def complete(self, path: Path, job: Job) -> PartWork:
        """Asks what is missing, just as `record` or `quiz` does."""

    @abstractmethod
    def report(self, work: PartWork, path: Path) -> None:
        """Gives the cell its result, once that is whole and known to be of its player."""

    def _keep(self, result: RunResult) -> None:
        self.cell.results[self.name] = result
        self.cell.note(result.overrides)


class Games(Part):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell, cell.id, cell.id, cell.settings, "games")
        self.whole = Remaining.of(len(cell.seeds))

    def _output(self, path: Path) -> Output:
        return Output(path, self.cell.seeds, self.cell.credits)

    def _read(self, path: Path) -> Recorder:
        (output := self._output(path)).look()
        return Recorder(output, self.settings)

    async def complete(self, path: Path, job: Job) -> Recorder:
        return await play_games(self._output(path), self.settings, job)

    def report(self, work: PartWork, path: Path) -> None:
        assert isinstance(work, Recorder)
        with locked(path, is_folder=True):
            work.write_manifest()
        games = {str(path / file_name(game.seed)): game for game in work.games}
        self._keep(RunResult.of_games(self.source(path.parent), games))


class Quiz(Part):
    """A cell's quiz. Its file lies beside the run, so the run can enter a leaderboard as it is."""

    def __init__(self, cell: Cell, plan: QuizPlan) -> None:
        settings = settings_of(cell.settings.player, PAUSED, rules=cell.settings.rules)
        name = f"{cell.id}.{plan.name}.jsonl"
        super().__init__(cell, name, f"{cell.id} quiz", settings, plan.name)
        self.quiz = plan.name
        self._plan, self.whole = plan, Remaining((plan.questions, plan.questions))

    def _read(self, path: Path) -> QuizRunner:
        return QuizRunner(path, self._plan.questions, self._plan.name, self.settings.player)

    async def complete(self, path: Path, job: Job) -> QuizRunner:
        return await give_quiz(
            path, self._plan.questions, self._plan.name, self.settings.player, job
        )

    def report(self, work: PartWork, path: Path) -> None:
        assert isinstance(work, QuizRunner)
        self._keep(RunResult.of_quiz(self.source(path.parent), work.answers))


def _without_default_wording(player: PlayerInfo) -> PlayerInfo:
    return replace(player, wording=None) if player.may_reword else player


def parts_of(cells: list[Cell]) -> list[Part]:
    """Returns all the games, and then the quizzes."""
    return [
        *(Games(cell) for cell in cells if cell.seeds),
        *(Quiz(cell, cell.quiz) for cell in cells if cell.quiz),
    ]
