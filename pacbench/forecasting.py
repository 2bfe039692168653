"""`forecast`: what a run or a quiz would take, judging by its warm-up."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pacbench.blocking import blocking
from pacbench.errors import UsageError
from pacbench.options import option
from pacbench.players.clocks import settings_of
from pacbench.players.player import Seat
from pacbench.players.warmup import WarmUp
from pacbench.progress import Teller
from pacbench.quizzing.job import quiz_path
from pacbench.quizzing.sets import LEAST_QUESTIONS, checked_size
from pacbench.quizzing.sitting import Sitting
from pacbench.recording.job import warn_if_never_ranked
from pacbench.recording.output import Credits, Output
from pacbench.recording.session import Session
from pacbench.referee import PAUSED, REALTIME
from pacbench.report import Report
from pacbench.roster import AnyPlayer, as_player, terms_of
from pacbench.seeds import RANKED_SEEDS, checked_seeds
from pacbench.text import count, money

# From the leaderboard's weakest entry to its strongest: a model that lives longer is asked more.
_QUESTIONS_A_GAME = (20, 360)

Span = tuple[float, float]


@dataclass(frozen=True, repr=False)
class Forecast(Report):
    """What `forecast` returns. Each pair is the least and the most, and None is unknown."""

    games: int | None  # None for a quiz.
    questions: tuple[int, int]
    tokens_in: Span | None
    tokens_out: Span | None
    cost_usd: Span | None
    cost_from: str | None
    hours: Span
    parallel: int

    def _fields(self) -> dict[str, Any]:
        return asdict(self)

    def _lines(self) -> Iterator[str]:
        fewest, most = self.questions
        if self.games is None:
            yield f"Questions   {most:,}"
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
        shortest, longest = map(_hours_text, self.hours)
        at_once = count(self.parallel, "request")
        yield f"Time        {shortest} to {longest} hours, with {at_once} at once"


async def forecast_async(
    player: AnyPlayer,
    out: str | os.PathLike[str] | None = None,
    *,
    questions: int | None = None,
    seeds: Iterable[int] | None = None,
    clock: str = REALTIME,
    deadline_ms: int | None = None,
    parallel: int | None = None,
    max_cost: float | None = None,
    name: str | None = None,
    by: str | None = None,
    url: str | None = None,
    verbose: bool = False,
) -> Forecast:
    """Pay for the warm-up alone, and say what `record` would take, or with `questions`, `quiz`.

    The arguments are theirs. Nothing is written, and what `out` already holds is not counted.

    Raises UsageError for a bot or a plain function, which have no warm-up. Otherwise it raises what
    `record` and `quiz` would raise before their first question.
    """
    teller, chosen = Teller(verbose), as_player(player)
    credits = Credits(name, by, url)
    if questions is None:
        settings, chosen_seeds = settings_of(chosen.info, clock, deadline_ms), checked_seeds(seeds)
        left, usual = len(chosen_seeds or RANKED_SEEDS), chosen.games_at_once
        if out is not None:
            output = Output(Path(out), chosen_seeds, credits)
            warn_if_never_ranked(output, settings, teller)
            output.look()
            run = Session(output, settings, teller).run
            settings, left = run.settings, len(run.to_play)
    else:
        settings = settings_of(chosen.info, PAUSED)
        left, usual = (
            checked_size("questions", questions, LEAST_QUESTIONS),
            chosen.positions_at_once,
        )
        if out is not None:
            sitting = Sitting(quiz_path(out), chosen.info, left)
            settings, left = sitting.settings, len(sitting.to_ask)
    async with chosen.seat(terms_of(parallel, usual, max_cost, teller)) as seat:
        warm = await seat.warm_up(settings, is_timed=questions is None)
    if not warm.replies:
        raise UsageError("a forecast is for endpoints and chat functions, which have a warm-up")
    return _forecast(seat, warm, left, is_quiz=questions is not None)


forecast = blocking(forecast_async)


def _forecast(seat: Seat, warm: WarmUp, left: int, *, is_quiz: bool) -> Forecast:
    """A quiz's range allows for questions that are half as long as the warm-up's, or twice."""
    fewest, most = (left, left) if is_quiz else (left * each for each in _QUESTIONS_A_GAME)
    low, high = (left / 2, left * 2) if is_quiz else (fewest, most)
    at_once = seat.at_once if is_quiz else min(seat.at_once, left)

    def span(values: Iterable[float | None]) -> Span | None:
        known = [value for value in values if value is not None]
        return (low * fmean(known), high * fmean(known)) if known else None

    cost = span(reply.cost_usd for reply in warm.replies)
    latency = fmean(reply.latency_ms for reply in warm.replies[1:] or warm.replies) / 1000
    hours = max(latency / max(1, at_once), seat.seconds_between_requests) / 3600
    return Forecast(
        games=None if is_quiz else left,
        questions=(fewest, most),
        tokens_in=span(reply.tokens_in for reply in warm.replies),
        tokens_out=span(reply.tokens_out for reply in warm.replies),
        cost_usd=cost,
        cost_from=cost and (seat.meter.estimated_from or "what the warm-up cost"),
        hours=(low * hours, high * hours),
        parallel=at_once,
    )


def _hours_text(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.001 else "0"
