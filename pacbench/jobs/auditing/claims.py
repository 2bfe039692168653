"""What a run says of its answers, beside the live ones: their speed, size, cost and source."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from pacbench._util.text import listing, money, shorten
from pacbench.analysis.totals import Totals, percentile
from pacbench.game.referee import ANSWER, TIMEOUT, Reply
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.recorded import Recorded, names_in
from pacbench.jobs.auditing.verdict import Speed

_FAR_APART = 2  # times
_FIGURES: dict[str, tuple[Callable[[Reply], float | None], Callable[[float], str]]] = {
    "reads": (lambda reply: reply.tokens_in, "{:,.0f} tokens".format),
    "writes": (lambda reply: reply.tokens_out, "{:,.0f} tokens".format),
    "costs": (lambda reply: reply.cost_usd, money),
}


def live_speed(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Speed:
    latencies = [reply.latency_ms for reply in replies]
    slow = [
        ms > referee.deadline_ms or referee.wait_for(ms) > 0
        for (referee, _), ms in zip(sample, latencies, strict=True)
    ]
    return Speed(percentile(latencies, 50), percentile(latencies, 95), fmean(slow))


def claimed_speed(sample: Sequence[Recorded], games: Sequence[GameSummary]) -> Speed:
    """The sample holds only answers, so the timeouts that the run owns up to are added."""
    latencies = [latency for game in games for latency in game.latencies]
    timeouts = sum(game.backups[TIMEOUT] for game in games) / len(latencies)
    waits = fmean(question.decision.wait > 0 for question in sample)
    slow_share = timeouts + (1 - timeouts) * waits
    return Speed(percentile(latencies, 50), percentile(latencies, 95), slow_share)


def speed_of(games: Totals) -> Speed:
    slow_share = max(games.wait_rate, games.backup_rates[TIMEOUT])
    return Speed(games.latency_median_ms, games.latency_p95_ms, slow_share)


def discrepancies(sample: Sequence[Recorded], replies: Sequence[Reply]) -> Iterator[str]:
    """Of the same questions, wherever both sides have the figure."""
    pairs = [
        (decision.reply, reply)
        for (_, decision), reply in zip(sample, replies, strict=True)
        if reply.outcome == ANSWER
    ]
    for verb, (figure, text) in _FIGURES.items():
        known = [(a, b) for old, new in pairs if None not in (a := figure(old), b := figure(new))]
        if known:
            claimed, live = (fmean(pair[side] or 0 for pair in known) for side in (0, 1))
            if max(claimed, live) > _FAR_APART * min(claimed, live):
                yield f"a live answer {verb} {text(live)}, and the run claims {text(claimed)}."
    named, found = (names_in(pair[side] for pair in pairs) for side in (0, 1))
    if named and found and not named & found:
        now, then = (shorten(listing(sorted(names)), 200) for names in (found, named))
        yield f"the live answers are served by {now}, and the run's by {then}."
