"""A model behind HTTP. Its mistakes are part of the game; its outages are waited out."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import orjson

from pacbench.errors import EndpointError
from pacbench.players.access import Access
from pacbench.players.interpreter import Interpreter, complaint
from pacbench.players.protocols.base import Exchange, Protocol
from pacbench.players.protocols.failures import Failure, Kind
from pacbench.players.transport import NoResponseError, Transport
from pacbench.referee import TIMEOUT, Referee, Reply
from pacbench.replay.player import Player

_RUN_ON_SECONDS = 6  # A late request may finish, so that it does not make the next one late too.
_QUICK_RETRIES = 2
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5
_START_UP_SECONDS = 3  # For a server that was launched along with us and does not listen yet.


@dataclass
class _Outage:
    cause: str
    retry_after: float = 0
    is_unreachable: bool = False


class Endpoint:
    def __init__(
        self,
        access: Access,
        protocol: Protocol,
        patience: float = 60,
        max_rpm: float | None = None,
        games_at_once: int = 1,
        say: Callable[[str], None] = lambda remark: None,
        thought_length: int = 0,
    ) -> None:
        self.access = access
        self.protocol = protocol
        self._interpreter = Interpreter(protocol, access, thought_length)
        self.patience = patience
        self.games_at_once = games_at_once
        self._interval = 60 / max_rpm if max_rpm else 0
        self._next_slot = 0.0
        self._has_replied = False
        self._quiet_until = 0.0
        self.say = say

    async def __aenter__(self) -> Self:
        headers = self.protocol.headers(self.access.key) | self.access.headers
        self._transport = Transport(self.access, headers, self.games_at_once)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def ask(self, referee: Referee, player: Player) -> Reply:
        return (await self._exchange(referee, player, referee.deadline_ms, _RUN_ON_SECONDS)).reply

    async def ask_untimed(self, referee: Referee, player: Player) -> Exchange:
        """For warming up and auditing, where a slow answer is still an answer."""
        limit_ms = max(self.patience * 1000, referee.deadline_ms + _RUN_ON_SECONDS * 1000)
        return await self._exchange(referee, player, int(limit_ms), 0)

    async def _exchange(
        self, referee: Referee, player: Player, deadline_ms: int, run_on: float
    ) -> Exchange:
        body = orjson.dumps(self.protocol.request(referee, player))
        outages = server_errors = 0
        outage_began = math.inf
        while True:
            await self._pace()
            result = await self._attempt(body, referee, player, deadline_ms, run_on)
            if isinstance(result, _Outage):
                outage_began = min(outage_began, time.monotonic())
                await self._back_off(result, outages, time.monotonic() - outage_began)
                outages += 1
            elif (
                result.failure
                and result.failure.kind is Kind.CRASH
                and server_errors < _QUICK_RETRIES
            ):
                server_errors += 1
                await asyncio.sleep(_FIRST_PAUSE_SECONDS)
            else:
                result.reply.retries = outages + server_errors
                return result

    async def _pace(self) -> None:
        if self._interval:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + self._interval
            await asyncio.sleep(slot - now)

    async def _back_off(self, outage: _Outage, earlier_tries: int, waited: float) -> None:
        where = self.access.shown
        is_absent = outage.is_unreachable and not self._has_replied
        left = (min(self.patience, _START_UP_SECONDS) if is_absent else self.patience) - waited
        if left <= 0 and is_absent:
            raise EndpointError(
                f"nothing answers at {where} ({outage.cause}): start the server, or check the URL"
            )
        if left <= 0:
            raise EndpointError(
                f"{where} has been unavailable for {self.patience:g} s ({outage.cause}): "
                "look at the server's log, raise --patience, or for a rate limit, set --max-rpm"
            )
        if outage.retry_after > self.patience:
            raise EndpointError(
                f"{where} asks for a pause of {outage.retry_after:.0f} s ({outage.cause}): "
                "come back then, or raise --patience"
            )
        pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(earlier_tries, 10), _LONGEST_PAUSE_SECONDS)
        if waited + outage.retry_after > _START_UP_SECONDS and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + self.patience
            self.say(f"Waiting up to {left:.0f} s more for {where}: {outage.cause}.")
        await asyncio.sleep(max(outage.retry_after, min(pause, left)))

    async def _attempt(
        self, body: bytes, referee: Referee, player: Player, deadline_ms: int, run_on: float
    ) -> Exchange | _Outage:
        try:
            response = await self._transport.post(body, deadline_ms / 1000 + run_on)
        except NoResponseError as error:
            if error.waited_ms is None or error.waited_ms < deadline_ms:
                return _Outage(str(error), is_unreachable=error.waited_ms is None)
            return Exchange(player, Reply(TIMEOUT, deadline_ms, detail=str(error)))
        self._has_replied = True
        exchange = self._interpreter.exchange(response, referee, player)
        failure, reply = exchange.failure, exchange.reply
        if failure and failure.kind is Kind.OUTAGE:
            return _Outage(self.access.for_message(complaint(failure)), failure.retry_after)
        if failure and failure.kind is Kind.FATAL and not (failure.is_negotiable and not run_on):
            raise self.stop_for(failure)
        if reply.latency_ms > deadline_ms and not failure:
            reply.outcome, reply.is_late = TIMEOUT, True
            reply.odds = reply.choice = reply.detail = None
        reply.latency_ms = min(reply.latency_ms, deadline_ms)
        return exchange

    def stop_for(self, failure: Failure) -> EndpointError:
        cause = self.access.for_message(complaint(failure))
        return EndpointError(f"{self.access.shown} answered {cause}: {failure.advice}")
