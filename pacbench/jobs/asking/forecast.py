"""Plans the rest of a job from its warm-up: how many games at once, its cost and its time."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple, Self

from pacbench._util.options import option
from pacbench._util.text import count, money
from pacbench.analysis.totals import percentile
from pacbench.game.referee import PAUSED, Reply
from pacbench.game.replay.overrides import QUEUEING
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.result import JobResult
from pacbench.player_settings import HISTORY, NOTES
from pacbench.players.player import PlayerSession
from pacbench.players.prices import Usage
from pacbench.players.warmup import NEAR_THE_DEADLINE, WarmUp, questions_to_ask_at_once
from pacbench.prompts.questions.memory import NOTE_TOKENS

# From the leaderboard's weakest entry to its strongest: a model that lives longer is asked more.
QUESTIONS_A_GAME = (20, 360)

ALWAYS_FREE_MS = 300  # On the realtime clock, no corridor is shorter.
_USUAL_PRICE_OUT = 5  # times the price in
_QUEUE_TRIALS = 2  # One slow answer may be chance.

Span = tuple[float, float]


class Remaining(NamedTuple):
    """What is still to be asked."""

    questions: tuple[int, int]  # The fewest and the most that are likely.
    games: int | None = None  # None for a quiz or an audit.
    # The least that must be bought before anything is kept. For an agent, that is a whole game.
    least_answers: float = 1
    least_usd: float = 0

    @classmethod
    def of(cls, games: int) -> Self:
        fewest, most = QUESTIONS_A_GAME
        return cls((games * fewest, games * most), games)

    @property
    def is_nothing(self) -> bool:
        return not self.questions[1]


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
        at_once = count(self.parallel, "request")
        yield f"Time        {time_text(self.hours)}, with {at_once} at once"
        yield from self._spent.lines()

    def _summary(self) -> str:
        size, time = _range_text(f"{end:,}" for end in self.questions), time_text(self.hours)
        return f"Forecast: {size} questions, {cost_text(self.cost_usd)}, and {time}."


def forecast_from(warm: WarmUp, session: PlayerSession, remaining: Remaining) -> Forecast:
    """Scales the warm-up to what remains. An exact count gets a range from half to double."""
    replies, (questions, games, *_) = warm.typical, remaining
    fewest, most = questions
    low, high = (fewest / 2, most * 2) if fewest == most else questions
    at_once = session.at_once if games is None else min(session.at_once, games)

    def span(values: Iterable[float | None], growth: float = 0) -> Span | None:
        known = [value for value in values if value is not None]
        return (low * fmean(known), high * (fmean(known) + growth)) if known else None

    # A game's first notes are short, and its later ones may be as long as they can be.
    note_tokens = NOTE_TOKENS if session.info.memory == NOTES else 0
    note_usd = _cost_of_more(replies[-1], note_tokens, session) if note_tokens else 0
    cost = span((reply.cost_usd for reply in replies), note_usd)
    if games is None and session.info.memory == HISTORY:  # An audit's questions miss the cache.
        cost = span(_uncached_cost(replies[0], reply) for reply in replies)
    latency = fmean(reply.latency_ms for reply in warm.replies[1:] or replies) / 1000
    overlap = 1 if session.shares_its_time else max(1, at_once)
    hours = max(latency / overlap, session.seconds_between_requests) / 3600
    expected = Forecast(
        games=games,
        questions=questions,
        tokens_in=span((reply.tokens_in for reply in replies), note_tokens),
        tokens_out=span((reply.tokens_out for reply in replies), note_tokens),
        cost_usd=cost,
        cost_from=cost and (session.meter.estimated_from or "what the warm-up cost"),
        hours=(low * hours, high * hours),
        parallel=at_once,
    )
    expected._take_account(session)
    return expected


def _uncached_cost(first_of_a_block: Reply, reply: Reply) -> float | None:
    usd, tokens = first_of_a_block.cost_usd, first_of_a_block.tokens_in
    return usd * (reply.tokens_in or tokens) / tokens if usd and tokens else usd


def _cost_of_more(reply: Reply, tokens: int, session: PlayerSession) -> float:
    """Returns what so many more tokens, both in and out, would add to a reply's cost."""
    if reply.is_cost_estimated:
        return session.meter.estimate(Usage(tokens, tokens), reply, session.info.model) or 0
    weight = (reply.tokens_in or 0) + _USUAL_PRICE_OUT * (reply.tokens_out or 0)
    return (reply.cost_usd or 0) * tokens * (1 + _USUAL_PRICE_OUT) / weight if weight else 0


def _range_text(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def cost_text(cost: Span | None) -> str:
    return "an unknown cost" if cost is None else _range_text(map(money, cost))


def time_text(hours: Span) -> str:
    ends = (f"{end:,.0f}" if end >= 10 else f"{end:.2g}" if end >= 0.001 else "0" for end in hours)
    return "under a minute" if hours[1] < 1 / 60 else f"{_range_text(ends)} hours"


def seems_to_queue(together_ms: int, alone_ms: int) -> bool:
    return together_ms > 1.5 * alone_ms + 20


async def avoid_queueing(
    session: PlayerSession, warm: WarmUp, settings: Settings, games: int
) -> None:
    """Lowers `parallel` to 1 if queueing would cost points, unless the user set it."""
    at_once, alone_ms = min(session.at_once, games), warm.slowest_ms
    free_ms = NEAR_THE_DEADLINE * settings.deadline_ms
    free_ms = free_ms if settings.clock == PAUSED else min(free_ms, ALWAYS_FREE_MS)
    if session.shares_its_time or at_once == 1 or at_once * alone_ms <= free_ms:
        return
    questions = iter(questions_to_ask_at_once(settings, _QUEUE_TRIALS * at_once))
    for _ in range(_QUEUE_TRIALS):
        replies = await Asker(session).ask_each(islice(questions, at_once))
        together_ms = percentile((reply.latency_ms for reply in replies), 80)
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
