"""Plays a suite's bots and `hf/` models on a Ray cluster.

This machine keeps every file, and still asks the endpoints, so no key and no budget leaves it.
"""

import asyncio
import logging
import math
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import ray

from pacbench import __version__
from pacbench._util.blocking import event_loop
from pacbench._util.text import printable, shorten
from pacbench.errors import ChangedModelError, EndpointError, PacbenchError
from pacbench.game.referee import MAX_DEADLINE_MS, REALTIME, TIMEOUT, Referee, Reply
from pacbench.game.replay.fields import read_reply
from pacbench.game.replay.records import Settings
from pacbench.game.replay.verification import verify_bytes
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.terms import MOST_AT_ONCE
from pacbench.jobs.suite import workers
from pacbench.jobs.suite.parts import Games, PartWork
from pacbench.jobs.suite.workers import Brief, Line, Ready
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.warmup import WarmUp

_MOST_DEATHS_IN_A_ROW = 5  # A model that kills every node it lands on is not worth another.
_TURNS_TO_GATHER = 8  # Of the event loop.
_NOT_FOR_PLAYING = (".pt", ".pth")  # A trainer's own state, which is larger than the weights.


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    is_ours = not ray.is_initialized()
    try:
        if is_ours:
            # Workers import from this folder first. In a clone, that has the slow, pure engine.
            with tempfile.TemporaryDirectory() as nowhere, chdir(nowhere):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise EndpointError(
            f"cannot reach a Ray cluster at {address}: {_last_words(error)}"
        ) from None
    try:
        yield Cluster()
    finally:
        if is_ours:
            ray.shutdown()


def _last_words(error: BaseException) -> str:
    return shorten(printable(str(error).strip().rpartition("\n")[2]), 300)


async def _result_of(reference: Any) -> Any:
    """Raises ActorDiedError or ActorUnavailableError as they are, for the caller to try again."""
    try:
        found = await reference
    except ray.exceptions.RayActorError:
        raise
    except ray.exceptions.RayError as error:
        raise EndpointError(f"the cluster failed: {_last_words(error)}") from None
    if isinstance(found, PacbenchError):
        raise found
    return found


class Cluster:
    async def play_a_bot(self, part: Games, path: Path, _: Job) -> PartWork:
        """Ray plays a game again if its node dies, and a bot's game is the same anywhere."""
        play = ray.remote(workers.play_a_bot).options(max_retries=_MOST_DEATHS_IN_A_ROW)
        cell, output = part.cell, part.output(path)
        with output.opened():
            output.write_manifest()
            seeds = [seed for seed in cell.seeds if seed not in output.existing]
            references = [play.remote(__version__, cell.settings, seed) for seed in seeds]
            games = [asyncio.ensure_future(_result_of(each)) for each in references]
            try:
                for game in asyncio.as_completed(games):
                    output.save(verify_bytes(await game))
            finally:
                for game, reference in zip(games, references, strict=True):
                    if game.cancel():
                        ray.cancel(reference)
            output.require_files(cell.seeds)
        return part.read(path)

    @contextmanager
    def hosting(self) -> Iterator[Callable[[Player], Player]]:
        """Gives a function that moves a player to the cluster. All must be of one model."""
        hosts = _Hosts()
        try:
            yield lambda player: _RemotePlayer(player, hosts)
        finally:
            hosts.close()


