"""`audit`: ask a live player a run's questions again, and let it play fresh games."""

import os
from contextlib import nullcontext, suppress
from pathlib import Path

from pacbench._util.locks import locked
from pacbench._util.options import job as job_word, option
from pacbench._util.portal import blocking
from pacbench._util.progress import Notifier
from pacbench._util.text import count, listing
from pacbench.analysis.comparison import inflation_p
from pacbench.analysis.totals import total
from pacbench.errors import ChangedModelError, UsageError
from pacbench.game.replay.fresh import URL
from pacbench.game.replay.overrides import QUEUEING, SLOW
from pacbench.jobs.asking.answer_log import set_aside
from pacbench.jobs.asking.forecast import Remaining, avoid_queueing
from pacbench.jobs.asking.job import Allow, Job, another_models, terms_of
from pacbench.jobs.asking.recorded import StoredAnswers, examine
from pacbench.jobs.auditing.pace import Pace
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, Plan, asked_as_recorded
from pacbench.jobs.auditing.storage import AuditLog, EndOfLogError, KeptGames, UnkeptGames, log_path
from pacbench.jobs.auditing.verdict import Audit, FreshGames, audit_of_games, audit_of_sample
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import Player
from pacbench.players.roster import AnyPlayer, as_player
from pacbench.ranking.status import confirmation_of


async def audit_async(
    run: str | os.PathLike[str],
    player: AnyPlayer,
    *,
    sample: int = USUAL_SAMPLE,
    fresh: int | None = None,
    seed: int | None = None,
    min_agreement: float | None = None,
    keep: bool = False,
    by: str | None = None,
    send_extra_body: bool = False,
    parallel: int | None = None,
    max_cost: float | None = None,
    allow: Allow = (),
    reuse: bool = False,
    verbose: bool = False,
) -> Audit:
    """Test whether this player could have played the recorded run.

    It is asked `sample` of the run's questions, worded as the run's were. With `fresh`, it also
    plays that many unseen seeds. `seed` draws both, and is itself drawn at random by default. With
    `min_agreement`, a share from 0 to 1, it is judged by how many of its moves agree, and by
    nothing else. A run's `extra_body` is sent to an endpoint only with `send_extra_body`. It stops
    when it has spent `max_cost` dollars. Whatever stops it, the same call resumes it. An agent is
    asked no single questions, and plays `fresh` whole games, or 30 by default. A run with notes
    gets that default too. `parallel`, `allow` and `reuse` are as for `record`.

    With `keep`, the fresh seeds are drawn at random whatever `seed` is, and the games are stored in
    the run's `fresh` folder, under the GitHub login `by`. The entry is ranked on 100 or more.

    A failed audit is a result, not an error. Raises EndpointError if the player breaks,
    BudgetError if the money runs out, ReplayError if the run does not verify, and PacbenchError if
    its questions cannot be asked again. Raises UsageError or TypeError for a senseless argument.
    What a function raises comes through.
    """
    notifier, chosen = Notifier(verbose), as_player(player)
    plan = Plan(run, sample, fresh, seed, min_agreement)
    if by is not None and not keep:
        raise UsageError(f"{option('by')} is for {option('keep', True)}")
    kept = KeptGames(Path(run), plan, by) if keep else None
    chosen = asked_as_recorded(chosen, plan, send_extra_body, notifier)
    # The entry has chosen the deadline, and a model that misses it is what an audit should find.
    job = Job(chosen, notifier, terms_of(parallel, max_cost, allow, reuse).allowing(SLOW))
    path = log_path(plan, chosen)
    with kept.opened() if kept else nullcontext(), locked(path):
        auditor = Auditor(plan, chosen, path, kept)
        await auditor.read_back(job)
        await job.run(auditor)
        auditor.log.discard()
    for caution in auditor.found._cautions():
        notifier.warn(caution)
    auditor.found._take_account(job.session)
    return auditor.found


audit = blocking(audit_async)


