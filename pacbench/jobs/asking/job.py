"""The one path that every job takes with its player, in a suite as on its own.

It warms the player up, checks it against any stored answers, asks the rest within the budget, and
checks it again.
"""

import sys
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Protocol

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import listing
from pacbench.errors import BudgetError, ChangedModelError, EndpointError, UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.replay.overrides import CHANGING_MODEL, REUSE, SLOW
from pacbench.game.replay.player_info import CHECKPOINT_KEYS, PlayerInfo
from pacbench.game.replay.records import Settings, notes_fields
from pacbench.jobs.asking.answer_log import AnswerLog, Line
from pacbench.jobs.asking.forecast import (
    QUESTIONS_A_GAME,
    Forecast,
    Remaining,
    avoid_queueing,
    forecast_from,
)
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, StoredAnswers, names_in
from pacbench.jobs.asking.same_model import QUESTIONS, Doubt, ModelCheck, change_of_name
from pacbench.player_settings import NOTES
from pacbench.players.overrides import ALLOWABLE, Overrides
from pacbench.players.player import JobContext, Player
from pacbench.players.spending import Budget
from pacbench.players.warmup import WarmUp, check_speed

MOST_AT_ONCE = 400

_WORTH_A_CHECK = 5  # new answers

Allow = str | Iterable[str]


class Terms(NamedTuple):
    """What a user allows one job: how much at once, at what cost, and with which overrides."""

    parallel: int | None
    budget: Budget
    allowed: frozenset[str]

    def allowing(self, *names: str) -> "Terms":
        return self._replace(allowed=self.allowed.union(names))

    def timed(self, clock: str | None, deadline_ms: int | None) -> "Terms":
        """Allows a slow model if the user has named the deadline or the realtime clock."""
        return self.allowing(SLOW) if clock == REALTIME or deadline_ms is not None else self


def terms_of(parallel: int | None, max_cost: float | None, allow: Allow, reuse: bool) -> Terms:
    """Checks a job's arguments. Raises UsageError or TypeError for a senseless one."""
    if parallel is not None:
        parallel = options.whole_number("parallel", parallel, 1, MOST_AT_ONCE)
    if not isinstance(reuse, bool):
        raise options.wrong_type("reuse", reuse, "True or False")
    allowed = options.some_of("allow", allow, ALLOWABLE).union([REUSE] * reuse)
    return Terms(parallel, Budget(checked_max_cost(max_cost)), frozenset(allowed))


def checked_max_cost(max_cost: float | None) -> float | None:
    if max_cost is not None and not options.number("max_cost", max_cost, 0):
        raise UsageError(f"{option('max_cost')} must be more than 0")
    return max_cost


class Work(Protocol):
    """A job's output, with what it holds and what it lacks: games, a quiz or an audit."""

    settings: Settings  # Including what the warm-up of its stored answers settled on.
    price: tuple[float, ...] | None  # What the user gave for its stored answers.
    has_results: bool  # Whether it holds answers that another model must not push aside.
    is_timed: bool

    def remaining(self) -> Remaining: ...

    def stored(self) -> StoredAnswers:
        """Returns answers to check a model against, including any that this job has added."""

    def place(self) -> str:
        """Names its stored answers, for a message."""

    def how_to_start_again(self) -> str: ...

    def start_again(self, cause: str, notifier: Notifier) -> None:
        """Sets aside the stored answers, which are another model's and are no results."""

    async def ask(self, job: "Job") -> None:
        """Takes up the stored answers, and asks the rest."""

    def set_aside_new(self) -> Path | None:
        """Moves what `ask` has added to a hidden folder, and returns that. None means it stays."""

    def what_is_kept(self) -> str | None: ...

    def what_is_lost(self) -> str | None: ...


@dataclass
class KnownModel:
    """A model's names and checkpoint, which all the jobs of one player in a suite must match."""

    names: set[str] = field(default_factory=set)  # That its server has given it.
    checkpoint: PlayerInfo | None = None  # Only the revisions and the dtype of `hf/` count.


