"""What a run would take, from its warm-up."""

from statistics import fmean
from typing import TYPE_CHECKING

from pacbench.text import count, money

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint
    from pacbench.providers.warmup import WarmUp

# From the leaderboard's weakest entry to its strongest: a model that lives longer is asked more.
_QUESTIONS_A_GAME = (20, 360)


def forecast_games(endpoint: "Endpoint", warm: "WarmUp", games: int) -> list[str]:
    fewest, most = (games * each for each in _QUESTIONS_A_GAME)
    line = f"Questions   {fewest:,} to {most:,} in {count(games, 'game')}, more the better it plays"
    return [line, *_forecast(endpoint, warm, fewest, most, min(endpoint.games_at_once, games))]


def forecast_quiz(endpoint: "Endpoint", warm: "WarmUp", questions: int) -> list[str]:
    """The range allows for questions that are half as long as the warm-up's, or twice."""
    rest = _forecast(endpoint, warm, questions / 2, questions * 2, endpoint.games_at_once)
    return [f"Questions   {questions:,}", *rest]


def _forecast(
    endpoint: "Endpoint", warm: "WarmUp", fewest: float, most: float, at_once: int
) -> list[str]:
    lines = []
    tokens_in = _mean([reply.tokens_in for reply in warm.replies])
    tokens_out = _mean([reply.tokens_out for reply in warm.replies]) or 0
    if tokens_in is None:
        lines.append("Tokens      unknown: the server counts none")
    else:
        lines.append(
            f"Tokens      {fewest * tokens_in:,.0f} to {most * tokens_in:,.0f} in, "
            f"{fewest * tokens_out:,.0f} to {most * tokens_out:,.0f} out"
        )
    cost = _mean([reply.cost_usd for reply in warm.replies])
    if cost is None:
        lines.append("Cost        unknown: give --price IN,OUT, if the server counts tokens")
    else:
        source = endpoint.meter.estimated_from or "what the server charged for the warm-up"
        lines.append(
            f"Cost        {money(fewest * cost)} to {money(most * cost)}, estimated from {source}"
        )
    latency = fmean(reply.latency_ms for reply in warm.replies[1:] or warm.replies) / 1000
    hours = max(latency / max(1, at_once), endpoint.seconds_between_requests) / 3600
    time = f"{_hours(fewest * hours)} to {_hours(most * hours)} hours"
    return [*lines, f"Time        {time}, with {count(at_once, 'request')} at once"]


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.001 else "0"
