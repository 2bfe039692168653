"""What runs on a Ray cluster's nodes. It keeps nothing, so a node that dies loses nothing."""

import asyncio
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray

from pacbench import __version__
from pacbench._util.options import named_as_in_a_suite
from pacbench._util.progress import Notifier
from pacbench.errors import EndpointError, PacbenchError
from pacbench.game.referee import Referee
from pacbench.game.replay.fields import read_reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Replay, Settings, reply_fields
from pacbench.players.bots import bot
from pacbench.players.overrides import Overrides
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.spending import Budget

Line = dict[str, Any]
Question = tuple[int, list[Line]]  # A seed, and the replies so far.


class Brief(NamedTuple):
    """All that a node needs to answer for one job."""

    job: str
    release: str
    player: Player
    folders: dict[Path, dict[str, Any]]  # The files of each, as references to Ray's objects.
    settings: Settings
    parallel: int | None
    is_timed: bool


class Ready(NamedTuple):
    info: PlayerInfo
    at_once: int
    replies: list[Line]
    warnings: list[str]
    overrides: list[str]


def packed(referee: Referee) -> Question:
    played = ((each.reply, each.move) for each in referee.decisions)
    return referee.game.seed, [
        {"outcome": reply.outcome, "latency_ms": reply.latency_ms}
        | ({"choice": move} if reply.odds or reply.choice else {})
        for reply, move in played
    ]


def _require_release(release: str) -> None:
    if release != __version__:
        raise EndpointError(f"a node has pacbench {__version__}, and this machine has {release}")


def play_a_bot(release: str, settings: Settings, seed: int) -> bytes | PacbenchError:
    try:
        _require_release(release)
    except PacbenchError as error:
        return error
    referee, answer = settings.referee(seed), bot(settings.player.model or "")
    while not referee.game.is_over():
        referee.play(answer(referee))
    return Replay(settings, referee).to_bytes()


class ModelHost:
    """One copy of a model, for all of its cells. With no async method, Ray calls it in turn."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._disk = tempfile.TemporaryDirectory(prefix="pacbench-")
        self._sessions = _Sessions(Path(self._disk.name))

    def is_up(self) -> bool:
        return True

    def clear(self) -> None:
        self._disk.cleanup()

    def answer(
        self, brief: Brief, questions: Sequence[Question], is_timed: bool
    ) -> tuple[Ready, list[Line]] | PacbenchError:
        """An error is returned, as Ray would wrap one that is raised in its own."""
        try:
            with named_as_in_a_suite():
                answering = self._sessions.answer(brief, questions, is_timed)
                return self._loop.run_until_complete(answering)
        except PacbenchError as error:
            return error


class _Sessions:
    def __init__(self, disk: Path) -> None:
        self._disk = disk
        self._model_cache: dict[object, Any] = {}
        self._sessions: dict[str, tuple[PlayerSession, Ready]] = {}
        self._copies: dict[Path, Path] = {}

    async def answer(
        self, brief: Brief, questions: Sequence[Question], is_timed: bool
    ) -> tuple[Ready, list[Line]]:
        if brief.job not in self._sessions:
            self._sessions[brief.job] = await self._start(brief)
        session, ready = self._sessions[brief.job]
        referees = [brief.settings.referee(seed) for seed, _ in questions]
        for referee, (_, lines) in zip(referees, questions, strict=True):
            for line in lines:
                referee.play(read_reply(line, referee.deadline_ms))
        replies = await asyncio.gather(*(session.ask(each, is_timed=is_timed) for each in referees))
        return ready, list(map(reply_fields, replies))

    async def _start(self, brief: Brief) -> tuple[PlayerSession, Ready]:
        _require_release(brief.release)
        for folder in brief.folders.keys() - self._copies.keys():
            copy = self._disk / str(len(self._copies))
            copy.mkdir()
            for name, reference in brief.folders[folder].items():
                (copy / name).write_bytes(ray.get(reference))
            self._copies[folder] = copy
        player, notifier = (
            brief.player.moved(self._copies).with_cache(self._model_cache),
            Notifier(False),
        )
        overrides, is_chosen = Overrides(notifier), brief.parallel is not None
        context = JobContext(notifier, brief.parallel or 1, Budget(), overrides, is_chosen)
        session = await player.session(context).__aenter__()
        warm = await session.warm_up(brief.settings, is_timed=brief.is_timed)
        replies = list(map(reply_fields, warm.replies))
        return session, Ready(
            session.info, session.at_once, replies, notifier.warnings, overrides.used
        )
