"""What the rest of a job would take, judging by its warm-up."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from pacbench._util.options import option
from pacbench._util.text import count, money
from pacbench.jobs.asking.work import Remaining
from pacbench.jobs.result import JobResult
from pacbench.players.player import PlayerSession
from pacbench.players.warmup import WarmUp

Span = tuple[float, float]


@dataclass(repr=False)
class Forecast(JobResult):
    """What `forecast` returns. Each pair is the least and the most, and None is unknown."""

    games: int | None  # None for a quiz or an audit.
    questions: tuple[int, int]
    tokens_in: Span | None
    tokens_out: Span | None
    cost_usd: Span | None
    cost_from: str | None
    hours: Span
    parallel: int

    def _fields(self) -> dict[str, Any]:
        return asdict(self) | self._account()

    def _lines(self) -> Iterator[str]:
        fewest, most = self.questions
        if self.games is None:
            yield f"Questions   {fewest:,}" + (f" to {most:,}" if most > fewest else "")
        else:
            games = count(self.games, "game")
            yield f"Questions   {fewest:,} to {most:,} in {games}, more the better it plays"
        if self.tokens_in is None:
            yield "Tokens      unknown: the model counts none"
        else:
            spans = (*self.tokens_in, *(self.tokens_out or (0, 0)))
            yield "Tokens      {:,.0f} to {:,.0f} in, {:,.0f} to {:,.0f} out".format(*spans)
        if self.cost_usd is None:
            yield f"Cost        unknown: give {option('price')}, if the model counts tokens"
        else:
            least, dearest = map(money, self.cost_usd)
            yield f"Cost        {least} to {dearest}, estimated from {self.cost_from}"
        shortest, longest = map(hours_text, self.hours)
        at_once = count(self.parallel, "request")
        yield f"Time        {shortest} to {longest} hours, with {at_once} at once"
        yield from self._spent.lines()

    def _sentence(self) -> str:
        size = _range_text(f"{end:,}" for end in self.questions)
        hours, cost = _range_text(map(hours_text, self.hours)), cost_text(self.cost_usd)
        time = "under a minute" if self.hours[1] < 1 / 60 else f"{hours} hours"
        return f"Forecast: {size} questions, {cost}, and {time}."


def forecast_from(warm: WarmUp, session: PlayerSession, remaining: Remaining) -> Forecast:
    """An exact number of questions may still be half as long as the warm-up's, or twice."""
    replies, (questions, games, *_) = warm.replies, remaining
    fewest, most = questions
    low, high = (fewest / 2, most * 2) if fewest == most else questions
    at_once = session.at_once if games is None else min(session.at_once, games)

    def span(values: Iterable[float | None]) -> Span | None:
        known = [value for value in values if value is not None]
        return (low * fmean(known), high * fmean(known)) if known else None

    cost = span(reply.cost_usd for reply in replies)
    latency = fmean(reply.latency_ms for reply in replies[1:] or replies) / 1000
    overlap = 1 if session.shares_its_time else max(1, at_once)
    hours = max(latency / overlap, session.seconds_between_requests) / 3600
    expected = Forecast(
        games=games,
        questions=questions,
        tokens_in=span(reply.tokens_in for reply in replies),
        tokens_out=span(reply.tokens_out for reply in replies),
        cost_usd=cost,
        cost_from=cost and (session.meter.estimated_from or "what the warm-up cost"),
        hours=(low * hours, high * hours),
        parallel=at_once,
    )
    expected._take_account(session)
    return expected


def _range_text(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def cost_text(cost: Span | None) -> str:
    return "an unknown cost" if cost is None else _range_text(map(money, cost))


def hours_text(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.001 else "0"
