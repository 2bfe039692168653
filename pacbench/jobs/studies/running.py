"""Runs a suite's cells: together where that is safe, and each alone where time is scored."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacbench._util.blocking import event_loop
from pacbench._util.progress import Notifier, Status
from pacbench.errors import PacbenchError, reason
from pacbench.game.referee import REALTIME
from pacbench.jobs.asking.job import Job
from pacbench.jobs.studies import steps
from pacbench.jobs.studies.cells import Cell
from pacbench.jobs.studies.reading import Plan
from pacbench.players.player import Player
from pacbench.players.spending import Budget

if TYPE_CHECKING:
    from pacbench.jobs.studies.cluster import Cluster

Work = Callable[[], Coroutine[Any, Any, None]]


class Runner:
    def __init__(self, plan: Plan, folder: Path, notifier: Notifier) -> None:
        self.budget = Budget(plan.max_cost)
        self._cells, self._folder, self._notifier = plan.cells, folder, notifier
        self._steps = sum(1 + bool(cell.quiz) for cell in plan.cells)
        self._done = 0
        self._statuses: dict[str, Callable[[], Status]] = {}
        self._report: Callable[[bool], None] = lambda is_milestone: None

    async def run(self, cluster: "Cluster | None") -> None:
        """Players that work here would hold up the endpoints' clocks, so they go first."""
        with self._notifier.progress(self._steps, self._status) as self._report:
            await self._run_bots([cell for cell in self._cells if cell.is_bot], cluster)
            models = [cell for cell in self._cells if cell.runs_here and not cell.is_bot]
            for cells in _grouped(models, lambda cell: cell.row):
                await self._run_a_model(cells, cluster)
            served = [cell for cell in self._cells if not cell.runs_here]
            servers = _grouped(served, lambda cell: cell.player.server)
            await _at_once([partial(_in_turn, self._untimed(cells)) for cells in servers])
            await _in_turn(self._timed(served))

    async def _run_bots(self, cells: list[Cell], cluster: "Cluster | None") -> None:
        if cluster is None:
            await _in_turn([*self._untimed(cells), *self._timed(cells)])
            return
        games = (partial(cluster.play_a_bot, cell, self._folder) for cell in cells)
        await _at_once([partial(self._attempt, *pair) for pair in zip(cells, games, strict=True)])
        await _in_turn([self._step(cell, steps.ask, cell.player) for cell in cells if cell.quiz])

    async def _run_a_model(self, cells: list[Cell], cluster: "Cluster | None") -> None:
        with cluster.hosting() if cluster else _kept_loaded() as adopt:
            await (_at_once if cluster else _in_turn)(self._untimed(cells, adopt))
            await _in_turn(self._timed(cells, adopt))

    def _untimed(
        self, cells: list[Cell], adopt: Callable[[Player], Player] = lambda p: p
    ) -> list[Work]:
        games = [(cell, steps.play) for cell in cells if cell.settings.clock != REALTIME]
        quizzes = [(cell, steps.ask) for cell in cells if cell.quiz]
        return [self._step(cell, step, adopt(cell.player)) for cell, step in games + quizzes]

    def _timed(
        self, cells: list[Cell], adopt: Callable[[Player], Player] = lambda p: p
    ) -> list[Work]:
        timed = [cell for cell in cells if cell.settings.clock == REALTIME]
        return [self._step(cell, steps.play, adopt(cell.player)) for cell in timed]

    def _step(
        self,
        cell: Cell,
        step: Callable[[Cell, Path, steps.NewJob], Awaitable[None]],
        player: Player,
    ) -> Work:
        def new_job() -> Job:
            label = f"{cell.id} quiz" if step is steps.ask else cell.id
            notifier = _CellNotifier(label, self._notifier, self._showing)
            return job_of(cell, player, notifier, self.budget, is_quiz=step is steps.ask)

        return partial(self._attempt, cell, partial(step, cell, self._folder, new_job))

    async def _attempt(self, cell: Cell, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except (PacbenchError, OSError) as error:
            cell.failures.append(reason(error) if isinstance(error, OSError) else str(error))
            self._notifier.say(f"{cell.id} failed, and the others go on: {cell.failures[-1]}")
        self._done += 1
        self._report(False)

    @contextmanager
    def _showing(
        self, label: str, status: Callable[[], Status]
    ) -> Iterator[Callable[[bool], None]]:
        self._statuses[label] = status
        try:
            yield lambda is_milestone: self._report(False)
        finally:
            del self._statuses[label]

    def _status(self) -> Status:
        under_way = [f"{label}: {status().text}" for label, status in list(self._statuses.items())]
        return Status(self._done, "; ".join([f"{self._done}/{self._steps} done", *under_way[:4]]))


def job_of(cell: Cell, player: Player, notifier: Notifier, budget: Budget, *, is_quiz: bool) -> Job:
    """A player that costs nothing needs no price, and goes on when the money has run out."""
    limits = [] if cell.player.is_free else [cell.max_cost, budget.require_rest()]
    limit = min((each for each in limits if each is not None), default=None)
    job = Job(player, notifier, cell.parallel, limit, cell.is_timing_chosen, is_quiz=is_quiz)
    job.session.meter.join(budget)
    return job


class _CellNotifier(Notifier):
    """Its warnings and its progress go to the suite's."""

    def __init__(
        self,
        label: str,
        suite: Notifier,
        showing: Callable[
            [str, Callable[[], Status]], AbstractContextManager[Callable[[bool], None]]
        ],
    ) -> None:
        super().__init__(is_verbose=False)
        self._label, self._suite, self._showing = label, suite, showing

    def warn(self, text: str) -> None:
        self._suite.warn(f"{self._label}: {text}")

    def progress(
        self, total: int, status: Callable[[], Status]
    ) -> AbstractContextManager[Callable[[bool], None]]:
        return self._showing(self._label, status)


def _kept_loaded() -> AbstractContextManager[Callable[[Player], Player]]:
    shelf: dict[object, Any] = {}
    return nullcontext(lambda player: player.sharing(shelf))


def _grouped(cells: list[Cell], key: Callable[[Cell], object]) -> Iterable[list[Cell]]:
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups.values()


async def _in_turn(works: list[Work]) -> None:
    for work in works:
        await work()


async def _at_once(works: list[Work]) -> None:
    if works:
        await event_loop()
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work())
