"""A model behind HTTP. Its mistakes are part of the game; its outages are waited out.

Where a failure could be either, a control question decides: one that the model has answered before.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from pacbench.errors import EndpointError
from pacbench.players.player import Terms, held_to_deadline
from pacbench.players.spending import Meter
from pacbench.players.warmup import CONTROL_TRIES
from pacbench.providers.access import Access
from pacbench.providers.decoding import Decoder, complaint
from pacbench.providers.heartbeat import STALL_SECONDS, Heartbeat
from pacbench.providers.outages import Limits, OutageWait
from pacbench.providers.protocols.base import Exchange, Protocol
from pacbench.providers.protocols.failures import Failure, Kind
from pacbench.providers.transport import NoResponseError, Transport
from pacbench.referee import ERROR, REALTIME, TIMEOUT, Referee, Reply
from pacbench.replay.player_info import PlayerInfo

_RUN_ON_SECONDS = 6  # A late reply shows that the model is only slow, so it is waited for.
_TRIES_BEFORE_CONTROL = 3
_TRIES_WITH_NO_CONTROL = 5
_STALLED = Failure(Kind.OUTAGE, None, "this machine stalls while the answers are timed")


class Control(NamedTuple):
    question: Referee
    player: PlayerInfo
    slowest_ms: int  # Of the warm answers.


@dataclass
class _Question:
    """One question, and what its tries have shown so far."""

    referee: Referee
    player: PlayerInfo
    limit_seconds: float
    is_timed: bool = False
    is_control: bool = False
    retries: int = 0
    pauses: int = 0
    crashes: int = 0
    has_passed_control: bool = False
    outage_began: float | None = None
    is_recovering: bool = False


class Connection:
    def __init__(
        self, access: Access, protocol: Protocol, limits: Limits, terms: Terms, meter: Meter
    ) -> None:
        self.access = access
        self.protocol = protocol
        self.meter = meter
        self.control: Control | None = None  # The warm-up finds one.
        self.seconds_between_requests = 60 / limits.max_rpm if limits.max_rpm else 0
        self._at_once = terms.at_once
        self._decoder = Decoder(protocol, access, limits.thought_length)
        self._outage_wait = OutageWait(limits.patience, access.shown, terms.say)
        self._next_slot = 0.0
        self._was_reached = False

    def open(self) -> None:
        """It needs a running event loop."""
        headers = self.protocol.headers(self.access.key) | self.access.headers
        self._transport = Transport(self.access, headers, self._at_once)
        self._heartbeat = Heartbeat()

    async def close(self) -> None:
        self._heartbeat.stop()
        await self._transport.close()

    async def ask(self, referee: Referee, player: PlayerInfo) -> Reply:
        question = _Question(referee, player, self._limit_seconds(referee), is_timed=True)
        exchange = await self._settle(question)
        reply = exchange.reply
        if not exchange.failure:
            return held_to_deadline(reply, referee.deadline_ms)
        is_timeout = reply.outcome == TIMEOUT
        reply.latency_ms = (
            referee.deadline_ms if is_timeout else min(reply.latency_ms, referee.deadline_ms)
        )
        return reply

    async def ask_untimed(self, referee: Referee, player: PlayerInfo) -> Exchange:
        """For warming up and auditing, where a slow answer is still an answer."""
        limit_seconds = max(self._outage_wait.seconds, self._limit_seconds(referee))
        return await self._settle(_Question(referee, player, limit_seconds))

    async def is_well(self) -> bool:
        """Whether it still answers the control question."""
        for _ in range(CONTROL_TRIES):
            if (await self._ask_control()).is_answer:
                return True
        return False

    def stop_for(self, failure: Failure) -> EndpointError:
        return EndpointError(
            f"{self.access.shown} answered {self._cause(failure)}: {failure.advice}"
        )

    def _limit_seconds(self, referee: Referee) -> float:
        slowest_ms = self.control.slowest_ms if self.control else 0
        run_on = max(_RUN_ON_SECONDS, referee.deadline_ms / 1000, 2 * slowest_ms / 1000)
        return referee.deadline_ms / 1000 + run_on

    async def _settle(self, question: _Question) -> Exchange:
        body = orjson.dumps(self.protocol.request(question.referee, question.player))
        while not await self._stands(question, exchange := await self._attempt(question, body)):
            question.retries += 1
        exchange.reply.retries = question.retries
        return exchange

    async def _stands(self, question: _Question, exchange: Exchange) -> bool:
        """Whether this is the model's own doing. If not, it waits before the next try."""
        failure = exchange.failure
        if failure is None or failure.kind is Kind.REFUSAL:
            # A server that has just come back may still have been loading.
            was_recovering, question.is_recovering = question.is_recovering, False
            return not (was_recovering and self._is_late(question, exchange.reply))
        if failure.kind is Kind.FATAL:
            if failure.is_negotiable and self.control is None:
                return True
            raise self.stop_for(failure)
        was_down = failure.status in (None, 502, 503) and failure.kind is not Kind.SILENCE
        question.is_recovering = was_down and failure is not _STALLED
        if failure.kind is Kind.OUTAGE:
            await self._wait_out(question, failure)
            return False
        return await self._is_the_models_crash(question, failure)

    async def _is_the_models_crash(self, question: _Question, failure: Failure) -> bool:
        """Only if it fails again between two control questions that are answered."""
        if question.is_control:
            return True
        question.crashes += 1
        tries = _TRIES_BEFORE_CONTROL if self.control else _TRIES_WITH_NO_CONTROL
        if failure.kind is Kind.CRASH and question.crashes < tries:
            await self._outage_wait.pause(
                self._cause(failure), question.retries, failure.retry_after
            )
            return False
        if self.control is None:
            return True
        while not (control := await self._ask_control()).is_answer:
            question.has_passed_control = False
            await self._wait_out(question, control.failure or failure)
        had_passed, question.has_passed_control = question.has_passed_control, True
        return had_passed

    async def _ask_control(self) -> Exchange:
        assert self.control is not None
        referee, player, _ = self.control
        question = _Question(referee, player, self._limit_seconds(referee), is_control=True)
        return await self._settle(question)

    async def _wait_out(self, question: _Question, failure: Failure) -> None:
        now, cause = self._heartbeat.awake_seconds(), self._cause(failure)
        if question.outage_began is None:
            question.outage_began = now
        began = question.outage_began
        left = self._outage_wait.time_left(cause, began, now, is_absent=not self._was_reached)
        self._outage_wait.announce(cause, now - began + failure.retry_after, left, now)
        question.pauses += 1
        await self._outage_wait.pause(cause, question.pauses - 1, failure.retry_after, left)

    async def _attempt(self, question: _Question, body: bytes) -> Exchange:
        await self._pace()
        self.meter.require_funds()
        stalls = self._heartbeat.stalls()
        try:
            response = await self._transport.post(body, question.limit_seconds)
        except NoResponseError as error:
            has_stalled = self._heartbeat.stalls() > stalls
            exchange = self._without_response(question, error)
        else:
            has_stalled = self._heartbeat.stalls() > stalls
            self._was_reached = True
            exchange = self._decoder.exchange(response, question.referee, question.player)
        self._charge(exchange)
        if has_stalled and self._is_spoilt_by_a_stall(question, exchange):
            return exchange._replace(failure=_STALLED)
        return exchange

    def _without_response(self, question: _Question, error: NoResponseError) -> Exchange:
        if error.waited_ms is None:
            kind = Kind.OUTAGE
        elif error.is_silence:
            kind = Kind.SILENCE
        else:  # Many servers drop the connection when their handler crashes.
            kind = Kind.CRASH if self.control else Kind.OUTAGE
        self._was_reached |= error.waited_ms is not None
        outcome = TIMEOUT if kind is Kind.SILENCE else ERROR
        reply = Reply(outcome, error.waited_ms or 0, detail=str(error))
        return Exchange(question.player, reply, failure=Failure(kind, None, str(error)))

    def _is_spoilt_by_a_stall(self, question: _Question, exchange: Exchange) -> bool:
        """An answer is not bought again where its timing makes no difference."""
        if exchange.failure:
            return exchange.failure.kind is Kind.SILENCE
        if exchange.reply.latency_ms < STALL_SECONDS * 1000:  # It came before, or after.
            return self._is_late(question, exchange.reply)
        is_clock_running = question.is_timed and question.referee.clock == REALTIME
        return is_clock_running or self._is_late(question, exchange.reply)

    def _is_late(self, question: _Question, reply: Reply) -> bool:
        return question.is_timed and reply.latency_ms > question.referee.deadline_ms

    def _charge(self, exchange: Exchange) -> None:
        self.meter.charge(exchange.reply, exchange.usage, exchange.player.model)
        was_worked_on = exchange.failure is None or exchange.failure.kind is Kind.SILENCE
        if exchange.reply.cost_usd is None and was_worked_on:
            self.meter.charge_unknown()

    def _cause(self, failure: Failure) -> str:
        return self.access.for_message(complaint(failure))

    async def _pace(self) -> None:
        if self.seconds_between_requests:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + self.seconds_between_requests
            await asyncio.sleep(slot - now)
