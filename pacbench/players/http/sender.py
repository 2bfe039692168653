"""One try at a question: it is paced, kept within the budget, sent, decoded and charged for."""

import asyncio
import codecs
import math
import re
import time
from contextlib import suppress
from typing import Any

from sseclient import SSEClient

from pacbench._util.progress import Notifier
from pacbench._util.text import shorten
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ANSWER, ERROR, INVALID, TIMEOUT, Referee, Reply, choose_move
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH, MAX_PROVIDER_LENGTH, MAX_SAID_LENGTH
from pacbench.player_settings import EndpointSettings
from pacbench.players.http.protocols.base import Exchange, Protocol, Streamed
from pacbench.players.http.protocols.failures import Failure, Kind, error_text
from pacbench.players.http.transport import Response, Transport
from pacbench.players.prices import Usage
from pacbench.players.spending import Meter
from pacbench.prompts.questions.messages import prompt_of, schema_for, view_of
from pacbench.prompts.questions.turns import fields_to_send
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import dig, parse_json
from pacbench.prompts.reading.notes import stored_note

_MOST_PARTS = 8  # Of one reply. After that it counts as cut off.
_GATEWAY_TIMEOUTS = (504, 524)  # The model behind the gateway has done its work.
_STREAM_OPENINGS = (b"data:", b"event:", b"error:", b"id:", b"retry:", b":")
_ERROR_FIELD = re.compile(rb"(?<![^\r\n])error:")  # llama.cpp's, which the standard would ignore.
_FIRST_GAP_SECONDS = 0.02
_LONGEST_GAP_SECONDS = 30
_SLOWING = 1.5  # With these two, about one request in forty meets the limit once it is found.
_QUICKENING = 0.99


