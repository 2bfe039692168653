"""The answers of games under way, kept as they come, so that none is bought twice."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pacbench._util.files import PARTIAL_SUFFIX
from pacbench.errors import PacbenchError, ReplayError, reason
from pacbench.game.referee import Decision, Referee, Reply
from pacbench.game.replay.fields import read_header, read_price
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.records import Settings, decision_fields, header_fields, price_fields
from pacbench.game.replay.verification import verify_decision
from pacbench.jobs.asking.streak import is_failure, may_be_an_outage
from pacbench.jobs.recording.output import Output

JOURNAL_SUFFIX = ".pacbench-journal"


class UnfinishedGame(NamedTuple):
    settings: Settings
    referee: Referee
    warm_up: Any  # What the model then answered to the warm-up, to know it again by.
    price: tuple[float, float] | None


class Journal:
    """A hidden file beside each game's own: its header, and a line for each decision so far.

    The name holds a hash of the settings, so a job with other settings spoils nothing.
    """

    def __init__(self, output: Output, settings: Settings) -> None:
        self._output = output
        unsettled = settings._replace(player=settings.player.settled_like(None))
        self._key = orjson.dumps(unsettled.fields(), option=orjson.OPT_SORT_KEYS)
        self.answers: dict[int, int] = {}  # How many of each game's are kept.
        self._unwritten: dict[int, Referee] = {}
        self._handles: dict[int, int] = {}
        # Where each game's last failures start, in bytes and in answers.
        self._failures_from: dict[int, tuple[int, int]] = {}

    def _path(self, seed: int) -> Path:
        tag = hashlib.sha256(b"%d %s" % (seed, self._key)).hexdigest()[:8]
        game = self._output.path_of(seed)
        return game.with_name(f".{game.name[:100]}.{tag}{JOURNAL_SUFFIX}")

    def _all_paths(self) -> set[Path]:
        output = self._output
        start = f".{output.path.name[:100]}." if output.is_one_file else "."
        found = output.folder.glob(f".*{JOURNAL_SUFFIX}")
        return {path for path in found if path.name.startswith(start)}

    def unfinished(self) -> dict[int, UnfinishedGame]:
        there = self._all_paths()
        seeds = [seed for seed in self._output.seeds if there and self._path(seed) in there]
        games = {
            seed: read_journal(self._path(seed))
            for seed in seeds
            if seed not in self._output.existing
        }
        return {seed: game for seed, game in games.items() if game and game.referee.decisions}

    def strays(self) -> dict[Path, UnfinishedGame]:
        """Those with answers that this job could not resume, whatever its seeds."""
        games = {path: read_journal(path) for path in sorted(self._all_paths())}
        return {
            path: game
            for path, game in games.items()
            if game and game.referee.decisions and path != self._path(game.referee.game.seed)
        }

    def set_aside(self, seeds: Iterable[int]) -> Path:
        """Moves their journals to a new hidden folder, where a later job can resume them."""
        folders = (self._output.folder / f".set-aside-{number}" for number in count(1))
        folder = next(each for each in folders if not each.exists())
        try:
            folder.mkdir()
            for seed in seeds:
                self.answers.pop(seed, None)
                self._path(seed).rename(folder / self._path(seed).name)
        except OSError as error:
            raise PacbenchError(f"cannot write {folder}: {reason(error)}") from None
        return folder / self._output.path.name if self._output.is_one_file else folder

    def begin(
        self,
        settings: Settings,
        warm_up: Any,
        price: tuple[float, float] | None,
        delay_seconds: float,
    ) -> None:
        self._settings, self._delay_seconds = settings, delay_seconds
        self._notes = {"warm_up": warm_up} | price_fields(price)
        self._due = time.monotonic() + delay_seconds

    def note(self, referee: Referee) -> None:
        """Keeps the newest decision. Once written, it outlives any kill of this process."""
        self._unwritten[referee.game.seed] = referee
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._delay_seconds
            self._write()

    def _write(self) -> None:
        while self._unwritten:
            seed, referee = self._unwritten.popitem()
            written = self.answers.setdefault(seed, 0)
            try:
                if seed not in self._handles:
                    self._start(seed, referee.decisions[:written])
                for decision in referee.decisions[written:]:
                    self._append(seed, decision)
                    self.answers[seed] += 1
            except OSError as error:
                raise PacbenchError(f"cannot write {self._path(seed)}: {reason(error)}") from None

    def _start(self, seed: int, earlier: list[Decision]) -> None:
        """Writes it anew beside the old, which may end in a torn line."""
        path = self._path(seed)
        header = header_fields(self._settings, seed) | self._notes
        lines = [header, *map(decision_fields, earlier)]
        text = b"".join(orjson.dumps(line) + b"\n" for line in lines)
        partial = path.with_suffix(PARTIAL_SUFFIX)
        partial.write_bytes(text)
        partial.replace(path)
        self._handles[seed] = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))

    def _append(self, seed: int, decision: Decision) -> None:
        handle = self._handles[seed]
        line = orjson.dumps(decision_fields(decision), option=orjson.OPT_APPEND_NEWLINE)
        if not is_failure(decision.reply):
            self._failures_from.pop(seed, None)
        elif seed not in self._failures_from:
            self._failures_from[seed] = os.lseek(handle, 0, os.SEEK_END), self.answers[seed]
        while line:
            line = line[os.write(handle, line) :]

    def forget_last_failures(self) -> None:
        """For when the player has broken, which is then their likely cause."""
        self._write()
        for seed in self._handles.keys() & self._failures_from.keys():
            size, self.answers[seed] = self._failures_from[seed]
            with suppress(OSError):
                os.ftruncate(self._handles[seed], size)

    def discard(self, seed: int) -> None:
        self.answers.pop(seed, None)
        self._unwritten.pop(seed, None)
        if seed in self._handles:
            os.close(self._handles.pop(seed))
        with suppress(OSError):
            self._path(seed).unlink()

    def sweep(self) -> None:
        """For when every game is saved. Answers that were given under other settings stay."""
        for seed in self._output.seeds if self._all_paths() else ():
            self.discard(seed)

    def close(self) -> None:
        try:
            self._write()
        finally:
            while self._handles:
                os.close(self._handles.popitem()[1])


def read_journal(path: Path) -> UnfinishedGame | None:
    """As far as it verifies. None if not even its header does."""
    try:
        lines = Lines(path.read_bytes())
        header = lines.next() or {}
        seed, settings = read_header(header)
    except (OSError, ReplayError):
        return None
    referee = settings.referee(seed)
    replies: list[Reply] = []
    with suppress(ReplayError):
        while not referee.game.is_over():
            verify_decision(referee, lines.next())
            replies.append(referee.decisions[-1].reply)
    while replies and may_be_an_outage(replies[-1]):
        replies.pop()
    referee = settings.referee(seed)
    for reply in replies:
        referee.play(reply)
    return UnfinishedGame(settings, referee, header.get("warm_up"), read_price(header))
