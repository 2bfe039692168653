"""Runs a suite's cells: together where that is safe, and each alone where time is scored."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacbench._util.blocking import event_loop
from pacbench._util.progress import Notifier, Status
from pacbench.jobs.suite.cells import Cell
from pacbench.jobs.suite.index import Index
from pacbench.jobs.suite.parts import Games, Part, parts_of
from pacbench.jobs.suite.renames import follow_renames
from pacbench.jobs.suite.rows import Complete, Row
from pacbench.players.player import Player

if TYPE_CHECKING:
    from pacbench.jobs.suite.cluster import Cluster

Step = Callable[[], Coroutine[Any, Any, None]]


class Runner:
    """Runs every cell of a suite. The caller holds the folder's lock."""

    def __init__(self, cells: list[Cell], folder: Path, notifier: Notifier) -> None:
        self._parts, self._index, self._notifier = parts_of(cells), Index(folder), notifier
        self._done = 0
        self._statuses: dict[str, Callable[[], Status]] = {}
        self._report: Callable[[bool], None] = lambda is_milestone: None

    async def run(self, cluster: "Cluster | None") -> None:
        """Players that work here would hold up the endpoints' clocks, so they go first."""
        self._parts = await follow_renames(self._index, self._parts, self._notifier)
        self._rows = {
            parts[0].cell.row: Row(parts, self._index, self._notifier_for)
            for parts in _grouped(self._parts, lambda part: part.cell.row)
        }
        with self._notifier.progress(len(self._parts), self._status) as self._report:
            await self._run_bots([part for part in self._parts if part.cell.is_bot], cluster)
            models = [part for part in self._parts if part.cell.runs_here and not part.cell.is_bot]
            for parts in _grouped(models, lambda part: part.cell.row):
                await self._run_a_model(parts, cluster)
            served = [part for part in self._parts if not part.cell.runs_here]
            untimed = [part for part in served if not part.is_timed]
            servers = _grouped(untimed, lambda part: part.cell.player.server)
            await _at_once(partial(_in_turn, map(self._step, parts)) for parts in servers)
            await _in_turn(self._step(part) for part in served if part.is_timed)

    async def _run_bots(self, parts: list[Part], cluster: "Cluster | None") -> None:
        if cluster:
            games = [part for part in parts if isinstance(part, Games)]
            await _at_once(
                self._step(part, complete=partial(cluster.play_a_bot, part)) for part in games
            )
        await _in_turn(self._step(part) for part in parts if part.is_quiz or not cluster)

    async def _run_a_model(self, parts: list[Part], cluster: "Cluster | None") -> None:
        with cluster.hosting() if cluster else _kept_loaded() as adopt:
            steps = {part: self._step(part, adopt(part.cell.player)) for part in parts}
            untimed = (step for part, step in steps.items() if not part.is_timed)
            await (_at_once if cluster else _in_turn)(untimed)
            await _in_turn(step for part, step in steps.items() if part.is_timed)

    def _step(
        self, part: Part, player: Player | None = None, complete: Complete | None = None
    ) -> Step:
        async def step() -> None:
            row = self._rows[part.cell.row]
            await row.run(part, player or part.cell.player, complete or part.complete)
            self._done += 1
            self._report(False)

        return step

    def _notifier_for(self, label: str) -> Notifier:
        return _CellNotifier(label, self._notifier, self._showing)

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
        done = f"{self._done}/{len(self._parts)} done"
        return Status(self._done, "; ".join([done, *under_way[:4]]))


class _CellNotifier(Notifier):
    """Passes on to the suite all but a job's routine notes."""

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

    def announce(self, text: str) -> None:
        self._suite.announce(f"{self._label}: {text}")

    def alert(self, text: str) -> None:
        self._suite.alert(f"{self._label}: {text}")

    def warn(self, text: str) -> None:
        if (warning := f"{self._label}: {text}") not in self._suite.warnings:
            self._suite.warn(warning)

    def progress(
        self, total: int, status: Callable[[], Status]
    ) -> AbstractContextManager[Callable[[bool], None]]:
        return self._showing(self._label, status)


def _kept_loaded() -> AbstractContextManager[Callable[[Player], Player]]:
    model_cache: dict[object, Any] = {}
    return nullcontext(lambda player: player.with_cache(model_cache))


def _grouped(parts: list[Part], key: Callable[[Part], object]) -> Iterable[list[Part]]:
    groups: dict[object, list[Part]] = {}
    for part in parts:
        groups.setdefault(key(part), []).append(part)
    return groups.values()


async def _in_turn(steps: Iterable[Step]) -> None:
    for step in steps:
        await step()


async def _at_once(steps: Iterable[Step]) -> None:
    if together := list(steps):
        await event_loop()
        async with asyncio.TaskGroup() as group:
            for step in together:
                group.create_task(step())
