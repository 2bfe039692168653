"""What `record`, `quiz` and `audit` share: one player, its budget, and the logs of its answers."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import BudgetError, ChangedModelError, EndpointError, UsageError
from pacbench.game.replay.records import Settings, notes_fields
from pacbench.jobs.asking.answer_log import AnswerLog, Line
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded
from pacbench.jobs.asking.same_agent import change_of_agent
from pacbench.jobs.asking.same_model import change_of_model, names_in
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.prices import Price
from pacbench.players.warmup import WarmUp

MOST_AT_ONCE = 400


class Job:
    def __init__(
        self,
        player: Player,
        notifier: Notifier,
        parallel: int | None,
        max_cost: float | None,
        is_timing_chosen: bool = True,
        *,
        is_quiz: bool = False,
    ) -> None:
        if max_cost is not None and not options.number("max_cost", max_cost, 0):
            raise UsageError(f"{option('max_cost')} must be more than 0")
        at_once = player.positions_at_once if is_quiz else player.games_at_once
        if parallel is not None:
            at_once = options.whole_number("parallel", parallel, 1, MOST_AT_ONCE)
        context = JobContext(notifier, at_once, max_cost, is_timing_chosen, parallel is not None)
        self.session = player.session(context)
        self.notifier = notifier
        self.warm = WarmUp([])
        self._asker = Asker(self.session)
        self._logs: list[AnswerLog] = []

    @contextmanager
    def running(
        self,
        what_is_kept: Callable[[], str | None] = lambda: None,
        what_is_lost: Callable[[], str | None] = lambda: None,
    ) -> Iterator[None]:
        """Whatever stops the work inside, its answers are kept, and its user hears what it cost."""

        def notes() -> list[str]:
            kept = None if isinstance(sys.exception(), ChangedModelError) else what_is_kept()
            resume = [f"Kept {kept}. Run the same {options.job()} to resume."] if kept else []
            return [*resume, *filter(None, [what_is_lost()]), *self.session.meter.spent.lines()]

        with self.notifier.if_stopped(notes), ExitStack() as self._closing:
            try:
                yield
            except EndpointError as error:
                if self._asker.failures.length and not isinstance(error, BudgetError):
                    for log in self._logs:
                        log.forget_last_failures()
                raise

    def resume_price(self, earlier: Iterable[tuple[float, float] | None]) -> None:
        """A price that was given to an earlier job still holds."""
        if self.session.meter.price is None and (price := next(filter(None, earlier), None)):
            self.session.meter.price = Price(*price)
            self.notifier.say(
                f"The {option('price')} of the earlier answers still applies: "
                f"{price[0]:g},{price[1]:g}."
            )

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> None:
        self.warm = await self.session.warm_up(settings, is_timed=is_timed)
        self.session.served_by = names_in(self.warm.replies)

    async def change_of_model(self, *stores: Sequence[Recorded]) -> str | None:
        """No stored answer is used before this has found none. It follows the warm-up."""
        return await change_of_model(self.session, self.warm.replies, stores)

    async def change_of_agent(self, games: Sequence[Recorded]) -> str | None:
        """The same, for the turns of whole games that an agent played."""
        return await change_of_agent(self.session, self.warm.replies, games)

    def log(self, path: Path, header: Line, stored: Iterable[Line] = ()) -> AnswerLog:
        log = AnswerLog(path, header | notes_fields(self.session.meter.price), stored)
        self._logs.append(log)
        self._closing.callback(log.close)
        return log

    def asker(self, session: PlayerSession | None = None, *, is_timed: bool = False) -> Asker:
        """For the next of the job's questions."""
        self._asker = Asker(session or self.session, is_timed=is_timed)
        return self._asker
