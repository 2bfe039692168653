"""`audit`: ask a live player a run's questions again, and let it play fresh games."""

import os
import random
from collections.abc import Mapping, Sequence
from statistics import fmean

from pacbench import options
from pacbench.analysis.totals import percentile, total
from pacbench.asking.consistency import MOST_ROUNDS, Ask, examine
from pacbench.asking.games import Run
from pacbench.asking.loop import Asker
from pacbench.asking.recorded import Recorded, move_of, sample_questions
from pacbench.auditing.verdict import Agreement, Audit, FreshGames, Speed
from pacbench.blocking import blocking
from pacbench.errors import PacbenchError, UsageError
from pacbench.options import option
from pacbench.players.player import Seat
from pacbench.progress import Teller
from pacbench.referee import ANSWER, MAX_SEED, TIMEOUT, Reply
from pacbench.replay.runs import load_run
from pacbench.replay.summary import GameSummary
from pacbench.roster import AnyPlayer, as_player, terms_of
from pacbench.seeds import MAX_GAMES, TRAINING_SEEDS

USUAL_SAMPLE = 200


async def audit_async(
    run: str | os.PathLike[str],
    player: AnyPlayer,
    *,
    sample: int = USUAL_SAMPLE,
    fresh: int | None = None,
    seed: int | None = None,
    min_agreement: float | None = None,
    verbose: bool = False,
) -> Audit:
    """Test whether this player could have played the recorded run.

    It is asked `sample` of the run's questions, worded as the run's were. With `fresh`, it also
    plays that many unseen seeds. `seed` draws both. With `min_agreement`, a share from 0 to 1, it
    is judged by how many of its moves agree, and by nothing else.

    A failed audit is a result, not an error. Raises EndpointError if the player breaks, ReplayError
    if the run does not verify, and PacbenchError if its questions cannot be asked again. Raises
    UsageError or TypeError for a senseless argument. What a function raises comes through.
    """
    teller, chosen = Teller(verbose), as_player(player)
    sample = options.whole_number("sample", sample, 1)
    fresh = None if fresh is None else options.whole_number("fresh", fresh, 2, MAX_GAMES)
    seed = None if seed is None else options.whole_number("seed", seed, 0)
    if min_agreement is not None:
        options.number("min_agreement", min_agreement, 0, 1)
    games = load_run(os.fspath(run))
    recorded = list(games.values())
    if fresh and len(games) < 2:
        raise UsageError(
            f"{option('fresh')} compares scores, so the run must have at least 2 games"
        )
    chosen = chosen.like(recorded[0].settings.player)
    async with chosen.seat(terms_of(1, 1, None, teller)) as seat:
        await seat.warm_up(recorded[0].settings._replace(player=chosen.info))
        found = await _ask_again(Asker(seat), games, sample, seed or 0, min_agreement)
        try:
            if fresh:
                found.fresh = await _play_fresh(seat, recorded, fresh, seed, teller)
        except PacbenchError as error:
            for line in ["Before the fresh games, the audit found:", *found.measurements()]:
                error.add_note(line)
            raise
    for warning in found.warnings:
        teller.say(f"Warning: {warning}")
    return found


audit = blocking(audit_async)


async def _ask_again(
    ask: Ask, games: Mapping[str, GameSummary], size: int, seed: int, min_agreement: float | None
) -> Audit:
    pool = sample_questions(games, size * (MOST_ROUNDS if min_agreement is None else 1), seed)
    if not pool:
        raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
    sample = pool[:size]
    replies = [await ask(question.referee) for question in sample]
    evidence = await examine(ask, pool, replies) if min_agreement is None else None
    speeds = _live_speed(sample, replies), _claimed_speed(sample, list(games.values()))
    return Audit(_agreement(sample, replies), *speeds, min_agreement, evidence)


async def _play_fresh(
    seat: Seat, recorded: list[GameSummary], number: int, seed: int | None, teller: Teller
) -> FreshGames:
    seeds = fresh_seeds(number, {game.seed for game in recorded}, seed)
    run = Run(recorded[0].settings._replace(player=seat.info), seeds)
    await run.play(Asker(seat, is_timed=True), teller)
    fresh = list(run.games.values())
    scores = ([game.ending.score for game in games] for games in (recorded, fresh))
    return FreshGames(total(fresh), total(recorded), inflation_p(*scores))


def _agreement(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Agreement:
    verdicts = [
        move_of(reply, referee) == decision.move
        for (referee, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    chance = fmean(1 / len(question.referee.exits()) for question in sample)
    return Agreement(sum(verdicts), len(verdicts), len(sample), chance)


def _live_speed(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Speed:
    latencies = [reply.latency_ms for reply in replies]
    slow = [
        ms > referee.deadline_ms or referee.wait_for(ms) > 0
        for (referee, _), ms in zip(sample, latencies, strict=True)
    ]
    return Speed(percentile(latencies, 50), percentile(latencies, 95), fmean(slow))


def _claimed_speed(sample: Sequence[Recorded], games: Sequence[GameSummary]) -> Speed:
    """The sample holds only answers, so the timeouts that the run owns up to are added."""
    latencies = [latency for game in games for latency in game.latencies]
    timeouts = sum(game.backups[TIMEOUT] for game in games) / len(latencies)
    waits = fmean(question.decision.wait > 0 for question in sample)
    slow_share = timeouts + (1 - timeouts) * waits
    return Speed(percentile(latencies, 50), percentile(latencies, 95), slow_share)


def fresh_seeds(number: int, recorded: set[int], seed: int | None) -> list[int]:
    """Without a seed, nobody can know them in advance."""
    drawn = random.Random(seed).sample(
        range(TRAINING_SEEDS.start, MAX_SEED), number + len(recorded)
    )
    return [each for each in drawn if each not in recorded][:number]


def inflation_p(recorded: Sequence[int], fresh: Sequence[int]) -> float:
    """By ranks: a few fresh games often miss the long tail, which misleads a t-test."""
    from scipy import stats

    return float(stats.mannwhitneyu(recorded, fresh, alternative="greater").pvalue)
