"""An audit's games on unseen seeds."""

import random

from pacbench.analysis.inflation import inflation_p
from pacbench.analysis.totals import total
from pacbench.game.replay.fresh import FRESH_SEEDS
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.job import Job
from pacbench.jobs.auditing.keeping import FreshOutput
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.auditing.verdict import FreshGames
from pacbench.jobs.recording.recorder import Recorder
from pacbench.ranking.status import check_of


def fresh_seeds(number: int, recorded: set[int], seed: int) -> list[int]:
    drawn = random.Random(seed).sample(FRESH_SEEDS, number + len(recorded))
    return [each for each in drawn if each not in recorded][:number]


def beside(fresh: list[GameSummary], recorded: list[GameSummary]) -> FreshGames:
    scores = ([game.score for game in games] for games in (recorded, fresh))
    return FreshGames(total(fresh), total(recorded), inflation_p(*scores))


async def play_fresh(recorder: Recorder, output: FreshOutput, plan: Plan, job: Job) -> FreshGames:
    """Of those that the entry keeps."""
    output.reach_via(job.session.via)
    await recorder.play()
    fresh = list(recorder.run.games.values())
    return beside(fresh, plan.games)._replace(kept=check_of(plan.games, fresh, output.note))