class Sender:
    """Sends a question once, and returns what came of it. It takes no notice of the deadline."""

    def __init__(
        self, transport: Transport, protocol: Protocol, settings: EndpointSettings, meter: Meter
    ) -> None:
        self.transport, self.protocol, self.settings = transport, protocol, settings
        self.pace = Pace(60 / settings.max_rpm if settings.max_rpm else 0)
        self._access, self._meter = transport.access, meter
        self._streams = settings.stream  # None leaves it to the server.
        if settings.stream is None and self._access.preset.prefixes:
            self._streams = protocol.is_text
        self._asks_for_counts = True
        self._gives_stop_reasons = False
        self._tokens_in = 0  # Of the last question that was counted.

    async def send(self, referee: Referee, player: PlayerInfo, limit_seconds: float) -> Exchange:
        url, body = self._request(referee, player)
        may_be_long = prompt_of(player).is_json

        async def post(fields: dict[str, Any], earlier: Any = None) -> Exchange:
            response = await self.transport.post(url, body | fields, limit_seconds, may_be_long)
            return self.decode(response, referee, player, earlier)

        async with self._meter.reserving():
            sent_at = await self.pace.turn()
            try:
                exchange = await post({})
                for _ in range(_MOST_PARTS - 1):  # Some APIs give a long reply in parts.
                    if exchange.failure or not (more := self.protocol.next_part(exchange.document)):
                        break
                    await self.pace.turn()
                    exchange = self._joined(exchange, await post(more, exchange.document))
            except asyncio.CancelledError:
                self._meter.charge(Reply(ERROR), Usage(), None)
                raise
            self._charge(exchange)
        self.pace.note(exchange.failure, sent_at)
        return exchange

    def gives_up_streaming(self, failure: Failure, notifier: Notifier) -> bool:
        """Returns whether the server refused the way of streaming, and if so changes that way."""
        said = (failure.said or "").lower()
        if not (self._streams and failure.status in (400, 422) and re.search(r"\bstream", said)):
            return False
        if self._asks_for_counts and "stream_options" in said:
            self._asks_for_counts = False
        else:
            self._streams = False
            notifier.say("The server refuses to stream, so whole replies are asked for.")
        return True

    def _request(self, referee: Referee, player: PlayerInfo) -> tuple[str, dict[str, Any]]:
        url, body = self._access.url, self.protocol.request(referee, player)
        if player.agent:
            body["agent"] = fields_to_send(referee, view_of(player))
        fields = {} if self._streams is None else self.protocol.unstreamed_fields
        streams_schemas = self._access.preset.streams_schemas
        if self._streams and (streams_schemas or not schema_for(player, referee.legal())):
            url, fields = self.protocol.streaming(url, with_counts=self._asks_for_counts)
        return url, {**body, **fields}

    def _joined(self, earlier: Exchange, whole: Exchange) -> Exchange:
        """Adds an earlier part's time. Its tokens are in the whole, unless that has failed."""
        whole.reply.latency_ms += earlier.reply.latency_ms
        if whole.failure:
            self._charge(earlier)
        return whole._replace(has_stalled=earlier.has_stalled or whole.has_stalled)

    def _charge(self, exchange: Exchange) -> None:
        failure = exchange.failure
        is_billed = failure is None or failure.is_billed or failure.kind is Kind.SILENCE
        # The counts in a stream that failed are of its start alone, so they would price it too low.
        usage = Usage() if failure and is_billed else exchange.usage
        self._tokens_in = usage.tokens_in or self._tokens_in
        if failure and failure.is_cut_off:
            usage = Usage(self._tokens_in, self.protocol.sent_limit(exchange.player))
        self._meter.charge(exchange.reply, usage, exchange.player.model, is_billed=is_billed)

    def decode(
        self, response: Response, referee: Referee, player: PlayerInfo, earlier: Any = None
    ) -> Exchange:
        """Turns a response into a reply. `earlier` is the document of the part before, if any."""
        document, is_whole, has_stop_reason = self._parse(response)
        # When its model dies, a gateway ends the stream in good order, but can give no reason.
        is_whole = is_whole and (has_stop_reason or not self._gives_stop_reasons)
        failure = self._failure(response, document, is_whole)
        self._gives_stop_reasons |= has_stop_reason and failure is None and response.is_stream
        if earlier is not None and failure is None:
            document = self.protocol.joined_parts(earlier, document)
        if failure and (response.status != 200 or failure.kind != Kind.REFUSAL or response.error):
            reply = Reply(TIMEOUT if failure.kind is Kind.SILENCE else ERROR, detail=failure.text)
        else:
            reply = self._read(response, document, referee, player)
            is_unusable = failure is None and reply.outcome == INVALID
            is_empty = not response.body.strip()
            if is_unusable and (is_empty or self.protocol.is_blank(document, player)):
                failure = Failure(Kind.BLANK, 200, reply.detail)
        reply.latency_ms = response.latency_ms
        usage = self.protocol.usage(document, response.headers).as_requested(player.extra_body)
        reply.tokens_in, reply.tokens_out, reply.cost_usd = usage[:3]
        reply.tokens_cached = usage.cache_reads or None
        writing = self._add_words(reply, document, player)
        timing = response.idle_ms, response.has_stalled
        return Exchange(player, reply, document, failure, usage, writing, *timing)

    def _parse(self, response: Response) -> Streamed:
        """Parses a body. A server may stream although it was not asked to, and not say so."""
        body = response.body
        is_labelled = response.is_stream and not body.lstrip().startswith((b"{", b"["))
        has_events = body.removeprefix(codecs.BOM_UTF8).lstrip().startswith(_STREAM_OPENINGS)
        if response.status == 200 and (is_labelled or has_events):
            return self.protocol.read_stream(events_in(body))
        document = parse_json(body)
        if response.status == 200 and self.protocol.is_text and isinstance(document, list):
            return self.protocol.read_stream(document)  # Gemini's stream, as one list.
        return Streamed(document, is_whole=document is not None or not response.is_stream)

    def _failure(self, response: Response, document: Any, is_whole: bool) -> Failure | None:
        if not response.was_sent:
            return Failure(Kind.OUTAGE, None, response.error)
        if response.status is None:  # Many servers drop the connection when their handler crashes.
            kind = Kind.SILENCE if response.fell_silent else Kind.CRASH
            return Failure(kind, None, response.error, is_billed=True)
        if failure := self.protocol.failure(response.status, document, response.headers):
            is_billed = (
                failure.is_cut_off or response.is_stream or response.status in _GATEWAY_TIMEOUTS
            )
            return failure._replace(said=failure.said or _start_of(response), is_billed=is_billed)
        if response.error:
            return Failure(Kind.REFUSAL, 200, response.error, is_billed=True, is_too_large=True)
        if response.fell_silent and not is_whole:
            return Failure(Kind.SILENCE, 200, "the stream fell silent")
        if not is_whole:
            return Failure(Kind.OUTAGE, 200, "the stream broke off", is_billed=True)
        if self.protocol.is_text and not response.body.strip():
            return Failure(Kind.OUTAGE, 200, "the reply was only white space")
        return None

    def _read(
        self, response: Response, document: Any, referee: Referee, player: PlayerInfo
    ) -> Reply:
        if document is None:
            return Reply(INVALID, detail=f"the reply is not JSON: {_start_of(response) or 'empty'}")
        try:
            reply = self.protocol.read(document, player, referee.legal())
            choose_move(reply, referee.exits())
        except UnusableAnswerError as error:
            said = error_text(document)
            return Reply(INVALID, detail=f"{error} ({said})" if said else str(error))
        return reply

    def _add_words(self, reply: Reply, document: Any, player: PlayerInfo) -> Writing | None:
        """Gives the reply its notes, without secrets, and returns what the model wrote."""
        access = self._access
        if reply.detail is not None:
            reply.detail = access.for_file(reply.detail, MAX_DETAIL_LENGTH)
        if isinstance(model := dig(document, self.protocol.served_by_key), str) and model:
            # The name that was asked for is in the header, so it is no secret.
            to_store = shorten if model == player.model else access.for_file
            reply.served_by = to_store(model, MAX_DETAIL_LENGTH)
        if isinstance(provider := dig(document, "provider"), str):  # As OpenRouter names it.
            reply.provider = access.for_file(provider, MAX_PROVIDER_LENGTH) or None
        with suppress(UnusableAnswerError):
            if writing := self.protocol.writing(document, player):
                said = "" if writing.is_bare else writing.text
                reply.said = access.words_for_file(said, MAX_SAID_LENGTH)
                reply.thought = access.words_for_file(writing.thought, self.settings.keep_thoughts)
                if writing.note is not None and reply.outcome == ANSWER:
                    reply.notes = stored_note(access.without_secrets(writing.note))
                return writing
        return None


