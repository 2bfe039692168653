"""An audit's answer log, with which a stopped audit is resumed.

An audit's questions follow from its seed and from the answers so far, so it is resumed by giving
it those answers again, in order. They are kept among the user's own files, and not beside the run,
where a submitter could plant them.
"""

import hashlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import orjson
from platformdirs import user_state_path

from pacbench.errors import PacbenchError, ReplayError
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import MAX_DEADLINE_MS, Referee, Reply
from pacbench.game.replay.fields import read_player, read_price, read_reply
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import (
    Settings,
    decision_fields,
    header_fields,
    notes_fields,
    reply_fields,
)
from pacbench.jobs.asking.answer_log import AnswerLog, Line, read_log, without_last_outage
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.recorded import Recorded
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.recording.journal import journal_path
from pacbench.jobs.recording.output import Output
from pacbench.players.player import Player, PlayerSession

_MARK = "pacbench_audit"
_FORMAT = 1


def log_path(plan: Plan, player: Player) -> Path:
    """A verdict is on one address, so each address has a log of its own."""
    identity = orjson.dumps([plan.identity, player.info.header()], option=orjson.OPT_SORT_KEYS)
    shared = (
        user_state_path("pacbench") / f"audit-{hashlib.sha256(identity).hexdigest()[:16]}.jsonl"
    )
    with suppress(ReplayError):  # Release 0.1.0 kept one for all addresses.
        if (read_log(shared).next() or {}).get("address") == player.address_tag:
            return shared
    return shared.with_suffix(f".{player.address_tag or 'local'}.jsonl")


class StoredAudit:
    """What a log holds, as far as it can be read. With no log, it is a new audit."""

    def __init__(self, path: Path, plan: Plan, player: Player) -> None:
        self.path = path
        self.games_folder = path.with_suffix("")
        self.seed = self.fresh_seed = plan.drawn_seed()
        self.player: PlayerInfo | None = None
        self.price: tuple[float, float] | None = None
        self.replies: list[Reply] = []
        self._has_own_seed = plan.seed is None
        self._address = player.address_tag
        self._states: list[int] = []  # The checksum of each reply's question.
        # Release 0.2.0 kept no log for an agent, and had its seed in the name of an empty file.
        for named in self.games_folder.glob("drawn-with-*"):
            self.seed = self.fresh_seed = int(named.name.rpartition("-")[2])
        with suppress(ReplayError):
            self._read(read_log(path))
        self.replies = without_last_outage(self.replies)

    def _read(self, lines: Lines) -> None:
        header = lines.next() or {}
        if header.get(_MARK) != _FORMAT:
            return
        self.player, self.price = read_player(header), read_price(header)
        seeds = header.get("seed", 0), header.get("fresh_seed")
        if self._has_own_seed and type(seeds[0]) is int and type(seeds[1]) is int:
            self.seed, self.fresh_seed = seeds[0], seeds[1]
        while line := lines.next():
            deadline_ms = line.get("latency_ms") if line.get("outcome") == "timeout" else None
            reply = read_reply(line, deadline_ms if type(deadline_ms) is int else MAX_DEADLINE_MS)
            self._states.append(line.get("state", 0))
            self.replies.append(reply)

    def answers(self) -> list[tuple[int, Reply]]:
        return list(zip(self._states, self.replies, strict=False))

    def move_last_to_journals(self, number: int, output: Output, settings: Settings) -> None:
        """Release 0.2.0 and earlier also logged the answers of the fresh games, after the rest."""
        answers = deque(self.answers()[-number:])
        output.write_manifest()
        for seed in output.seeds:
            referee = settings.referee(seed)
            while answers and not referee.game.is_over():
                referee.play(_reply_to(referee, *answers.popleft(), self.path))
            header = header_fields(settings, seed) | notes_fields(self.price, [])
            lines = map(decision_fields, referee.decisions)
            AnswerLog(journal_path(output, settings, seed), header, lines)
        del self.replies[-number:]

    def open_log(self, job: Job) -> AnswerLog:
        header = {_MARK: _FORMAT, "player": job.session.info.header(), "address": self._address}
        seeds = {"seed": self.seed, "fresh_seed": self.fresh_seed} if self._has_own_seed else {}
        log = job.log(self.path, header | seeds, (_line(*answer) for answer in self.answers()))
        log.write_whole()  # A resume needs its seeds, even if it never holds an answer.
        return log


def _reply_to(question: Referee, state: int, reply: Reply, path: Path) -> Reply:
    if state != crc32(pack_state(question.game)):
        raise PacbenchError(f"{path} is of another audit: delete it")
    return reply


def _line(state: int, reply: Reply) -> Line:
    return {"state": state, **reply_fields(reply, longest_words=100)}


class EndOfLogError(Exception):
    """The audit has come as far as it did before."""


class ResumedSession(PlayerSession):
    """Gives the stored answers first. With a log to add to, it then asks the live session."""

    def __init__(self, live: PlayerSession, stored: StoredAudit, log: AnswerLog | None) -> None:
        super().__init__(live.info, live.context, live.meter)
        self.asked: list[Recorded] = []
        self._live, self._path, self._log = live, stored.path, log
        self._stored = deque(stored.answers())

    @property
    def unused_answers(self) -> int:
        return len(self._stored)

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        if self._stored:
            reply = _reply_to(referee, *self._stored.popleft(), self._path)
        elif self._log is None:
            raise EndOfLogError
        else:
            reply = await self._live.checked_answer(referee, is_timed=is_timed)
            self._log.add(_line(crc32(pack_state(referee.game)), reply), reply)
        self.asked.append(Recorded.of(referee, reply))
        return reply

    async def is_well(self) -> bool | None:
        return bool(self._stored) or self._log is None or await self._live.is_well()
