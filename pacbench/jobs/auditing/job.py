"""`audit`: ask a live player a run's questions again, and let it play fresh games."""

import os
from contextlib import nullcontext
from pathlib import Path

from pacbench._util.blocking import blocking
from pacbench._util.locks import locked
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import UsageError
from pacbench.game.replay.overrides import SLOW
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.terms import Allow, terms_of
from pacbench.jobs.auditing.auditor import Auditor, KeptGames
from pacbench.jobs.auditing.log import log_path
from pacbench.jobs.auditing.plan import USUAL_SAMPLE, asked_as_recorded, plan_audit
from pacbench.jobs.auditing.verdict import Audit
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
    asked no single questions, and plays `fresh` whole games, or 30 by default. `allow` and `reuse`
    are as for `record`.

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
    kept = KeptGames(Path(run), plan, by) if keep else None
    chosen = asked_as_recorded(chosen, plan, send_extra_body, notifier)
    # The entry has chosen the deadline, and a model that misses it is what an audit should find.
    job = Job(chosen, notifier, terms_of(1, max_cost, allow, reuse).allowing(SLOW))
    path = log_path(plan, chosen)
    with kept.opened() if kept else nullcontext(), locked(path):
        auditor = Auditor(plan, chosen, path, kept)
        await auditor.read_back(job)
        await job.run(auditor)
        auditor.discard()
    found = auditor.found
    for caution in found._cautions():
        notifier.warn(caution)
    found._take_account(job.session)
    return found


audit = blocking(audit_async)
