"""An `hf/` model during one job. The warm-up loads and checks it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from pacbench._util.options import option
from pacbench._util.portal import in_callers_thread
from pacbench.errors import UsageError
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.overrides import THINKING_OFF
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.players.hf.answering import Answerer
from pacbench.players.hf.batching import Batcher
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext
from pacbench.players.warmup import WarmUp

if TYPE_CHECKING:
    from pacbench.players.hf.model import LoadedModel


class Loaded(NamedTuple):
    model: "LoadedModel"
    info: PlayerInfo  # With its revisions and its dtype.
    via: str


Load = Callable[[PlayerInfo, PlayerInfo | None], Loaded]  # Takes its header, and any earlier one.


class HfSession(LocalSession):
    shares_its_time = True
    _answerer: Answerer  # From the first warm-up on.

    def __init__(
        self, info: PlayerInfo, context: JobContext, load: Load, thought_length: int, is_audit: bool
    ) -> None:
        if context.budget.is_limited and not context.budget.is_a_part:
            flag = option("max_cost")
            raise UsageError(f"{flag} is for endpoints, not for a model that runs here")
        super().__init__(info, context._replace(at_once=1))
        self._load, self._thought_length, self._is_audit = load, thought_length, is_audit
        self._parallel = context.at_once if context.is_parallel_chosen else None
        self._batcher = Batcher(self._replies_in_the_thread)
        self._thread = ThreadPoolExecutor(1)  # So that Ctrl-C is heard in the middle of a batch.
        self._ms_a_token_alone = 0.0
        self._is_timed = False

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if hasattr(self, "_answerer"):
            self._answerer.model.writer.is_abandoned.set()
        self._batcher.close()
        self._thread.shutdown(cancel_futures=True)
        vars(self).pop("_answerer", None)  # A traceback would keep it on the GPU.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        if not hasattr(self, "_answerer"):
            await in_callers_thread(lambda: self._prepare(settings))  # Where Ctrl-C can stop it.
        self.at_once = 1
        found = await self._warm_up_in_words(settings)
        self._ms_a_token_alone = min(r.latency_ms / (r.tokens_out or 1) for r in found.replies)
        size = self._answerer.batch_size(settings.clock, self._parallel)
        self.at_once = self._answerer.most_in_a_batch = size
        self._is_timed = is_timed
        return found

    def _prepare(self, settings: Settings) -> None:
        earlier = None if settings.player == self.info else settings.player
        model, self.info, self.via = self._load(self.info, earlier)
        self._answerer = Answerer(model, self.info, self._thought_length, self.notifier)
        if self._answerer.has_thinking_off:
            self.overrides.note([THINKING_OFF])
        self._answerer.fit(settings, is_settled=bool(earlier or self._is_audit))

    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        """Answers one question. The reply never counts as blank, as no provider can drop it."""
        if self.at_once == 1:
            return await in_callers_thread(lambda: self._answerer.replies([referee])[0]), False
        reply = await self._batcher.ask(referee)
        # An audit asks each question alone, so only its time alone may decide a timeout.
        alone_ms = self._ms_a_token_alone * (reply.tokens_out or 1)
        if self._is_timed and max(alone_ms, reply.latency_ms) > referee.deadline_ms:
            (reply,) = await self._replies_in_the_thread([referee])
        return reply, False

    async def _replies_in_the_thread(self, referees: Sequence[Referee]) -> list[Reply]:
        return await asyncio.wrap_future(self._thread.submit(self._answerer.replies, referees))
