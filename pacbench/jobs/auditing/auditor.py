"""An audit as a job's work: first the run's own questions, and then the fresh games."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, listing
from pacbench.analysis.inflation import inflation_p
from pacbench.analysis.totals import total
from pacbench.errors import ChangedModelError
from pacbench.game.referee import ANSWER, Reply
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.consistency import Ask, examine
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, move_of, sample_questions
from pacbench.jobs.asking.work import Remaining, StoredAnswers
from pacbench.jobs.auditing import claims
from pacbench.jobs.auditing.fresh_games import KeptGames, UnkeptGames
from pacbench.jobs.auditing.log import EndOfLogError, ResumedSession, StoredAudit
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.auditing.verdict import Agreement, Audit, FreshGames
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import Player
from pacbench.ranking.status import confirmation_of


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
            speeds = claims.speed_of(games.fresh), claims.speed_of(games.recorded)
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
        speeds = claims.live_speed(sample, replies), claims.claimed_speed(sample, plan.games)
        return Audit(
            seed,
            _agreement(sample, replies),
            *speeds,
            plan.min_agreement,
            evidence,
            job.session.via,
            discrepancies=list(claims.discrepancies(sample, replies)),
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
