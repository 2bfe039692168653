"""`audit`: ask a live player a run's questions again, and let it play fresh games."""

import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from statistics import fmean

from pacbench._util.blocking import blocking
from pacbench._util.locks import locked
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count
from pacbench.errors import ChangedModelError, UsageError
from pacbench.game.referee import ANSWER, Reply
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.consistency import Ask, examine
from pacbench.jobs.asking.games import Run
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, move_of, sample_questions
from pacbench.jobs.auditing import claims
from pacbench.jobs.auditing.agents import audit_an_agent
from pacbench.jobs.auditing.fresh_games import beside, fresh_seeds, play_fresh
from pacbench.jobs.auditing.keeping import FreshOutput
from pacbench.jobs.auditing.log import EndOfLogError, ResumedSession, StoredAudit, log_path
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, Plan, asked_as_recorded, plan_audit
from pacbench.jobs.auditing.verdict import Agreement, Audit, FreshGames
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import Player
from pacbench.players.roster import AnyPlayer, as_player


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
    max_cost: float | None = None,
    verbose: bool = False,
) -> Audit:
    """Test whether this player could have played the recorded run.

    It is asked `sample` of the run's questions, worded as the run's were. With `fresh`, it also
    plays that many unseen seeds. `seed` draws both, and is itself drawn at random by default. With
    `min_agreement`, a share from 0 to 1, it is judged by how many of its moves agree, and by
    nothing else. A run's `extra_body` is sent to an endpoint only with `send_extra_body`. It stops
    when it has spent `max_cost` dollars. Whatever stops it, the same call resumes it. An agent is
    asked no single questions, and plays `fresh` whole games, or 30 by default.

    With `keep`, the fresh seeds are drawn at random whatever `seed` is, and the games are stored in
    the run's `fresh` folder, under the GitHub login `by`. The entry is ranked on 100 or more.

    A failed audit is a result, not an error. Raises EndpointError if the player breaks,
    BudgetError if the money runs out, ReplayError if the run does not verify, and PacbenchError if
    its questions cannot be asked again. Raises UsageError or TypeError for a senseless argument.
    What a function raises comes through.
    """
    notifier, chosen = Notifier(verbose), as_player(player)
    plan = plan_audit(run, sample, fresh, seed, min_agreement)
    if by is not None and not keep:
        raise UsageError(f"{option('by')} is for {option('keep', True)}")
    output = FreshOutput(Path(run), plan, by) if keep else None
    chosen = asked_as_recorded(chosen, plan, send_extra_body, notifier)
    job, path = Job(chosen, notifier, 1, max_cost), log_path(plan, chosen)
    with output.opened() if output else nullcontext(), locked(path):
        if chosen.info.agent:
            found = await audit_an_agent(plan, job, path.with_suffix(""), output)
        else:
            auditor = _Auditor(plan, chosen, job, path, output)
            with job.running(auditor.what_is_kept):
                async with job.session:
                    found = await auditor.audit()
    for caution in found._cautions():
        notifier.warn(caution)
    found._take_account(job.session)
    return found


audit = blocking(audit_async)


class _Auditor:
    def __init__(
        self, plan: Plan, player: Player, job: Job, path: Path, output: FreshOutput | None
    ) -> None:
        self._plan, self._player, self._job, self._output = plan, player, job, output
        self._stored = StoredAudit(path, plan, player)
        self._log: AnswerLog | None = None
        job.resume_price([self._stored.price])
        info = (
            player.info.settled_like(self._stored.player) if self._stored.replies else player.info
        )
        self._settings = plan.settings._replace(player=info)
        self._recorder = output and Recorder(output, self._settings, job)

    def what_is_kept(self) -> str | None:
        answers = self._log.kept if self._log else len(self._stored.replies)
        kept = [f"{count(answers, 'answer')} in {self._stored.path}"] if answers else []
        games = self._recorder.what_is_kept() if self._recorder else None
        return ", and ".join(filter(None, [*kept, games])) or None

    async def audit(self) -> Audit:
        job, recorder = self._job, self._recorder
        await self._warm_up()
        if recorder:
            await recorder.resume()
        await self._resume()
        seed = self._stored.seed
        job.notifier.say(f"The questions are drawn with {option('seed', seed)}.")
        self._log = self._stored.open_log(job)
        session = ResumedSession(job.session, self._stored, self._log)
        found = await self._ask_again(job.asker(session))
        before = ["Before the fresh games, the audit found:", *found.measurements()]
        with job.notifier.if_stopped(lambda: before):
            if recorder and self._output:
                found.fresh = await play_fresh(recorder, self._output, self._plan, job)
            else:
                found.fresh = await self._play_fresh(
                    job.asker(session, is_timed=True), job.notifier
                )
        self._log.discard()
        return found

    async def _warm_up(self) -> None:
        try:
            await self._job.warm_up(
                self._recorder.run.settings if self._recorder else self._settings
            )
        except ChangedModelError:  # A model that runs here is known by its files.
            if self._recorder or not self._stored.replies:
                raise
            self._start_again("the model's files have changed")
            await self._job.warm_up(self._settings._replace(player=self._player.info))

    def _start_again(self, change: str) -> None:
        path = self._stored.path
        self._job.notifier.warn(
            f"{change}, so the audit starts again. The old answers are in {set_aside([path])}."
        )
        self._stored = StoredAudit(path, self._plan, self._player)

    async def _resume(self) -> None:
        """The stored answers are played through once, to learn which questions they answer."""
        job, stored = self._job, self._stored
        if not stored.replies:
            return
        session = ResumedSession(job.session, stored, None)
        with suppress(EndOfLogError):
            await self._ask_again(Asker(session))
            if not self._output:
                await self._play_fresh(Asker(session, is_timed=True), Notifier(is_verbose=False))
        if change := await job.change_of_model(session.replayed):
            self._start_again(change)
        else:
            job.notifier.say(f"Resuming after {count(len(stored.replies), 'answer')}.")

    async def _ask_again(self, ask: Ask) -> Audit:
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
            self._job.session.via,
            discrepancies=list(claims.discrepancies(sample, replies)),
        )

    async def _play_fresh(self, asker: Asker, notifier: Notifier) -> FreshGames | None:
        if not (plan := self._plan).fresh:
            return None
        seeds = fresh_seeds(plan.fresh, {game.seed for game in plan.games}, self._stored.fresh_seed)
        run = Run(plan.settings._replace(player=self._job.session.info), seeds)
        await run.play(asker, notifier)
        return beside(list(run.games.values()), plan.games)


def _agreement(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Agreement:
    verdicts = [
        move_of(reply, referee) == decision.move
        for (referee, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    chance = fmean(1 / len(question.referee.exits()) for question in sample)
    return Agreement(sum(verdicts), len(verdicts), len(sample), chance)