class Pace:
    """Spaces all of a job's requests: as the user says, or as the rate limit turns out to be."""

    def __init__(self, least_gap_seconds: float) -> None:
        self.least_gap_seconds = least_gap_seconds
        self.error: Exception | None = None  # Once it is set, every wait for a turn raises it.
        self._gap_seconds = 0.0
        self._queue = asyncio.Lock()
        self._last_sent = self._slowed_at = -math.inf
        self._has_had_an_answer = False

    async def turn(self) -> float:
        """Waits until a request may go, and returns the time."""
        async with self._queue:
            while self.error is None:
                gap = max(self.least_gap_seconds, self._gap_seconds)
                if (wait := self._last_sent + gap - time.monotonic()) <= 0:
                    self._last_sent = time.monotonic()
                    return self._last_sent
                await asyncio.sleep(min(wait, 0.5))
            raise self.error

    def note(self, failure: Failure | None, sent_at: float) -> None:
        """Speeds up after an answer, and slows down after a rate limit."""
        if failure is None:
            self._has_had_an_answer = True
            is_slight = self._gap_seconds < _FIRST_GAP_SECONDS / 20
            self._gap_seconds = 0 if is_slight else self._gap_seconds * _QUICKENING
        # Refusals of requests that went at an earlier pace, or of all alike, teach nothing.
        elif failure.is_rate_limit and sent_at > self._slowed_at and self._has_had_an_answer:
            gap = max(self.least_gap_seconds, self._gap_seconds) * _SLOWING
            self._gap_seconds = min(max(_FIRST_GAP_SECONDS, gap), _LONGEST_GAP_SECONDS)
            self._slowed_at, self._has_had_an_answer = time.monotonic(), False


def events_in(body: bytes) -> list[Any]:
    """Returns each event's data. Any error, or a damaged event, becomes `{"error": ...}`."""
    standard = _ERROR_FIELD.sub(b"event: error\ndata:", body)
    found: list[Any] = []
    for event in SSEClient(iter([standard])).events():
        data = parse_json(event.data)
        if event.event == "error" and not dig(data, "error"):
            data = {"error": data or event.data or "the stream reported an error"}
        elif data is None and event.data.startswith("{"):
            data = {"error": "the stream broke off"}
        found.append(event.data if data is None else data)
    return found


def _start_of(response: Response) -> str:
    return response.body[:2000].decode(errors="replace").strip()
