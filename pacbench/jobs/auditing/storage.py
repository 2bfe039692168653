"""Where an audit keeps its answers and its fresh games, so that a stopped one can be resumed.

An audit's questions follow from its seed and from the answers so far, so it is resumed by giving
it those answers again, in order. They are kept among the user's own files, and not beside the run,
where a submitter could plant them.
"""

import hashlib
import random
import shutil
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import orjson
from platformdirs import user_state_path

from pacbench._util.files import write_file
from pacbench._util.options import option
from pacbench.errors import ManifestError, PacbenchError, ReplayError, UsageError
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import MAX_DEADLINE_MS, Referee, Reply
from pacbench.game.replay import fresh
from pacbench.game.replay.fields import read_player, read_price, read_reply
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.manifest import small_file, today
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import (
    Settings,
    decision_fields,
    header_fields,
    notes_fields,
    reply_fields,
)
from pacbench.jobs.asking.answer_log import AnswerLog, Line, may_be_an_outage, read_log
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import OneQuestion
from pacbench.jobs.asking.recorded import Recorded
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.recording.output import Credits, Output, journal_path
from pacbench.players.player import Player

_FORMAT_KEY, _FORMAT = "pacbench_audit", 1


def log_path(plan: Plan, player: Player) -> Path:
    """Names a log by the run, the arguments and the player's address, which a verdict is about."""
    arguments = map(str, (plan.sample, plan.fresh, plan.seed, plan.min_agreement))
    audit = [[game.ending.digest for game in plan.games], plan.settings.fields(), *arguments]
    identity = orjson.dumps([audit, player.info.header()], option=orjson.OPT_SORT_KEYS)
    name = f"audit-{hashlib.sha256(identity).hexdigest()[:16]}.jsonl"
    shared = user_state_path("pacbench") / name
    with suppress(ReplayError):  # Release 0.1.0 kept one for all addresses.
        if (read_log(shared).next() or {}).get("address") == player.address_tag:
            return shared
    return shared.with_suffix(f".{player.address_tag or 'local'}.jsonl")


class EndOfLogError(Exception):
    """The audit has come as far as it did before."""


class AuditLog:
    """Holds an audit's seeds and answers, as far as they can be read. With no file, it is new."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self.games_folder = path, path.with_suffix("")
        # A submitter who could foresee the sample would need to be honest only there.
        drawn = random.SystemRandom().getrandbits(48)
        self.seed = self.fresh_seed = drawn if plan.seed is None else plan.seed
        self.player: PlayerInfo | None = None
        self.price: tuple[float, ...] | None = None
        self.answers: list[tuple[int, Reply]] = []  # Each with the checksum of its question.
        self.asked: list[Recorded] = []
        self._has_own_seed = plan.seed is None
        self._file: AnswerLog | None = None
        # Release 0.2.0 kept no log for an agent, and had its seed in the name of an empty file.
        for named in self.games_folder.glob("drawn-with-*"):
            self.seed = self.fresh_seed = int(named.name.rpartition("-")[2])
        with suppress(ReplayError):
            self._read(read_log(path))
        while self.answers and may_be_an_outage(self.answers[-1][1]):
            self.answers.pop()
        self.unused = deque(self.answers)

    def _read(self, lines: Lines) -> None:
        header = lines.next() or {}
        if header.get(_FORMAT_KEY) != _FORMAT:
            return
        self.player, self.price = read_player(header), read_price(header)
        seeds = header.get("seed", 0), header.get("fresh_seed")
        if self._has_own_seed and type(seeds[0]) is int and type(seeds[1]) is int:
            self.seed, self.fresh_seed = seeds[0], seeds[1]
        while line := lines.next():
            deadline_ms = line.get("latency_ms") if line.get("outcome") == "timeout" else None
            reply = read_reply(line, deadline_ms if type(deadline_ms) is int else MAX_DEADLINE_MS)
            self.answers.append((line.get("state", 0), reply))

    def open(self, job: Job, address: str | None) -> None:
        """Goes back to the first stored answer, and lets `ask` go on past the last."""
        header = {_FORMAT_KEY: _FORMAT, "player": job.session.info.header(), "address": address}
        seeds = {"seed": self.seed, "fresh_seed": self.fresh_seed} if self._has_own_seed else {}
        self._file = job.log(self.path, header | seeds, (_line(*each) for each in self.answers))
        self._file.write_whole()  # A resume needs its seeds, even if it never holds an answer.
        self._asker, self.asked, self.unused = job.asker(), [], deque(self.answers)

    async def ask(self, referee: Referee) -> Reply:
        """Returns the next stored reply. After the last, it asks the player and logs the reply."""
        if self.unused:
            reply = self._next_reply(referee)
        elif file := self._file:
            state = crc32(pack_state(referee.game))
            question = OneQuestion(referee, on_reply=lambda new: file.add(_line(state, new), new))
            reply = await self._asker.ask(question)
        else:
            raise EndOfLogError
        self.asked.append(Recorded.of(referee, reply))
        return reply

    def _next_reply(self, question: Referee) -> Reply:
        state, reply = self.unused.popleft()
        if state != crc32(pack_state(question.game)):
            raise PacbenchError(f"{self.path} is of another audit: delete it")
        return reply

    def move_unused_to_journals(self, output: Output, settings: Settings) -> None:
        """Moves out the fresh games' answers, which releases up to 0.2.0 logged after the rest."""
        del self.answers[-len(self.unused) :]
        output.write_manifest()
        for seed in output.seeds:
            referee = settings.referee(seed)
            while self.unused and not referee.game.is_over():
                referee.play(self._next_reply(referee))
            header = header_fields(settings, seed) | notes_fields(self.price, [])
            lines = map(decision_fields, referee.decisions)
            AnswerLog(journal_path(output, settings, seed), header, lines)

    @property
    def kept(self) -> int:
        return self._file.kept if self._file else len(self.answers)

    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.games_folder) if path.exists()]

    def discard(self) -> None:
        """Deletes the log and the unkept games."""
        assert self._file is not None
        shutil.rmtree(self.games_folder, ignore_errors=True)
        self._file.discard()