class _Hosts:
    """A copy of the model for each GPU, or with none, for each node. Ray places them."""

    def __init__(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = int(sum(node.get("GPU", 0) for node in nodes))
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
        self.size = gpus or sum(each // min(cores) for each in cores)
        self._needs = {"num_gpus": 1} if gpus else {"num_cpus": min(cores)}
        self._idle: asyncio.Queue[Any] = asyncio.Queue()
        self._started: dict[Any, asyncio.Task[None]] = {}
        self._folders: dict[Path, dict[str, Any]] = {}
        self._deaths = 0

    def share(self, folder: Path) -> dict[str, Any]:
        if folder not in self._folders:
            files = (each for each in folder.iterdir() if each.suffix not in _NOT_FOR_PLAYING)
            self._folders[folder] = {
                file.name: ray.put(file.read_bytes()) for file in files if file.is_file()
            }
        return self._folders[folder]

    def _start(self) -> None:
        """A host is used only once it is up, so one that waits for a node holds nothing back."""
        host = ray.remote(workers.ModelHost).options(**self._needs).remote()

        async def join() -> None:
            with suppress(ray.exceptions.RayError):  # Its first use will say why.
                await host.is_up.remote()
            self._idle.put_nowait(host)

        self._started[host] = asyncio.create_task(join())

    async def answer(
        self, brief: Brief, referees: Sequence[Referee], is_timed: bool
    ) -> tuple[Ready, list[Line]]:
        await event_loop()
        questions = list(map(workers.packed, referees))
        while True:
            while len(self._started) < self.size:
                self._start()
            host = await self._idle.get()
            try:
                ready, lines = await _result_of(host.answer.remote(brief, questions, is_timed))
            except ray.exceptions.RayActorError as error:
                ray.kill(host)
                del self._started[host]
                self._deaths += 1
                if self._deaths >= self.size + _MOST_DEATHS_IN_A_ROW:
                    raise EndpointError(f"the nodes keep dying: {_last_words(error)}") from None
            else:
                self._deaths = 0
                return ready, lines
            finally:
                if host in self._started:
                    self._idle.put_nowait(host)

    def close(self) -> None:
        up = [host for host, joining in self._started.items() if not joining.cancel()]
        if up:
            ray.wait([host.clear.remote() for host in up], num_returns=len(up), timeout=10)
        for host in self._started:
            ray.kill(host)


class _RemotePlayer(Player):
    may_change_in_a_job = False

    def __init__(self, player: Player, hosts: _Hosts) -> None:
        self.info, self._player, self._hosts = player.info, player, hosts

    def session(self, context: JobContext) -> PlayerSession:
        return _RemoteSession(self._player, self._hosts, context)


class _RemoteSession(PlayerSession):
    shares_its_time = True

    def __init__(self, player: Player, hosts: _Hosts, context: JobContext) -> None:
        super().__init__(player.info, context)
        self._player, self._hosts = player, hosts
        self._parallel = context.at_once if context.is_parallel_chosen else None
        self._waiting: list[tuple[Referee, asyncio.Future[Line]]] = []
        self._batches: set[asyncio.Task[None]] = set()
        self._open = 0

    async def __aexit__(self, *_: object) -> None:
        for batch in self._batches:
            batch.cancel()

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        earlier = None if settings.player == self.info else settings.player
        player, folders = self._player.packed(earlier)
        files = {folder: self._hosts.share(folder) for folder in folders}
        self._brief = Brief(
            secrets.token_hex(),
            __version__,
            player,
            files,
            settings,
            self._parallel,
            is_timed,
        )
        ready, _ = await self._hosts.answer(self._brief, [], False)
        for warning in ready.warnings:
            self.notifier.warn(warning)
        self.overrides.note(ready.overrides)
        self.info, self._most_in_a_batch = ready.info, ready.at_once
        # Each node times its own answers, but a second node might share a machine with the first.
        hosts = self._hosts.size if settings.clock != REALTIME else 1
        self.at_once = min(MOST_AT_ONCE, ready.at_once * hosts)
        return WarmUp([_reply(line) for line in ready.replies])

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        future: asyncio.Future[Line] = asyncio.get_running_loop().create_future()
        self._waiting.append((referee, future))
        self._open += 1
        try:
            for _ in range(_TURNS_TO_GATHER):
                await asyncio.sleep(0)
            size = min(self._most_in_a_batch, math.ceil(self._open / self._hosts.size))
            while self._waiting:
                batch, self._waiting = self._waiting[:size], self._waiting[size:]
                self._batches.add(task := asyncio.create_task(self._send(batch, is_timed)))
                task.add_done_callback(self._batches.discard)
            return _reply(await future)
        finally:
            self._open -= 1

    async def _send(
        self, batch: list[tuple[Referee, "asyncio.Future[Line]"]], is_timed: bool
    ) -> None:
        try:
            ready, lines = await self._hosts.answer(self._brief, [r for r, _ in batch], is_timed)
            if ready.info != self.info:
                raise ChangedModelError("the nodes have loaded different files, or another dtype")
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
        else:
            for (_, future), line in zip(batch, lines, strict=True):
                if not future.done():
                    future.set_result(line)


def _reply(line: Line) -> Reply:
    return read_reply(line, line["latency_ms"] if line["outcome"] == TIMEOUT else MAX_DEADLINE_MS)
