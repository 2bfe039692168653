"""One try at a question: paced, within the budget, sent, read and charged for."""

import asyncio
import re
from typing import Any, NamedTuple

import orjson

from pacbench._util.progress import Notifier
from pacbench.game.referee import ERROR, TIMEOUT, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.heartbeat import Heartbeat
from pacbench.players.http import ollama
from pacbench.players.http.decoding import Decoder
from pacbench.players.http.options import HttpOptions
from pacbench.players.http.pace import Pace
from pacbench.players.http.protocols.base import Exchange, Protocol
from pacbench.players.http.protocols.failures import Failure, Kind
from pacbench.players.http.transport import (
    MAX_BODY_BYTES,
    MAX_LONG_BODY_BYTES,
    NoResponseError,
    Request,
    Transport,
)
from pacbench.players.prices import Usage
from pacbench.players.spending import Meter
from pacbench.prompts.questions.messages import prompt_of, schema_for
from pacbench.prompts.questions.turns import fields_to_send
from pacbench.prompts.reading.answers import parse_json

_MOST_PARTS = 8  # Of one reply. After that it counts as cut off.


class Try(NamedTuple):
    exchange: Exchange
    has_stalled: bool  # Whether this process stood still while it was timed.


class Sender:
    """It needs a running event loop."""

    def __init__(
        self, protocol: Protocol, http: HttpOptions, notifier: Notifier, meter: Meter
    ) -> None:
        self.pace = Pace(http.seconds_between_requests)
        self.heartbeat = Heartbeat()
        self.was_reached = False
        self.absences = 0  # The requests that found nothing listening.
        self.ollama_context: int | None = None  # Once its own has turned out too short.
        self._access = access = http.access
        self._protocol = protocol
        self._http = http
        self._meter = meter
        self._say = notifier.say
        self._decoder = Decoder(protocol, access, http.settings.keep_thoughts)
        self._is_named = bool(http.preset.prefixes)
        self._streams = (
            protocol.is_text and self._is_named
            if http.settings.stream is None
            else http.settings.stream
        )
        self._asks_for_counts = True
        self._stalls = 0  # As of the last response.
        key_header = http.preset.key_header
        own = (
            {key_header: access.key} if key_header and access.key else protocol.headers(access.key)
        )
        self._transport = Transport(access, own | access.headers, http.at_once)

    async def close(self) -> None:
        self.heartbeat.stop()
        await self._transport.close()

    async def send(self, referee: Referee, player: PlayerInfo, limit_seconds: float) -> Try:
        body = self._protocol.request(referee, player)
        if player.agent:
            body["agent"] = fields_to_send(referee)
        async with self._meter.reserving():
            sent_at = await self.pace.turn()
            stalls = self.heartbeat.stalls()
            try:
                exchange = await self._post(body, referee, player, limit_seconds)
                exchange = await self._finished(exchange, body, referee, limit_seconds)
            except asyncio.CancelledError:
                self._meter.charge(Reply(ERROR), Usage(), None)
                raise
            has_stalled = self._stalls > stalls
            self._charge(exchange)
        if exchange.failure is None:
            self.pace.note_answer()
        elif exchange.failure.is_rate_limit:
            self.pace.note_limit(sent_at)
        return Try(exchange, has_stalled)

    def gives_up_streaming(self, failure: Failure) -> bool:
        """Whether this refusal was of the way that it streams, which it then changes."""
        said = (failure.said or "").lower()
        if (
            not self._streams
            or failure.status not in (400, 422)
            or not re.search(r"\bstream", said)
        ):
            return False
        if self._asks_for_counts and "stream_options" in said:
            self._asks_for_counts = False
        else:
            self._streams = False
            self._say("The server refuses to stream, so whole replies are asked for.")
        return True

    async def _finished(
        self, exchange: Exchange, body: dict[str, Any], referee: Referee, limit_seconds: float
    ) -> Exchange:
        """Some APIs give a long reply in parts, each for a request of its own."""
        for _ in range(_MOST_PARTS - 1):
            if exchange.failure or not (more := self._protocol.continuation(exchange.document)):
                break
            await self.pace.turn()
            whole = await self._post(
                body | more, referee, exchange.player, limit_seconds, exchange.document
            )
            whole.reply.latency_ms += exchange.reply.latency_ms
            if whole.failure:
                self._charge(exchange)
            exchange = whole
        return exchange

    async def _post(
        self,
        body: dict[str, Any],
        referee: Referee,
        player: PlayerInfo,
        limit_seconds: float,
        earlier: Any = None,
    ) -> Exchange:
        url, fields = self._address_and_fields(referee, player)
        limit_bytes = MAX_LONG_BODY_BYTES if prompt_of(player).is_json else MAX_BODY_BYTES
        body, context_tokens = body | fields, self.ollama_context
        if context_tokens:
            url, body = ollama.native_url(url), ollama.native_request(body, context_tokens)
        request = Request(url, orjson.dumps(body), limit_seconds, limit_bytes)
        try:
            response = await self._transport.post(request)
        except NoResponseError as error:
            self.was_reached |= error.waited_ms is not None
            self.absences += error.waited_ms is None
            return _without_response(player, error)
        finally:
            self._stalls = (
                self.heartbeat.stalls()
            )  # Before the reply is read, which takes time too.
        self.was_reached = True
        if context_tokens and (reply := parse_json(response.body or b"")):
            response = response._replace(body=orjson.dumps(ollama.as_completion(reply)))
        return self._decoder.exchange(response, referee, player, earlier)

    def _address_and_fields(
        self, referee: Referee, player: PlayerInfo
    ) -> tuple[str, dict[str, Any]]:
        url, preset = self._access.url, self._http.preset
        if self._streams and (preset.streams_schemas or not schema_for(referee.game, player)):
            return self._protocol.streaming(url, with_counts=self._asks_for_counts)
        is_told = self._is_named or self._http.settings.stream is not None
        return url, self._protocol.unstreamed() if is_told else {}

    def _charge(self, exchange: Exchange) -> None:
        failure = exchange.failure
        is_billed = failure is None or failure.is_billed or failure.kind is Kind.SILENCE
        # The counts in a stream that failed are of its start alone, so they would price it too low.
        usage = Usage() if failure and is_billed else exchange.usage
        self._meter.charge(exchange.reply, usage, exchange.player.model, is_billed=is_billed)


def _without_response(player: PlayerInfo, error: NoResponseError) -> Exchange:
    """Many servers drop the connection when their handler crashes."""
    was_sent = error.waited_ms is not None
    kind = Kind.OUTAGE if not was_sent else Kind.SILENCE if error.is_silence else Kind.CRASH
    reply = Reply(
        TIMEOUT if kind is Kind.SILENCE else ERROR, error.waited_ms or 0, detail=str(error)
    )
    return Exchange(player, reply, failure=Failure(kind, None, str(error), is_billed=was_sent))
