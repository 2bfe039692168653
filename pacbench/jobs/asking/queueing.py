"""Finds out, before any game, whether games that are played at once would queue at the server."""

from itertools import cycle, islice

from pacbench._util.options import option
from pacbench.analysis.totals import percentile
from pacbench.game.referee import PAUSED
from pacbench.game.replay.overrides import QUEUEING
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.jobs.asking.loop import Asker, OneQuestion
from pacbench.players.player import PlayerSession
from pacbench.players.warmup import NEAR_THE_DEADLINE, WarmUp

_ALWAYS_FREE_MS = 300  # On the realtime clock, no corridor is shorter.
_TRIALS = 2  # One slow answer may be chance.


def seems_to_queue(together_ms: int, alone_ms: int) -> bool:
    return together_ms > 1.5 * alone_ms + 20


async def avoid_queueing(
    session: PlayerSession, warm: WarmUp, settings: Settings, games: int
) -> None:
    """Has games played one at a time if a queue would cost points, unless the user chose more."""
    at_once, alone_ms = min(session.at_once, games), warm.slowest_ms
    free_ms = NEAR_THE_DEADLINE * settings.deadline_ms
    free_ms = free_ms if settings.clock == PAUSED else min(free_ms, _ALWAYS_FREE_MS)
    if session.shares_its_time or at_once == 1 or at_once * alone_ms <= free_ms:
        return
    seeds = cycle(WARM_UP_SEEDS)
    for _ in range(_TRIALS):
        questions = [OneQuestion(settings.referee(seed)) for seed in islice(seeds, at_once)]
        await Asker(session).ask_all(questions)
        together_ms = percentile((each.reply.latency_ms for each in questions if each.reply), 80)
        if together_ms <= free_ms or not seems_to_queue(together_ms, alone_ms):
            return
    cause = f"An answer takes {alone_ms:,} ms alone, and {together_ms:,} ms with {at_once} at once"
    if session.context.is_parallel_chosen:
        session.overrides.note([QUEUEING])
        session.notifier.warn(
            f"the games will be queueing at the server, which counts as thinking time. {cause}. "
            f"For a fair score, record into a new folder with {option('parallel', 1)}."
        )
    else:
        session.at_once = 1
        session.notifier.announce(f"{cause}, so the games are played one at a time.")
