"""A player that answers in this process, held to the same rules as one behind HTTP."""

import time
from abc import abstractmethod
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Self

from pacbench._util.blocking import pause
from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.records import Settings
from pacbench.players import warmup
from pacbench.players.heartbeat import ThreadHeartbeat, is_spoilt_by_a_stall
from pacbench.players.player import USUAL_PATIENCE, PlayerSession, held_to_deadline
from pacbench.players.warmup import CONTROL_TRIES, TRIES_FOR_A_BLANK, WarmUp
from pacbench.prompts.reading import OUT_OF_ROOM

STALLS_IN_A_ROW = 3
_FIRST_PAUSE_SECONDS = 0.05


class BlankReplyError(Exception):
    """The reply shows no sign that the model tried, so its provider may have failed."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class LocalSession(PlayerSession):
    """Neither a stall of this process nor a provider's blank reply is scored."""

    _control: Referee | None = None
    _stalls_are_its_own = False

    @abstractmethod
    async def _answer(self, referee: Referee) -> Reply:
        """One try, with its latency. It may raise BlankReplyError."""

    async def __aenter__(self) -> Self:
        self._heartbeat = ThreadHeartbeat()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._heartbeat.stop()

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        retries = 0
        for stalls in count(1):
            started = time.perf_counter()
            reply = await self._unless_blank(referee)
            retries += reply.retries
            matters = is_timed and is_spoilt_by_a_stall(referee, reply.latency_ms)
            if not matters or self._stalls_are_its_own:
                break
            if not self._heartbeat.has_stalled_since(started):
                break
            # Native code that waits without letting other threads run looks just like a stall.
            self._stalls_are_its_own = stalls == STALLS_IN_A_ROW
            retries += 1
        reply.retries = retries
        return held_to_deadline(reply, referee.deadline_ms) if is_timed else reply

    async def _unless_blank(self, referee: Referee) -> Reply:
        """A blank is the model's own only between two control questions that are answered."""
        began, had_passed, retries = time.monotonic(), False, 0
        while True:
            try:
                reply = await self._answer(referee)
                break
            except BlankReplyError as blank:
                reply = blank.reply
            if retries + 1 >= (TRIES_FOR_A_BLANK if self._control else 2):
                has_passed = await self.is_well()
                if self._control is None or (has_passed and had_passed):
                    break
                if not has_passed and time.monotonic() - began > USUAL_PATIENCE:
                    raise EndpointError(
                        f"{self.info.model} has given only blank replies for {USUAL_PATIENCE} s, "
                        "even to a question that it answered before"
                    )
                had_passed = bool(has_passed)
            if not had_passed:
                await pause(_FIRST_PAUSE_SECONDS * 2 ** min(retries, 6))
            retries += 1
        reply.retries = retries
        return reply

    async def is_well(self) -> bool | None:
        if self._control is None:
            return None
        for _ in range(CONTROL_TRIES):
            with suppress(BlankReplyError):
                if (await self._answer(self._control)).outcome == ANSWER:
                    return True
        return False

    async def _warm_up_in_words(self, settings: Settings, is_timed: bool) -> WarmUp:
        """For a language model, which here has no parameters to settle."""
        ask = partial(self.ask, is_timed=False)
        found = await warmup.ask_warm_up_questions(ask, settings, is_written=True)
        await self._require_whole_warm_up(found, self.info)
        if found.control is None:
            failure = found.replies[-1].detail or ""
            idea = option("prompt", 2 if self.info.prompt == 1 else 1)
            if OUT_OF_ROOM in failure:
                idea += f" or a higher {option('max_tokens')}"
            raise EndpointError(
                f"{self.info.model} gave no usable answer to the warm-up: {failure}. "
                f"Try {idea}, or say how to answer with {option('system')}."
            )
        self._control = found.control
        if is_timed:
            warmup.warn_if_slow(found, settings, self.notifier)
        warmup.check_cost(self.meter, self.notifier)
        return found