class Job:
    """Runs one player on one output. With `known`, the caller checks the model, for many jobs."""

    def __init__(
        self,
        player: Player,
        notifier: Notifier,
        terms: Terms,
        *,
        is_quiz: bool = False,
        known: KnownModel | None = None,
    ) -> None:
        at_once = terms.parallel or (player.positions_at_once if is_quiz else player.games_at_once)
        self.notifier = notifier
        self.overrides = Overrides(notifier, terms.allowed)
        self.session = player.session(
            JobContext(notifier, at_once, terms.budget, self.overrides, bool(terms.parallel))
        )
        self.warm = WarmUp([])
        self._player, self._budget, self._known = player, terms.budget, known
        self._asker = Asker(self.session)
        self._logs: list[AnswerLog] = []

    async def run(self, work: Work) -> None:
        """Asks what the work lacks. Raises ChangedModelError rather than mix two models."""
        async with self._running(work.price, work):
            await self._prepare(work)
            answers_before = self.session.answers
            await work.ask(self)
            has_asked = self.session.answers > answers_before
            if has_asked and self._player.may_change_in_a_job and self._checks_the_model():
                require_no_change(await self._doubt([work.stored()], None), [work])

    async def check(
        self,
        work: Work,
        stored: Sequence[StoredAnswers],
        remaining: Remaining | None,
        questions: int,
        more_checks: int,
    ) -> Doubt | None:
        """Checks the model against stored answers to the same prompt, and asks nothing new.

        `remaining` is what will be asked afterwards, and None at the end of a job. The budget must
        also cover that many `more_checks`, and a warm-up for each job that is still to come.
        """
        if self._may_change() or not any(each.replies() for each in stored):
            return None
        async with self._running(work.price):
            with self._unless_reused(remaining is None):
                await self._warm_up(work.settings, is_timed=False)
                warm_ups = more_checks + (remaining is not None and not remaining.is_nothing)
                later_usd = warm_ups * (self.session.meter.spent.usd or 0)
                later_usd += more_checks * questions * (self._answer_usd or 0)
                return await self._doubt(stored, remaining, questions, later_usd)
        return None

    async def forecast(
        self, settings: Settings, remaining: Remaining, price: tuple[float, ...] | None = None
    ) -> Forecast:
        """Warms the player up, and estimates the cost and the time of what remains."""
        is_timed = remaining.games is not None
        async with self._running(price):
            await self._warm_up(settings, is_timed=is_timed)
        if not self.warm.replies:
            raise UsageError("a forecast is for endpoints and chat functions, which have a warm-up")
        if is_timed:
            check_speed(self.warm, settings, Overrides(self.notifier, [SLOW]), self.notifier)
        return forecast_from(self.warm, self.session, remaining)

    def log(self, path: Path, header: Line, stored: Iterable[Line] = ()) -> AnswerLog:
        notes = notes_fields(self.session.meter.price, self.overrides.used)
        self._logs.append(log := AnswerLog(path, header | notes, stored))
        self._closing.callback(log.close)
        return log

    def asker(self, *, is_timed: bool = False) -> Asker:
        """Returns a new Asker, and keeps it, so that an outage's last failures can be dropped."""
        self._asker = Asker(self.session, is_timed=is_timed)
        return self._asker

    @asynccontextmanager
    async def _running(
        self, earlier_price: tuple[float, ...] | None, work: Work | None = None
    ) -> AsyncIterator[None]:
        """Opens the session. Whatever stops it, its user hears what was kept and what it cost."""

        def notes() -> list[str]:
            spent = [] if self._budget.is_a_part else self.session.meter.spent.lines()
            if work is None:
                return spent
            kept = None if isinstance(sys.exception(), ChangedModelError) else work.what_is_kept()
            resume = kept and f"Kept {kept}. Run the same {options.job()} to resume."
            return [*filter(None, [resume, work.what_is_lost()]), *spent]

        if self.session.meter.price is None and earlier_price:
            self.session.meter.price = earlier_price
            price, flag = ",".join(f"{each:g}" for each in earlier_price), option("price")
            self.notifier.say(f"The {flag} of the earlier answers still applies: {price}.")
        with self.notifier.if_stopped(notes), ExitStack() as self._closing:
            try:
                async with self.session:
                    yield
            except EndpointError as error:
                if self._asker.failures_in_a_row and not isinstance(error, BudgetError):
                    for log in self._logs:
                        log.forget_last_failures()
                raise

    async def _prepare(self, work: Work) -> None:
        """Does all that could stop the job, before it buys an answer."""
        remaining = work.remaining()
        with self._unless_reused() if remaining.is_nothing else nullcontext():
            await self._warm_up(work.settings, is_timed=work.is_timed)
            if self.warm.replies and work.is_timed and not remaining.is_nothing:
                check_speed(self.warm, work.settings, self.overrides, self.notifier)
            doubt = self._checks_the_model() and await self._doubt([work.stored()], remaining)
            if doubt:
                require_same_model(doubt, [work], self.notifier)
        if self.warm.replies and not remaining.is_nothing:
            await self._plan(work.settings, remaining)

    async def _plan(self, settings: Settings, remaining: Remaining) -> None:
        """Settles how many games to play at once, and says what a paid job will cost."""
        session, answer_usd = self.session, self._answer_usd
        if remaining.least_answers > 1:
            self._budget.promise(self._least_usd(remaining), "finishing one game of this agent")
            if answer_usd and self._budget.is_limited:  # Or the budget could cut them all short.
                games = self._budget.left_usd / (QUESTIONS_A_GAME[1] * answer_usd)
                session.at_once = max(1, min(session.at_once, int(games)))
        if session.info.memory == NOTES and not any(reply.notes for reply in self.warm.replies):
            self.notifier.warn(
                "the model wrote no note in the warm-up, so it may play with no memory. A server "
                f"that enforces the schema of {option('prompt', 3)} makes it write one."
            )
        if remaining.games:
            await avoid_queueing(session, self.warm, settings, remaining.games)
        expected = forecast_from(self.warm, session, remaining)
        if answer_usd or (expected.tokens_in and answer_usd is None and not self._player.is_free):
            unlimited = f" Nothing limits its cost without {option('max_cost')}."
            self.notifier.announce(expected._summary() + unlimited * (not self._budget.is_limited))

    async def _warm_up(self, settings: Settings, *, is_timed: bool) -> None:
        known = self._known or KnownModel()
        self.session.info = self.session.info.resuming(settings.player)
        if known.checkpoint and not settings.player.revision:
            pinned = {key: getattr(known.checkpoint, key) for key in CHECKPOINT_KEYS}
            settings = settings._replace(player=replace(settings.player, **pinned))
        self.warm = await self.session.warm_up(settings, is_timed=is_timed)
        names = names_in(self.warm.replies)
        change = change_of_name(known.names, names)
        if change and not self.overrides.excuses(CHANGING_MODEL, change):
            raise ChangedModelError(f"{change}, and one row of a report is for one model")
        known.names |= names
        known.checkpoint = self.session.info
        self.session.served_by = set(known.names)

    async def _doubt(
        self,
        stored: Sequence[StoredAnswers],
        remaining: Remaining | None,
        questions: int = QUESTIONS,
        later_usd: float = 0,  # The cost of the checks and warm-ups that must follow this one.
    ) -> Doubt | None:
        """Checks the model. Returns None if it is the same, or an override excuses the doubt."""
        is_at_the_end = remaining is None

        def afford(asked: Sequence[Recorded], times: float) -> None:
            if answer_usd := self._answer_usd:
                usd = times * sum(max(answer_usd, e.decision.reply.cost_usd or 0) for e in asked)
                then_usd = 0.0
                if remaining and not remaining.is_nothing:
                    # Where players compete for a budget, keep as much again for new answers.
                    few_usd = min(_WORTH_A_CHECK, remaining.questions[0]) * answer_usd
                    shared_usd = usd * self._budget.is_contested
                    then_usd = max(self._least_usd(remaining), few_usd, shared_usd)
                task = "checking that the model is the same" + ", and going on," * bool(then_usd)
                self._budget.promise(usd + then_usd + later_usd, task)

        with self._unless_reused(is_at_the_end):
            doubt = await ModelCheck(self.session, questions, afford, is_at_the_end).doubt(stored)
            if doubt and (doubt.is_certain or not self._excuses_reuse(doubt.cause, is_at_the_end)):
                return doubt
        return None

    def _checks_the_model(self) -> bool:
        return not self._may_change() and self._known is None

    def _may_change(self) -> bool:
        cause = "nothing checks that the model stays the same"
        return self.overrides.excuses(CHANGING_MODEL, cause)

    @contextmanager
    def _unless_reused(self, is_at_the_end: bool = False) -> Iterator[None]:
        """Stops the job if the check inside cannot be made, unless the user has given `reuse`."""
        try:
            yield
        except EndpointError as error:
            if not self._excuses_reuse(str(error), is_at_the_end):
                hint = f"To go on even if the model cannot be checked, add {option('reuse', True)}."
                if hint not in getattr(error, "__notes__", ()):
                    error.add_note(hint)
                raise

    def _excuses_reuse(self, cause: str, is_at_the_end: bool) -> bool:
        if is_at_the_end and REUSE not in self.overrides.used:  # It is too late for the headers.
            return False
        text = f"the answers are taken to be one model's, though no check shows that: {cause}"
        return self.overrides.excuses(REUSE, text)

    @property
    def _answer_usd(self) -> float | None:
        """The mean cost of the warm-up's answers."""
        costs = [reply.cost_usd for reply in self.warm.typical if reply.cost_usd is not None]
        return fmean(costs) if costs else None

    def _least_usd(self, remaining: Remaining) -> float:
        """Returns the least that must be spent before any new answer is kept."""
        answer_usd = self._answer_usd
        return max(remaining.least_answers * answer_usd, remaining.least_usd) if answer_usd else 0


