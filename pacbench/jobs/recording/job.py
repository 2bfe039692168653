"""`record`: play games with any player, and keep them as replays."""

import os
from collections.abc import Iterable
from pathlib import Path

from pacbench._util.options import job as job_word, option
from pacbench._util.portal import blocking
from pacbench._util.progress import Notifier
from pacbench._util.text import listing
from pacbench.analysis.totals import total
from pacbench.errors import EndpointError, UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import RANKED_SEEDS, checked_seeds
from pacbench.jobs.asking.job import Allow, Job, terms_of
from pacbench.jobs.recording.output import Credits, Output
from pacbench.jobs.recording.recorder import Recorder
from pacbench.jobs.recording.results import Recording, lost_points
from pacbench.players.player import settings_of
from pacbench.players.roster import AnyPlayer, as_player
from pacbench.ranking.entries import lasting_shortfalls
from pacbench.ranking.names import name_fault


async def record_async(
    player: AnyPlayer,
    out: str | os.PathLike[str],
    *,
    seeds: Iterable[int] | None = None,
    rules: str = DEFAULT_RULES,
    view: str | None = None,
    wording: int | None = None,
    memory: str | None = None,
    clock: str | None = None,
    deadline_ms: int | None = None,
    parallel: int | None = None,
    max_cost: float | None = None,
    allow: Allow = (),
    reuse: bool = False,
    name: str | None = None,
    by: str | None = None,
    url: str | None = None,
    trained: bool | None = None,
    verbose: bool = False,
) -> Recording:
    """Play a game on each seed (0 to 99 by default), and save the replays in the folder `out`.

    The player is a `Player`, a URL, "PROVIDER/MODEL", "hf/NAME", a bot such as "bot:greedy", or a
    function that takes an `odds` request and returns a direction or odds. `view` and `wording` say
    what a function or a named model is shown, and `memory` gives a named language model "history"
    or "notes". `rules` names a set of rules, and the clock is "realtime" unless it is "paused".
    `parallel` games are played at once, and the job stops when it has spent `max_cost` dollars.
    `name`, `by` and `url` are for the leaderboard, and so is `trained`, which says whether the
    model was trained on pacbench. `verbose` shows progress.
    Whatever stops the job, the same call resumes it, even in the middle of a game.

    The job stops for whatever would change the meaning of its score, unless `allow` names that, as
    in "slow". With `reuse`, it goes on if no check can tell whether the model is still the same.
    Either is noted in the replays.

    Raises EndpointError if the player breaks, and BudgetError if the money runs out. Raises
    ChangedModelError, ReplayError or ManifestError if `out` holds another model's games or a
    damaged file, and PacbenchError if it holds other settings or cannot be written. Raises
    UsageError or TypeError for a senseless argument. What a function raises comes through as it is.
    """
    notifier = Notifier(verbose)
    output = Output(Path(out), checked_seeds(seeds), Credits(name, by, url, trained))
    chosen = as_player(player, name, view, wording, memory)
    if chosen.would_give_away_a_key(f"{name or ''} {url or ''}"):
        raise UsageError(f"{option('name')} and {option('url')} are stored, and one holds the key")
    settings = settings_of(chosen.info, REALTIME if clock is None else clock, deadline_ms, rules)
    terms = terms_of(parallel, max_cost, allow, reuse).timed(clock and settings.clock, deadline_ms)
    job = Job(chosen, notifier, terms)
    warn_if_never_ranked(output, settings, notifier)
    recorder = await play_games(output, settings, job)
    return Recording(output.path, recorder.games, job.session)


record = blocking(record_async)


async def play_games(output: Output, settings: Settings, job: Job) -> Recorder:
    """Plays the games that the output lacks, and then warns of what may have cost points."""
    with output.opened():
        recorder = Recorder(output, settings)
        try:
            await job.run(recorder)
        except EndpointError as error:
            if output.would_rename:
                error.add_note("Nothing was renamed, as the games could not be checked first.")
            raise
    said = [each.trained for each in (output.credits, output.manifest) if each]
    is_an_entry = output.credits.by and set(output.seeds) == set(RANKED_SEEDS)
    if is_an_entry and not settings.player.is_in_process and set(said) == {None}:
        flags = f"{option('trained', True)} or {option('trained', False)}"
        job.notifier.warn(
            "the gate takes an entry only if it says whether the model was trained on pacbench. "
            f"Run the same {job_word()} with {flags}."
        )
    at_once = 1 if job.session.shares_its_time else min(job.session.at_once, len(recorder.to_play))
    causes = (at_once, job.warm.latency_ms, recorder.last_failure)
    for warning in lost_points(total(recorder.games), *causes) if output.seeds else []:
        job.notifier.warn(warning)
    return recorder


def warn_if_never_ranked(output: Output, settings: Settings, notifier: Notifier) -> None:
    """Warns if a run looks meant for the leaderboard, but could never be ranked there."""
    if not (output.credits.by or "replays" in output.folder.absolute().parent.parts):
        return
    found = lasting_shortfalls(output.folder.resolve().name, settings, set(output.seeds))
    causes = ["one file, not a folder"] if output.is_one_file else [cause for cause, _ in found]
    if causes:
        notifier.warn(f"this run can never be a full entry: it has {listing(causes)}.")
    name = output.credits.name
    if name and (fault := name_fault(name, is_baseline=settings.player.is_in_process)):
        notifier.warn(f"the gate will refuse this name, as {fault}.")
