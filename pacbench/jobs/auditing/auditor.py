"""An audit as a job's work: first the run's own questions, and then the fresh games."""

import random
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pacbench._util import options
from pacbench._util.files import write_file
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, listing
from pacbench.analysis.comparison import inflation_p
from pacbench.analysis.totals import total
from pacbench.errors import ChangedModelError, ManifestError, PacbenchError, UsageError
from pacbench.game.referee import ANSWER, Reply
from pacbench.game.replay.fresh import (
    FRESH_FOLDER,
    FRESH_SEEDS,
    MOST_FRESH_GAMES,
    NOTE_NAME,
    PROVIDER,
    VIAS,
    FreshNote,
    fingerprint,
    parse_note,
)
from pacbench.game.replay.manifest import small_file, today
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.consistency import Ask, examine
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, move_of, sample_questions
from pacbench.jobs.asking.work import Remaining, StoredAnswers
from pacbench.jobs.auditing.log import EndOfLogError, ResumedSession, StoredAudit
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.auditing.verdict import (
    Agreement,
    Audit,
    FreshGames,
    claimed_speed,
    discrepancies,
    live_speed,
    speed_of,
)
from pacbench.jobs.recording.output import Credits, Output
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import Player
from pacbench.ranking.status import confirmation_of


class UnkeptGames(Output):
    """Games that lie beside the audit's log, under its lock, until there is a verdict."""

    def __init__(self, folder: Path, plan: Plan, seed: int) -> None:
        recorded = {game.seed for game in plan.games}
        drawn = random.Random(seed).sample(FRESH_SEEDS, plan.fresh + len(recorded))
        super().__init__(folder, [s for s in drawn if s not in recorded][: plan.fresh], Credits())
        self.look()

    def write_manifest(self) -> None:
        self.folder.mkdir(exist_ok=True)


class KeptGames(Output):
    """Games in the entry's own folder. A resume may add to their seeds, but can drop none."""

    def __init__(self, run: Path, plan: Plan, by: str | None) -> None:
        login = Credits(by=by).by
        if not (plan.fresh and login):
            needed = f"{option('fresh')} and {option('by')}"
            raise UsageError(f"{option('keep', True)} needs {needed}, which is your GitHub login")
        if not run.is_dir():
            raise UsageError(f"{option('keep', True)} needs an entry's folder, and {run} is a file")
        if plan.fresh > MOST_FRESH_GAMES:
            raise UsageError(f"{option('keep', True)} keeps {MOST_FRESH_GAMES} games at most")
        super().__init__(run / FRESH_FOLDER, [], Credits())
        self._plan, self._login = plan, login

    def _read_existing(self) -> None:
        """The seeds are drawn under the lock, or two audits would each store their own."""
        folder, plan, login = self.folder, self._plan, self._login
        entry = fingerprint(game.digest for game in plan.games)
        old = _note_in(folder) or FreshNote(login, today(), entry, [])
        if old.entry != entry:
            raise PacbenchError(f"{folder} is of games that the entry no longer has: remove it")
        if old.by.lower() != login.lower():
            raise PacbenchError(f"the games in {folder} were run by {old.by}, who must add to them")
        taken = {*old.seeds, *(game.seed for game in plan.games)}
        drawn = random.SystemRandom().sample(FRESH_SEEDS, plan.fresh + len(taken))
        new = [seed for seed in drawn if seed not in taken][: max(0, plan.fresh - len(old.seeds))]
        self.note = replace(old, recorded=today() if new else old.recorded, seeds=old.seeds + new)
        self.seeds = self.note.seeds
        super()._read_existing()

    def reach_via(self, via: str) -> None:
        """Games that came by several ways are worth only what the weakest of those proves."""
        if not self.existing:
            self.note = replace(self.note, via=via)
        elif len(self.existing) < len(self.seeds):
            before = self.note.via
            # An older note does not say, but a header shows whose files played.
            known = before or (via if via != PROVIDER else None)
            self.note = replace(self.note, via=known and max(known, via, key=list(VIAS).index))

    def how_to_start_again(self) -> str:
        return "Audit the model that played them, or remove that folder"

    def write_manifest(self) -> None:
        write_file(self.folder / NOTE_NAME, self.note.to_bytes())


def _note_in(folder: Path) -> FreshNote | None:
    path = folder / NOTE_NAME
    if not path.exists() and any(folder.glob("*.zst")):
        raise PacbenchError(f"{path} is missing: restore it, or remove the folder")
    try:
        return parse_note(small_file(path)) if path.exists() else None
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}. Restore it") from None