def require_same_model(doubt: Doubt, works: Sequence[Work], notifier: Notifier) -> None:
    """Acts on the first check's doubt. Another model may start again if no result is at stake."""
    if not doubt.is_certain:
        raise _cannot_tell(doubt, works[0])
    work = next((each for each in works if each.has_results), None)
    if work and not doubt.spares_results:
        raise another_models(work, doubt.cause)
    for work in works:
        work.start_again(doubt.cause, notifier)


def another_models(work: Work, cause: str) -> ChangedModelError:
    problem = f"{cause}, so {work.place()} seem to be another model's"
    return ChangedModelError(f"{problem}. {work.how_to_start_again()}")


def require_no_change(doubt: Doubt | None, works: Sequence[Work]) -> None:
    """Acts on the last check's doubt. If the model has changed, the new answers are set aside."""
    if doubt and not doubt.is_certain:
        raise _cannot_tell(doubt, works[0])
    if doubt:
        moved = [work.set_aside_new() for work in works]
        if not any(moved):
            raise ChangedModelError(
                f"{doubt.cause}, so it seems to have changed during this {options.job()}, and "
                f"{works[0].place()} may be of two models. {works[0].how_to_start_again()}"
            )
        folders = listing(list(map(str, moved)))
        raise ChangedModelError(
            f"{doubt.cause}, so it seems to have changed during this {options.job()}. The new "
            f"answers may be of two models, so they have moved to {folders}. Keep the model as it "
            f"is, and run the same {options.job()}. If it is meant to change as it plays, add "
            + option("allow", CHANGING_MODEL)
        )


def _cannot_tell(doubt: Doubt, work: Work) -> ChangedModelError:
    return ChangedModelError(
        f"{doubt.cause}, which may be chance or may be another model. Run the same {options.job()} "
        f"to check again. If {work.place()} are all this model's, add {option('reuse', True)}. "
        + work.how_to_start_again()
    )
