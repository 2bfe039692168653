"""A model behind HTTP. Its mistakes are part of the game; its outages are waited out."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

import orjson

from pacbench.errors import EndpointError, UnusableAnswerError
from pacbench.players.access import Access
from pacbench.players.answers import (
    as_number,
    parse_json,
)
from pacbench.players.protocols.base import Exchange, Protocol
from pacbench.players.transport import NoResponseError, Response, Transport
from pacbench.referee import ERROR, INVALID, TIMEOUT, Referee, Reply, choose_move
from pacbench.replay.player import Player
from pacbench.replay.records import MAX_DETAIL_LENGTH

_RUN_ON_SECONDS = 6  # A late request may finish, so that it does not make the next one late too.
_QUICK_RETRIES = 2
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5
_START_UP_SECONDS = 3  # For a server that was launched along with us and does not listen yet.
_KEY_ADVICE = "put the key in PACBENCH_API_KEY, or name its variable with --api-key-env"
_FATAL = {
    401: _KEY_ADVICE,
    402: "the account needs credit",
    403: f"check that the key may use this model; {_KEY_ADVICE}",
    404: "check the URL's path, and --model",
}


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
    ) -> None:
        self.access = access
        self.protocol = protocol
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
            elif result.status == 500 and server_errors < _QUICK_RETRIES:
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
            return Exchange(Reply(TIMEOUT, deadline_ms, detail=str(error)))
        self._has_replied = True
        return self.judge(response, referee, player, deadline_ms)

    def judge(
        self, response: Response, referee: Referee, player: Player, deadline_ms: int
    ) -> Exchange | _Outage:
        """What a response amounts to. Raises EndpointError for one that stops the run."""
        document = parse_json(response.body or b"")
        status = (
            response.status == 200 and self.protocol.embedded_status(document)
        ) or response.status
        if status in _FATAL or 300 <= status < 400:
            advice = _FATAL.get(status) or "redirects are not followed, so give the final URL"
            cause = self.access.for_message(
                _complaint(status, response, self.protocol.error_text(document))
            )
            raise EndpointError(f"{self.access.shown} answered {cause}: {advice}")
        if status in (408, 429) or 500 < status < 600:
            cause = self.access.for_message(
                _complaint(status, response, self.protocol.error_text(document))
            )
            return _Outage(cause, _retry_after(response.headers))
        if response.latency_ms > deadline_ms and status != 500:
            reply = Reply(TIMEOUT)
            reply.is_late = True
        elif response.status != 200 or status == 500:
            reply = Reply(
                ERROR, detail=_complaint(status, response, self.protocol.error_text(document))
            )
        else:
            reply = self._read(response, document, referee, player)
        reply.latency_ms = min(response.latency_ms, deadline_ms)
        self._add_notes(reply, response, document)
        return Exchange(reply, status, document)

    def _read(self, response: Response, document: Any, referee: Referee, player: Player) -> Reply:
        if response.body is None:
            return Reply(ERROR, detail="the reply is larger than 1 MiB")
        if document is None:
            return Reply(INVALID, detail=f"the reply is not JSON: {_start_of(response) or 'empty'}")
        try:
            reply = self.protocol.read(document, player)
            choose_move(reply, referee.exits())
        except UnusableAnswerError as error:
            said = self.protocol.error_text(document)
            return Reply(INVALID, detail=f"{error} ({said})" if said else str(error))
        return reply

    def _add_notes(self, reply: Reply, response: Response, document: Any) -> None:
        reply.tokens_in, reply.tokens_out, reply.cost_usd = self.protocol.usage(
            document, response.headers
        )
        if reply.detail is not None:
            reply.detail = self.access.for_file(reply.detail, MAX_DETAIL_LENGTH)
        if isinstance(model := self.protocol.served_by(document), str) and model:
            reply.served_by = self.access.for_file(model, MAX_DETAIL_LENGTH)


def _start_of(response: Response) -> str:
    return (response.body or b"")[:2000].decode(errors="replace").strip()


def _complaint(status: int, response: Response, error: str | None) -> str:
    said = error or _start_of(response)
    if 300 <= status < 400:
        said = "a redirect to " + response.headers.get("Location", "nowhere").partition("?")[0]
    return f"HTTP {status} ({said})" if said else f"HTTP {status}"


def _retry_after(headers: Mapping[str, str]) -> float:
    text = headers.get("Retry-After", "")
    try:
        until_date = parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        until_date = 0
    waits = (as_number(headers.get("retry-after-ms")) / 1000, as_number(text), until_date)
    return next((seconds for seconds in waits if 0 <= seconds < math.inf), 0)