class Auditor:
    """An audit as a job's work: first the run's own questions, and then the fresh games.

    The caller holds the log's lock, and has opened `kept`.
    """

    is_timed = True
    found: Audit  # Once it has asked.

    def __init__(self, plan: Plan, player: Player, path: Path, kept: KeptGames | None) -> None:
        self._plan, self._player, self._kept = plan, player, kept
        self._is_mostly_unanswered = False
        self._read(path)
        self.has_results = bool(kept and (kept.existing or self._recorder.has_unfinished_games))

    def _read(self, path: Path) -> None:
        self.log = log = AuditLog(path, self._plan)
        info = self._player.info.settled_like(log.player) if log.answers else self._player.info
        self._output = self._kept or UnkeptGames(log.games_folder, self._plan, log.fresh_seed)
        self._recorder = Recorder(self._output, self._plan.settings._replace(player=info))
        self.settings, self.price = self._recorder.settings, log.price or self._recorder.price

    async def read_back(self, job: Job) -> None:
        """Plays the stored answers through, to learn which questions they answer."""
        if not (self.log.answers and self.log.player):
            return
        try:
            self._player.require_same_files(self.log.player)
        except ChangedModelError:
            if self.has_results:
                raise
            self.start_again("the model's files have changed", job.notifier)
            return
        with suppress(EndOfLogError):
            await self._ask_the_sample(job)
        if self.log.unused:
            self.log.move_unused_to_journals(self._output, self.settings)
            self._recorder = Recorder(self._output, self.settings)

    def remaining(self) -> Remaining:
        games = self._recorder.remaining()
        fewest, most = self._plan.questions(games.games or 0)
        asked = min(len(self.log.answers), fewest)
        return games._replace(questions=(fewest - asked, most - asked), games=None)

    def stored(self) -> StoredAnswers:
        if self._is_mostly_unanswered and not self._kept:  # No check could pass, and it is no pass.
            return StoredAnswers()
        own = StoredAnswers.in_order(self.log.asked)
        return StoredAnswers.joined([own, self._recorder.stored()])

    def place(self) -> str:
        return self._recorder.place() if self.has_results else f"the answers in {self.log.path}"

    def how_to_start_again(self) -> str:
        if self.has_results:
            return self._recorder.how_to_start_again()
        files = listing(list(map(str, self.log.paths())))
        return f"To start the audit again, delete {files}, and run the same {job_word()}"

    def start_again(self, cause: str, notifier: Notifier) -> None:
        if self.has_results:  # Or a server could have a bad game played again, by answering oddly.
            raise another_models(self, cause)
        if files := self.log.paths():
            aside = set_aside(files)
            notifier.warn(f"{cause}, so the audit starts again. The old answers are in {aside}.")
        self._read(self.log.path)

    def set_aside_new(self) -> Path | None:
        """Leaves kept games, as a server that disliked them could seem to change on purpose."""
        aside = set_aside(self.log.paths())
        self.log.discard()
        if self._kept and self._recorder.to_play:
            self.has_results = True
            self._kept.note_a_changed_model()
            return None
        return aside

    def what_is_kept(self) -> str | None:
        own = f"{count(self.log.kept, 'answer')} in {self.log.path}" if self.log.kept else None
        return ", and ".join(filter(None, [own, self._recorder.what_is_kept()])) or None

    def what_is_lost(self) -> str | None:
        return self._recorder.what_is_lost()

    async def ask(self, job: Job) -> None:
        if self.log.answers:
            job.notifier.say(f"Resuming after {count(len(self.log.answers), 'answer')}.")
        if job.session.is_on_this_machine and self._recorder.to_play:
            kept = self._output.existing.values()
            pace = Pace(self._plan.games, kept, is_a_server=job.session.via == URL)
            pace.require_of_a_warm_up(job.warm)
            self._recorder.objection_to = pace.objection_to
        self.log.open(job, self._player.address_tag)
        if self.settings.player.agent:  # Its answers depend on its memory: only games can test it.
            self.found = audit_of_games(self.log.seed, job.session.via, await self._play_fresh(job))
            return
        job.notifier.say(f"The questions are drawn with {option('seed', self.log.seed)}.")
        self.found = await self._ask_the_sample(job)
        before = ["Before the fresh games, the audit found:", *self.found.measurements()]
        if self._plan.fresh:
            with job.notifier.if_stopped(lambda: before):
                self.found.fresh = await self._play_fresh(job)
        self._is_mostly_unanswered = bool((it := self.found.agreement) and it.is_mostly_unanswered)

    async def _ask_the_sample(self, job: Job) -> Audit:
        plan, log = self._plan, self.log
        pool = plan.pool(log.seed)
        replies = [await log.ask(question.referee) for question in pool[: plan.sample]]
        evidence = await examine(log.ask, pool, replies) if plan.min_agreement is None else None
        sample = list(zip(pool, replies, strict=False))
        return audit_of_sample(log.seed, job.session.via, plan, sample, evidence)

    async def _play_fresh(self, job: Job) -> FreshGames:
        if self._kept:
            self._kept.reach_via(job.session.via)
        if job.warm.replies and (games := len(self._recorder.to_play)):
            await avoid_queueing(job.session, job.warm, self.settings, games)
        if QUEUEING in job.overrides.used:  # `record` only labels this, as its user bears the loss.
            raise UsageError(f"a queue would lower the fresh scores: lower {option('parallel')}")
        await self._recorder.ask(job)
        fresh, recorded = self._recorder.games, self._plan.games
        p_value = inflation_p(*([game.score for game in games] for games in (recorded, fresh)))
        kept = confirmation_of(recorded, fresh, self._kept.note) if self._kept else None
        return FreshGames(total(fresh), total(recorded), p_value, kept)
