"""The answers of an audit that was stopped, so that the same audit buys none of them again.

An audit's questions follow from its arguments and from the answers so far, so it is resumed by
giving it those answers again, in order. They are kept among the user's own files, and not beside
the run, where a submitter could plant them.
"""

import hashlib
import random
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson
from platformdirs import user_state_path

from pacbench._util.files import write_file
from pacbench.errors import PacbenchError, ReplayError, reason
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import MAX_DEADLINE_MS, TIMEOUT, Referee, Reply
from pacbench.game.replay.fields import read_player, read_price, read_reply
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import price_fields, reply_fields
from pacbench.jobs.asking.streak import is_stored_as_late, may_be_an_outage
from pacbench.players.player import JobContext, PlayerSession

_MARK = "pacbench_audit"
_FORMAT = 1


class Memory:
    """`identity` is everything that decides the audit's questions."""

    def __init__(self, identity: object) -> None:
        tag = hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
        self.path = user_state_path("pacbench") / f"audit-{tag}.jsonl"
        self.header: dict[str, Any] = {}
        self.player: PlayerInfo | None = None
        self.answers: list[tuple[int, Reply]] = []  # Each with its question's checksum.
        with suppress(OSError, ReplayError):  # As far as it can be read.
            self._read(Lines(self.path.read_bytes()))
        while self.answers and may_be_an_outage(self.answers[-1][1]):
            self.answers.pop()
        stored = self.header.get("fresh_seed")
        self.fresh_seed = (
            stored if isinstance(stored, int) else random.SystemRandom().getrandbits(52)
        )

    def _read(self, lines: Lines) -> None:
        header = lines.next() or {}
        if header.get(_MARK) == _FORMAT:
            self.player, self.header = read_player(header), header
            while line := lines.next():
                deadline_ms = line.get("latency_ms") if line.get("outcome") == TIMEOUT else None
                limit_ms = deadline_ms if isinstance(deadline_ms, int) else MAX_DEADLINE_MS
                reply = read_reply(line, limit_ms)
                reply.is_late = is_stored_as_late(reply)
                self.answers.append((line.get("state", 0), reply))

    @property
    def price(self) -> tuple[float, float] | None:
        return read_price(self.header)

    def begin(self, session: PlayerSession, notes: dict[str, Any]) -> None:
        """Writes it anew, without a torn last line."""
        header = {_MARK: _FORMAT, "player": session.info.header(), "fresh_seed": self.fresh_seed}
        first = orjson.dumps(header | notes | price_fields(session.meter.price)) + b"\n"
        write_file(self.path, b"".join([first, *(_line(*answer) for answer in self.answers)]))

    def note(self, state: int, reply: Reply) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(_line(state, reply))
        except OSError as error:
            raise PacbenchError(f"cannot write {self.path}: {reason(error)}") from None
        self.answers.append((state, reply))

    def set_aside(self) -> Path:
        """For answers that are another model's."""
        aside = self.path.with_suffix(f".{self.fresh_seed}.jsonl")
        with suppress(OSError):
            self.path.rename(aside)
        self.answers, self.fresh_seed = [], random.SystemRandom().getrandbits(52)
        return aside

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()


def _line(state: int, reply: Reply) -> bytes:
    return orjson.dumps({"state": state, **reply_fields(reply, longest_words=100)}) + b"\n"


class RememberingSession(PlayerSession):
    """Gives the remembered answers first, and then asks the live session, one at a time."""

    def __init__(self, live: PlayerSession, memory: Memory) -> None:
        super().__init__(live.info, JobContext(live.notifier), live.meter)
        self._live = live
        self._memory = memory
        self._remembered = deque(memory.answers)

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        state = crc32(pack_state(referee.game))
        if self._remembered:
            remembered_state, reply = self._remembered.popleft()
            if remembered_state != state:
                raise PacbenchError(f"{self._memory.path} is of another audit: delete it")
            return reply
        reply = await self._live.ask(referee, is_timed=is_timed)
        self._memory.note(state, reply)
        return reply

    async def is_well(self) -> bool | None:
        return bool(self._remembered) or await self._live.is_well()