class Auditor:
    """Does an audit's work for a Job. The caller holds the log's lock, and has opened `kept`."""

    is_timed = True
    found: Audit  # Once it has asked.
    _is_mostly_unanswered = False

    def __init__(self, plan: Plan, player: Player, path: Path, kept: KeptGames | None) -> None:
        self._plan, self._player, self._path, self._kept = plan, player, path, kept
        self._log: AnswerLog | None = None
        self._read()

    def _read(self) -> None:
        self._stored = stored = StoredAudit(self._path, self._plan, self._player)
        self._asked: list[Recorded] = []
        info = (
            self._player.info.settled_like(stored.player) if stored.replies else self._player.info
        )
        self._output = self._kept or UnkeptGames(stored.games_folder, self._plan, stored.fresh_seed)
        self._recorder = Recorder(self._output, self._plan.settings._replace(player=info))
        self.settings, self.price = self._recorder.settings, stored.price or self._recorder.price

    async def read_back(self, job: Job) -> None:
        """Plays the stored answers through, to learn which questions they answer."""
        stored = self._stored
        if not (stored.replies and stored.player):
            return
        try:
            self._player.require_same_files(stored.player)
        except ChangedModelError:
            if self.has_results:
                raise
            self.start_again("the model's files have changed", job.notifier)
            return
        session = ResumedSession(job.session, stored, None)
        with suppress(EndOfLogError):
            await self._ask_again(Asker(session), job)
        self._asked = session.asked
        if session.unused_answers:
            stored.move_last_to_journals(session.unused_answers, self._output, self.settings)
            self._recorder = Recorder(self._output, self.settings)

    @property
    def has_results(self) -> bool:
        return bool(self._kept and self._kept.existing)

    def remaining(self) -> Remaining:
        games = self._recorder.remaining()
        fewest, most = self._plan._replace(fresh=games.games or 0).questions
        asked = min(len(self._stored.replies), fewest)
        return games._replace(questions=(fewest - asked, most - asked), games=None)

    def stored(self) -> StoredAnswers:
        if self._is_mostly_unanswered and not self._kept:  # No check could pass, and it is no pass.
            return StoredAnswers()
        return StoredAnswers.joined([StoredAnswers.in_order(self._asked), self._recorder.stored()])

    def place(self) -> str:
        return self._recorder.place() if self.has_results else f"the answers in {self._path}"

    def how_to_start_again(self) -> str:
        if self.has_results:
            return self._recorder.how_to_start_again()
        files = listing(list(map(str, self._own_files())))
        return f"To start the audit again, delete {files}, and run the same {options.job()}"

    def _own_files(self) -> list[Path]:
        return [path for path in (self._path, self._stored.games_folder) if path.exists()]

    def start_again(self, cause: str, notifier: Notifier) -> None:
        if self._kept:
            self._recorder.start_again(cause, notifier)
        if files := self._own_files():
            aside = set_aside(files)
            notifier.warn(f"{cause}, so the audit starts again. The old answers are in {aside}.")
        self._read()

    def set_aside_new(self) -> Path:
        assert self._log is not None
        aside = set_aside(self._own_files())
        self._log.discard()
        has_kept_games = self._kept and self._recorder.run.to_play
        return self._recorder.set_aside_new() if has_kept_games else aside

    def what_is_kept(self) -> str | None:
        answers = self._log.kept if self._log else len(self._stored.replies)
        kept = [f"{count(answers, 'answer')} in {self._path}"] if answers else []
        return ", and ".join(filter(None, [*kept, self._recorder.what_is_kept()])) or None

    def what_is_lost(self) -> str | None:
        return self._recorder.what_is_lost()

    async def ask(self, job: Job) -> None:
        stored, say = self._stored, job.notifier.say
        if stored.replies:
            say(f"Resuming after {count(len(stored.replies), 'answer')}.")
        self._log = stored.open_log(job)
        if self.settings.player.agent:  # Its answers depend on its memory: only games can test it.
            games = await self._play_fresh(job)
            speeds = speed_of(games.fresh), speed_of(games.recorded)
            self.found = Audit(stored.seed, None, *speeds, None, None, job.session.via, games)
            return
        say(f"The questions are drawn with {option('seed', stored.seed)}.")
        session = ResumedSession(job.session, stored, self._log)
        self._asked = session.asked
        self.found = await self._ask_again(job.asker(session), job)
        before = ["Before the fresh games, the audit found:", *self.found.measurements()]
        if self._plan.fresh:
            with job.notifier.if_stopped(lambda: before):
                self.found.fresh = await self._play_fresh(job)
        self._is_mostly_unanswered = bool((it := self.found.agreement) and it.is_mostly_unanswered)

    def discard(self) -> None:
        """Deletes the log and the unkept games, once there is a verdict."""
        assert self._log is not None
        shutil.rmtree(self._stored.games_folder, ignore_errors=True)
        self._log.discard()

    async def _ask_again(self, ask: Ask, job: Job) -> Audit:
        plan, seed = self._plan, self._stored.seed
        pool = sample_questions(plan.files, plan.pool_size, seed)
        sample = pool[: plan.sample]
        replies = [await ask(question.referee) for question in sample]
        evidence = await examine(ask, pool, replies) if plan.min_agreement is None else None
        speeds = live_speed(sample, replies), claimed_speed(sample, plan.games)
        return Audit(
            seed,
            _agreement(sample, replies),
            *speeds,
            plan.min_agreement,
            evidence,
            job.session.via,
            discrepancies=list(discrepancies(sample, replies)),
        )

    async def _play_fresh(self, job: Job) -> FreshGames:
        if self._kept:
            self._kept.reach_via(job.session.via)
        await self._recorder.ask(job)
        fresh, recorded = self._recorder.games, self._plan.games
        p_value = inflation_p(*([game.score for game in games] for games in (recorded, fresh)))
        kept = confirmation_of(recorded, fresh, self._kept.note) if self._kept else None
        return FreshGames(total(fresh), total(recorded), p_value, kept)


def _agreement(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Agreement:
    verdicts = [
        move_of(reply, referee) == decision.move
        for (referee, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    chance = fmean(1 / len(question.referee.exits()) for question in sample)
    return Agreement(sum(verdicts), len(verdicts), len(sample), chance)
