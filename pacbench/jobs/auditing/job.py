"""`audit`: ask a live player a run's questions again, and let it play fresh games."""

import os
import random
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean

from pacbench._util.blocking import blocking
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count
from pacbench.analysis.inflation import inflation_p
from pacbench.analysis.totals import total
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.referee import ANSWER, Decision, Reply
from pacbench.game.replay.fresh import FRESH_SEEDS
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.consistency import Ask, examine
from pacbench.jobs.asking.games import Run
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recheck import QUESTIONS, gave_these_answers
from pacbench.jobs.asking.recorded import Recorded, move_of
from pacbench.jobs.auditing import claims
from pacbench.jobs.auditing.keeping import FreshOutput
from pacbench.jobs.auditing.memory import Memory, RememberingSession
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, Plan, announce, plan_audit
from pacbench.jobs.auditing.verdict import Agreement, Audit, FreshGames
from pacbench.jobs.recording.recorder import Recorder
from pacbench.players.player import Player, PlayerSession
from pacbench.players.roster import AnyPlayer, as_player, job_context
from pacbench.ranking.status import check_of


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
    max_cost: float | None = None,
    verbose: bool = False,
) -> Audit:
    """Test whether this player could have played the recorded run.

    It is asked `sample` of the run's questions, worded as the run's were. With `fresh`, it also
    plays that many unseen seeds. `seed` draws both. With `min_agreement`, a share from 0 to 1, it
    is judged by how many of its moves agree, and by nothing else. It stops when it has spent
    `max_cost` dollars. Whatever stops it, the same call resumes it.

    With `keep`, the fresh seeds are drawn at random whatever `seed` is, and the games are stored in
    the run's `fresh` folder, under the GitHub login `by`. They decide the entry's status.

    A failed audit is a result, not an error. Raises EndpointError if the player breaks,
    BudgetError if the money runs out, ReplayError if the run does not verify, and PacbenchError if
    its questions cannot be asked again. Raises UsageError or TypeError for a senseless argument.
    What a function raises comes through.
    """
    notifier, chosen = Notifier(verbose), as_player(player)
    plan = plan_audit(run, sample, fresh, seed, min_agreement)
    chosen = chosen.like(plan.settings.player)
    if by is not None and not keep:
        raise UsageError(f"{option('by')} is for {option('keep', True)}")
    output = FreshOutput(Path(run), plan, by) if keep else None
    announce(chosen.info, notifier)
    memory = Memory([plan.identity, chosen.info.header()])
    session = chosen.session(job_context(1, 1, max_cost, notifier))
    for remark in session.meter.resume_price([memory.price]):
        notifier.say(remark)

    def kept() -> str | None:
        return (
            f"{count(len(memory.answers), 'answer')} in {memory.path}" if memory.answers else None
        )

    with (
        output.opened() if output else nullcontext(),
        notifier.if_stopped(lambda: session.meter.spent.lines()),
        notifier.what_is_kept(kept),
    ):
        if output:
            output.require_settings_like(plan.settings._replace(player=chosen.info))
        async with session:
            remembering = await _resume(session, chosen, plan, memory)
            found = await _ask_again(Asker(remembering), plan)
            before = ["Before the fresh games, the audit found:", *found.measurements()]
            with notifier.if_stopped(lambda: before):
                if output:
                    found.fresh = await _keep_fresh(session, plan, output, notifier)
                elif plan.fresh:
                    fresh_seed = memory.fresh_seed if plan.seed is None else plan.seed
                    found.fresh = await _play_fresh(remembering, plan, fresh_seed, notifier)
    memory.discard()
    for warning in found._warnings():
        notifier.warn(warning)
    found._take_account(session)
    return found


audit = blocking(audit_async)


async def _resume(
    session: PlayerSession, player: Player, plan: Plan, memory: Memory
) -> PlayerSession:
    """Warms up, and gives the session to ask, which remembers if its answers are worth that."""
    info = player.info.settled_like(memory.player) if memory.answers else player.info
    warm = await session.warm_up(plan.settings._replace(player=info))
    if not warm.replies:
        return session
    notes = {"warm_up": warm.signature, "address": player.address_tag}
    if memory.answers and any(memory.header.get(key) != value for key, value in notes.items()):
        pool = [
            Recorded(referee, Decision(0, 0, reply, move_of(reply, referee), 0))
            for (referee, _), (_, reply) in zip(
                plan.pool[: plan.sample], memory.answers, strict=False
            )
            if reply.outcome == ANSWER
        ]
        if not await gave_these_answers(Asker(session), pool, QUESTIONS):
            session.notifier.say(
                f"The model's answers have changed, so the audit starts again. "
                f"The old ones are in {memory.set_aside()}."
            )
    if memory.answers:
        session.notifier.say(f"Resuming after {count(len(memory.answers), 'answer')}.")
    try:
        memory.begin(session, notes)
    except PacbenchError as error:
        session.notifier.warn(f"if this audit is stopped, it cannot be resumed: {error}.")
        return session
    return RememberingSession(session, memory)


async def _ask_again(ask: Ask, plan: Plan) -> Audit:
    sample = plan.pool[: plan.sample]
    replies = [await ask(question.referee) for question in sample]
    evidence = await examine(ask, plan.pool, replies) if plan.min_agreement is None else None
    speeds = claims.live_speed(sample, replies), claims.claimed_speed(sample, plan.games)
    gaps = list(claims.discrepancies(sample, replies))
    return Audit(
        _agreement(sample, replies), *speeds, plan.min_agreement, evidence, discrepancies=gaps
    )


async def _play_fresh(
    session: PlayerSession, plan: Plan, seed: int, notifier: Notifier
) -> FreshGames:
    seeds = fresh_seeds(plan.fresh, {game.seed for game in plan.games}, seed)
    run = Run(plan.settings._replace(player=session.info), seeds)
    await run.play(Asker(session, is_timed=True), notifier)
    return _beside(list(run.games.values()), plan.games)


async def _keep_fresh(
    session: PlayerSession, plan: Plan, output: FreshOutput, notifier: Notifier
) -> FreshGames:
    recorder = Recorder(output, plan.settings._replace(player=session.info), notifier)
    await recorder.play_the_rest(session)
    fresh = list(recorder.run.games.values())
    return _beside(fresh, plan.games)._replace(kept=check_of(plan.games, fresh, output.note))


def _beside(fresh: list[GameSummary], recorded: list[GameSummary]) -> FreshGames:
    scores = ([game.score for game in games] for games in (recorded, fresh))
    return FreshGames(total(fresh), total(recorded), inflation_p(*scores))


def _agreement(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Agreement:
    verdicts = [
        move_of(reply, referee) == decision.move
        for (referee, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    chance = fmean(1 / len(question.referee.exits()) for question in sample)
    return Agreement(sum(verdicts), len(verdicts), len(sample), chance)


def fresh_seeds(number: int, recorded: set[int], seed: int) -> list[int]:
    drawn = random.Random(seed).sample(FRESH_SEEDS, number + len(recorded))
    return [each for each in drawn if each not in recorded][:number]