def _line(state: int, reply: Reply) -> Line:
    return {"state": state, **reply_fields(reply, longest_words=100)}


class UnkeptGames(Output):
    """Fresh games that lie beside the audit's log, under its lock, until there is a verdict."""

    def __init__(self, folder: Path, plan: Plan, seed: int) -> None:
        recorded = {game.seed for game in plan.games}
        drawn = random.Random(seed).sample(fresh.FRESH_SEEDS, plan.fresh + len(recorded))
        super().__init__(folder, [s for s in drawn if s not in recorded][: plan.fresh], Credits())
        self.look()

    def write_manifest(self) -> None:
        self.folder.mkdir(exist_ok=True)


class KeptGames(Output):
    """Fresh games in the entry's own folder. A resume may add to their seeds, but can drop none."""

    def __init__(self, run: Path, plan: Plan, by: str | None) -> None:
        login, keep = Credits(by=by).by, option("keep", True)
        if not (plan.fresh and login):
            needed = f"{option('fresh')} and {option('by')}"
            raise UsageError(f"{keep} needs {needed}, which is your GitHub login")
        if not run.is_dir():
            raise UsageError(f"{keep} needs an entry's folder, and {run} is a file")
        if plan.fresh > fresh.MOST_FRESH_GAMES:
            raise UsageError(f"{keep} keeps {fresh.MOST_FRESH_GAMES} games at most")
        super().__init__(run / fresh.FRESH_FOLDER, [], Credits())
        self._plan, self._login = plan, login

    def look(self) -> None:
        """Reads the output and draws its seeds, under the lock, so that two audits share them."""
        folder, plan, login = self.folder, self._plan, self._login
        entry = fresh.fingerprint(game.digest for game in plan.games)
        old = _note_in(folder) or fresh.FreshNote(login, today(), entry, [])
        if old.entry != entry:
            raise PacbenchError(f"{folder} is of games that the entry no longer has: remove it")
        if old.by.lower() != login.lower():
            raise PacbenchError(f"the games in {folder} were run by {old.by}, who must add to them")
        taken = {*old.seeds, *(game.seed for game in plan.games)}
        drawn = random.SystemRandom().sample(fresh.FRESH_SEEDS, plan.fresh + len(taken))
        new = [seed for seed in drawn if seed not in taken][: max(0, plan.fresh - len(old.seeds))]
        self.note = replace(old, recorded=today() if new else old.recorded, seeds=old.seeds + new)
        self.seeds = self.note.seeds
        super().look()

    def reach_via(self, via: str) -> None:
        """Notes how the model is reached. Of several ways, the one that proves least counts."""
        if not self.existing:
            self.note = replace(self.note, via=via)
        elif len(self.existing) < len(self.seeds):
            # An older note does not say, but a header shows whose files played.
            known = self.note.via or (via if via != fresh.PROVIDER else None)
            weakest = known and max(known, via, key=list(fresh.VIAS).index)
            self.note = replace(self.note, via=weakest)

    def note_a_changed_model(self) -> None:
        self.note = replace(self.note, model_changed=True)
        self.write_manifest()

    def how_to_start_again(self) -> str:
        if self.note.model_changed:
            return "They cannot confirm the entry. To start again, remove that folder"
        return "Audit the model that played them, or remove that folder"

    def write_manifest(self) -> None:
        write_file(self.folder / fresh.NOTE_NAME, self.note.to_bytes())


def _note_in(folder: Path) -> fresh.FreshNote | None:
    path = folder / fresh.NOTE_NAME
    if not path.exists() and any(folder.glob("*.zst")):
        raise PacbenchError(f"{path} is missing: restore it, or remove the folder")
    try:
        return fresh.parse_note(small_file(path)) if path.exists() else None
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}. Restore it") from None
