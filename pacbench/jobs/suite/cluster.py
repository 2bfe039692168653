"""Plays a suite's bots and `hf/` models on a Ray cluster.

A bot's game is a task, and a copy of a model is an actor. They keep no results, so a node that
dies loses nothing. The machine that runs the suite referees every game, keeps every file and asks
the endpoints, so no key and no budget leaves it. The nodes' code is at the top of this file.
"""

import asyncio
import logging
import os
import secrets
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.exceptions import AuthenticationError, RayActorError, RayError

from pacbench import __version__
from pacbench._util.options import named_as_in_a_suite
from pacbench._util.progress import Notifier
from pacbench._util.text import printable, shorten
from pacbench.errors import ChangedModelError, EndpointError, PacbenchError
from pacbench.game.referee import MAX_DEADLINE_MS, REALTIME, TIMEOUT, Referee, Reply
from pacbench.game.replay.fields import read_reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings, reply_fields
from pacbench.jobs.asking.job import MOST_AT_ONCE
from pacbench.players.bots import bot
from pacbench.players.hf.batching import Batcher
from pacbench.players.hf.player import HfPlayer
from pacbench.players.overrides import Overrides
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.players.spending import Budget
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.memory import latest_note

Line = dict[str, Any]  # A reply, as a replay stores it.
Question = tuple[int, list[Line], bool]  # A seed, the replies so far, and whether it is a quiz's.
Listing = dict[str, tuple[int, int]]  # The size and the time of each file, by its name.

_TRAINER_STATE = (".pt", ".pth")  # It is larger than the weights, and playing needs none of it.
_RETRIES = 5  # Work that kills every node it lands on is not worth another.
_PIECE_BYTES = 16 << 20  # The most of a checkpoint that is in memory while it is copied.


class RemoteJob(NamedTuple):
    """All that a node needs to answer for one job."""

    id: str
    release: str
    player: HfPlayer
    folders: dict[Path, Listing]  # Of its checkpoint, on the machine that runs the suite.
    settings: Settings
    parallel: int | None
    is_timed: bool


class WarmedUp(NamedTuple):
    """What a node's warm-up found."""

    info: PlayerInfo
    at_once: int
    replies: list[Line]
    warnings: list[str]
    overrides: list[str]


def _listing_of(folder: Path) -> Listing:
    """Lists the files that a checkpoint needs. A hidden one may hold keys, and is left out."""
    files = (each for each in folder.glob("[!.]*") if os.path.isfile(each))
    needed = {file.name: file.stat() for file in files if file.suffix not in _TRAINER_STATE}
    return {name: (stat.st_size, int(stat.st_mtime)) for name, stat in needed.items()}


def _require_release(release: str) -> None:
    if release != __version__:
        raise EndpointError(f"a node has pacbench {__version__}, and this machine has {release}")


def play_bot(release: str, settings: Settings, seed: int) -> list[Line]:
    """Returns a bot's replies in a whole game."""
    _require_release(release)
    referee, answer = settings.referee(seed), bot(settings.player.model or "")
    while not referee.game.is_over():
        referee.play(answer(referee))
    return [reply_fields(decision.reply) for decision in referee.decisions]


class ModelActor:
    """One copy of a model, for all its cells. It has no async method, so Ray calls it in turn."""

    def __init__(self, tag: str) -> None:
        self._copies = Path(tempfile.gettempdir(), f"pacbench-{tag}")  # A node's actors share it.
        self._loop = asyncio.new_event_loop()
        self._model_cache: dict[object, Any] = {}
        self._sessions: dict[str, tuple[PlayerSession, WarmedUp]] = {}

    def is_up(self) -> bool:
        return True

    def answer(
        self, job: RemoteJob, questions: list[Question], is_timed: bool
    ) -> tuple[WarmedUp, list[Line]] | None:
        """Answers a batch, or returns None if this node lacks the checkpoint."""
        _require_release(job.release)
        if job.id not in self._sessions and self.missing_folders(job):
            return None
        with named_as_in_a_suite():
            if job.id not in self._sessions:
                self._sessions[job.id] = self._warm_up(job)
            session, warmed_up = self._sessions[job.id]
            referees = (_referee(job.settings, *question) for question in questions)
            asked = [self._loop.create_task(session.ask(r, is_timed=is_timed)) for r in referees]
            replies = self._loop.run_until_complete(asyncio.gather(*asked)) if asked else []
        return warmed_up, list(map(reply_fields, replies))

    def missing_folders(self, job: RemoteJob) -> list[Path]:
        return [folder for folder in job.folders if not self._find(folder, job)]

    def write(self, folder: Path, name: str, offset: int, data: bytes, time: int) -> None:
        """Adds a piece of a file to this node's copy of a folder."""
        self._copies.mkdir(0o700, exist_ok=True)
        (path := self._copies / tag_of(ascii(folder)) / name).parent.mkdir(exist_ok=True)
        with path.open("ab" if offset else "wb") as file:
            file.write(data)
        os.utime(path, (time, time))  # So that a whole copy has the listing of its original.

    def remove_copies(self) -> None:
        shutil.rmtree(self._copies, ignore_errors=True)

    def _find(self, folder: Path, job: RemoteJob) -> Path | None:
        """Returns the folder itself if the file system is shared, and else any whole copy."""
        places = folder, self._copies / tag_of(ascii(folder))
        return next((each for each in places if _listing_of(each) == job.folders[folder]), None)

    def _warm_up(self, job: RemoteJob) -> tuple[PlayerSession, WarmedUp]:
        checkpoint = job.player.checkpoint.moved(lambda folder: self._find(folder, job) or folder)
        player = replace(job.player, checkpoint=checkpoint, model_cache=self._model_cache)
        overrides = Overrides(notifier := Notifier(False))
        context = JobContext(notifier, job.parallel or 1, Budget(), overrides, bool(job.parallel))
        run = self._loop.run_until_complete
        session = run(player.session(context).__aenter__())  # It lasts as long as the actor.
        warm = run(session.warm_up(job.settings, is_timed=job.is_timed))
        lines = list(map(reply_fields, warm.replies))
        found = WarmedUp(session.info, session.at_once, lines, notifier.warnings, overrides.used)
        return session, found


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Connects to a cluster, unless the caller has. Raises EndpointError if it cannot."""
    with ExitStack() as closing:
        if not ray.is_initialized():
            closing.callback(ray.shutdown)
            # Workers import from this folder first. In a clone, that has the slow, pure engine.
            with tempfile.TemporaryDirectory() as nowhere, chdir(nowhere):
                _connect(address, _RETRIES)
        yield


def _connect(address: str, retries: int) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        # The process that serves a ray:// client often dies as it starts, from a race in gRPC.
        if not (retries and isinstance(error, ConnectionAbortedError)):
            cause = _cause(error if isinstance(error, RayError) else error.__cause__ or error)
            raise EndpointError(f"cannot use a Ray cluster at {address}: {cause}") from None
        ray.shutdown()
        _connect(address, retries - 1)


def _cause(error: BaseException) -> str:
    """Says in one line why Ray failed. Its own message often has a traceback, or no remedy."""
    text = str(error).strip()
    if isinstance(error, AuthenticationError):
        return "its token is missing or wrong here. Copy ~/.ray/auth_token from its head node"
    if "No node info found" in text:
        return "this machine is not one of its nodes. From outside, use ray://HEAD:10001"
    start = text.rfind("Version mismatch") if "Version mismatch" in text else text.rfind("\n") + 1
    return shorten(printable(" ".join(text[start:].split())), 300)


async def _result_of(reference: Any) -> Any:
    """Waits for a remote call. Raises RayActorError if its actor died, or else PacbenchError."""
    try:
        return await asyncio.shield(asyncio.wrap_future(reference.future()))
    except asyncio.CancelledError:
        ray.cancel(reference)
        raise
    except RayActorError:
        raise
    except (RayError, ConnectionError) as error:
        if isinstance(own := getattr(error, "cause", None), PacbenchError):
            raise own from None
        raise EndpointError(f"the cluster failed: {_cause(error)}") from None


def _resources_for(device: str | None, nodes: list[dict[str, float]]) -> tuple[int, dict[str, int]]:
    """Returns how many copies of a model these nodes can hold, and what each copy reserves."""
    most_gpus = int(max((node.get("GPU", 0) for node in nodes), default=0))
    if device == "cpu" or not most_gpus:
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
        return sum(each // min(cores) for each in cores), {"num_cpus": min(cores)}
    gpus = 1 if device in (None, "cuda", "cuda:0") else most_gpus
    fitting = [(n.get("CPU", 0), n["GPU"] // gpus) for n in nodes if n.get("GPU", 0) >= gpus]
    share = int(min(cpus // copies for cpus, copies in fitting))
    return int(sum(copies for _, copies in fitting)), {"num_cpus": share, "num_gpus": gpus}


class Hosting:
    """Hosts bots, or the copies of one model, each of which takes a batch whenever it is free.

    Ray places the copies, restarts any that dies, and retries its batch. Only if Ray has nowhere
    to restart it does that batch go to another copy.
    """

    def __init__(self, device: str | None) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.size, self._resources = _resources_for(device, nodes)
        self._free: asyncio.Queue[Any] = asyncio.Queue()
        self._starting: dict[Any, asyncio.Task[None]] = {}  # By actor.
        self._copying = asyncio.Lock()  # So that two actors on a node do not both get a copy.
        self._with_copies: set[Any] = set()

    def adopt(self, player: Player) -> Player:
        """Returns a player that answers as this one would, but on the cluster."""
        return _RemotePlayer(player, self)

    def _start(self) -> None:
        threads = {"OMP_NUM_THREADS": str(max(1, self._resources["num_cpus"]))}
        options = {"max_restarts": -1, "runtime_env": {"env_vars": threads}, **self._resources}
        actor_class, tag = ray.remote(ModelActor).options(**options), secrets.token_hex(8)
        for _ in range(self.size):
            self._free_once_up(actor_class.remote(tag))

    def _free_once_up(self, actor: Any) -> None:
        async def wait() -> None:
            with suppress(RayActorError, PacbenchError):  # Its next use will say why.
                await _result_of(actor.is_up.options(max_task_retries=-1).remote())
            self._free.put_nowait(actor)

        self._starting[actor] = asyncio.create_task(wait())

    async def answer(
        self, job: RemoteJob, questions: list[Question], is_timed: bool
    ) -> tuple[WarmedUp, list[Line]]:
        if not self._starting:
            self._start()
        for _ in range(self.size + 1):
            actor = await self._free.get()
            give_back: Callable[[Any], None] = self._free.put_nowait
            try:
                # Retries are set on the call. Set on the actor, they wait for ever for a lost node.
                call = actor.answer.options(max_task_retries=_RETRIES)
                ask = partial(call.remote, job, questions, is_timed)
                if not (found := await _result_of(ask())):
                    await self._copy_checkpoint(job, actor)
                    found = await _result_of(ask())
                if not found:
                    raise EndpointError("the checkpoint changed while it was copied to a node")
                return found[0], found[1]
            except RayActorError as error:
                cause, give_back = _cause(error), self._free_once_up
            finally:
                give_back(actor)
        raise EndpointError(f"the nodes keep dying: {cause}")

    async def _copy_checkpoint(self, job: RemoteJob, actor: Any) -> None:
        async with self._copying:
            self._with_copies.add(actor)
            for folder in await _result_of(actor.missing_folders.remote(job)):
                for name, (size, time) in job.folders[folder].items():
                    with (folder / name).open("rb") as file:
                        for offset in range(0, max(1, size), _PIECE_BYTES):
                            piece = file.read(_PIECE_BYTES)
                            await _result_of(actor.write.remote(folder, name, offset, piece, time))

    def close(self) -> None:
        if removals := [actor.remove_copies.remote() for actor in self._with_copies]:
            ray.wait(removals, num_returns=len(removals), timeout=10)
        for actor, waiting in self._starting.items():
            waiting.cancel()
            ray.kill(actor)


class _RemotePlayer(Player):
    may_change_in_a_job = False

    def __init__(self, player: Player, hosting: Hosting) -> None:
        self.info, self._player, self._hosting = player.info, player, hosting

    def session(self, context: JobContext) -> PlayerSession:
        if isinstance(self._player, HfPlayer):
            return _ModelSession(self._player, self._hosting, context)
        return _BotSession(self.info, context._replace(at_once=MOST_AT_ONCE))


class _BotSession(PlayerSession):
    """A task plays each game at its first question, and its replies are then given in turn."""

    needs_journals = False
    shares_its_time = True

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        self._settings = settings
        self._play = ray.remote(play_bot).options(max_retries=_RETRIES)
        self._games: dict[int, deque[Line]] = {}
        return WarmUp([])

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        if (seed := referee.game.seed) not in self._games:
            game = self._play.remote(__version__, self._settings, seed)
            self._games[seed] = deque(await _result_of(game))
        return _reply(self._games[seed].popleft())


class _ModelSession(PlayerSession):
    shares_its_time = True

    def __init__(self, player: HfPlayer, hosting: Hosting, context: JobContext) -> None:
        super().__init__(player.info, context)
        self._player, self._hosting = player, hosting
        self._batcher = Batcher(self._replies, hosting.size)

    async def __aexit__(self, *_: object) -> None:
        self._batcher.close()

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        # The checkpoint is pinned here, so that every node loads the same revision.
        earlier = None if settings.player == self.info else settings.player
        checkpoint = self._player.pinned(earlier).moved(Path.resolve)
        player = replace(self._player, checkpoint=checkpoint, info=self.info)
        folders = {folder: _listing_of(folder) for folder in checkpoint.folders}
        parallel = self.context.at_once if self.context.is_parallel_chosen else None
        job_id = secrets.token_hex()
        self._job = RemoteJob(job_id, __version__, player, folders, settings, parallel, is_timed)
        found, _ = await self._hosting.answer(self._job, [], False)
        for warning in found.warnings:
            self.notifier.warn(warning)
        self.overrides.note(found.overrides)
        # Each actor times its own answers, but two of them might share a machine.
        copies = 1 if settings.clock == REALTIME else self._hosting.size
        self.info, self.at_once = found.info, min(MOST_AT_ONCE, found.at_once * copies)
        return WarmUp(list(map(_reply, found.replies)))

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        self._is_timed = is_timed  # It is the same for all the questions of a job.
        return await self._batcher.ask(referee)

    async def _replies(self, referees: list[Referee]) -> list[Reply]:
        questions = list(map(_question, referees))
        found, lines = await self._hosting.answer(self._job, questions, self._is_timed)
        if found.info != self.info:
            raise ChangedModelError("the nodes have loaded different files, or another dtype")
        return list(map(_reply, lines))


def _question(referee: Referee) -> Question:
    """Returns the least from which a node can play the game up to its open question."""
    played = ((each.reply, each.move) for each in referee.decisions)
    lines = [
        {"outcome": reply.outcome, "latency_ms": reply.latency_ms}
        | ({"choice": move} if reply.odds or reply.choice else {})
        for reply, move in played
    ]
    if note := latest_note(referee):
        next(line for line in reversed(lines) if "choice" in line)["notes"] = note
    return referee.game.seed, lines, referee.is_quiz


def _referee(settings: Settings, seed: int, lines: list[Line], is_quiz: bool) -> Referee:
    referee = settings.referee(seed)
    for line in lines:
        referee.play(read_reply(line, referee.deadline_ms))
    referee.is_quiz = is_quiz
    return referee


def _reply(line: Line) -> Reply:
    return read_reply(line, line["latency_ms"] if line["outcome"] == TIMEOUT else MAX_DEADLINE_MS)
