"""Turns one HTTP response into a reply for the referee, with notes that are safe to store."""

from contextlib import suppress
from typing import Any

from pacbench._util.text import shorten
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ERROR, INVALID, TIMEOUT, Referee, Reply, choose_move
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH, MAX_SAID_LENGTH
from pacbench.players.http.access import Access
from pacbench.players.http.events import events_in, looks_like_a_stream
from pacbench.players.http.protocols.base import Exchange, Protocol, Streamed
from pacbench.players.http.protocols.failures import Failure, Kind, error_text, too_large
from pacbench.players.http.protocols.usage import as_requested
from pacbench.players.http.transport import Response
from pacbench.prompts.reading.answers import parse_json

_GATEWAY_TIMEOUTS = (504, 524)  # The model behind the gateway has done its work.


class Decoder:
    def __init__(self, protocol: Protocol, access: Access, thought_length: int) -> None:
        self._thought_length = thought_length
        self._protocol = protocol
        self._access = access
        self._gives_stop_reasons = False

    def exchange(
        self, response: Response, referee: Referee, player: PlayerInfo, earlier: Any = None
    ) -> Exchange:
        """It takes no notice of the deadline. `earlier` is the part that this reply continues."""
        document, is_whole, has_stop_reason = self._document(response)
        # When its model dies, a gateway ends the stream in good order, but can give no reason.
        is_whole = is_whole and (has_stop_reason or not self._gives_stop_reasons)
        document = self._protocol.corrected(document, player)
        failure = self._failure(response, document, is_whole)
        self._gives_stop_reasons |= has_stop_reason and failure is None and response.is_stream
        if earlier is not None and failure is None:
            document = self._protocol.continued(earlier, document)
        if failure and (
            response.status != 200 or failure.kind is not Kind.REFUSAL or response.body is None
        ):
            outcome = TIMEOUT if failure.kind is Kind.SILENCE else ERROR
            reply = Reply(outcome, detail=complaint(failure))
        else:
            reply = self._read(response, document, referee, player)
            is_unusable = failure is None and reply.outcome == INVALID
            if is_unusable and (
                not (response.body or b"").strip() or self._protocol.is_blank(document, player)
            ):
                failure = Failure(Kind.BLANK, 200, reply.detail)
        reply.latency_ms = response.latency_ms
        usage = self._protocol.usage(document, response.headers)
        usage = as_requested(usage, player.extra_body) if player.extra_body else usage
        reply.tokens_in, reply.tokens_out, reply.cost_usd = usage[:3]
        self._add_words(reply, document, player)
        return Exchange(player, reply, document, failure, usage, response.idle_ms)

    def _document(self, response: Response) -> Streamed:
        """A server may stream although it was not asked to, and without saying so."""
        body = response.body or b""
        is_labelled = response.is_stream and not body.lstrip().startswith((b"{", b"["))
        if response.status == 200 and (is_labelled or looks_like_a_stream(body)):
            return self._protocol.assembled(events_in(body))
        document = parse_json(body)
        if response.status == 200 and self._protocol.is_text and isinstance(document, list):
            return self._protocol.assembled(document)  # Gemini's stream, as one list.
        return Streamed(document, is_whole=document is not None or not response.is_stream)

    def _failure(self, response: Response, document: Any, is_whole: bool) -> Failure | None:
        if failure := self._protocol.failure(response.status, document, response.headers):
            is_billed = response.is_stream or response.status in _GATEWAY_TIMEOUTS
            return failure._replace(said=failure.said or _start_of(response), is_billed=is_billed)
        if response.body is None:
            return too_large(response.limit_bytes)
        if response.has_stalled and not is_whole:
            return Failure(Kind.SILENCE, 200, "the stream fell silent")
        if not is_whole:
            return Failure(Kind.OUTAGE, 200, "the stream broke off", is_billed=True)
        if self._protocol.is_text and not response.body.strip():
            return Failure(Kind.OUTAGE, 200, "the reply was only white space")
        return None

    def _read(
        self, response: Response, document: Any, referee: Referee, player: PlayerInfo
    ) -> Reply:
        if document is None:
            return Reply(INVALID, detail=f"the reply is not JSON: {_start_of(response) or 'empty'}")
        try:
            reply = self._protocol.read(document, player, referee.legal())
            choose_move(reply, referee.exits())
        except UnusableAnswerError as error:
            said = error_text(document)
            return Reply(INVALID, detail=f"{error} ({said})" if said else str(error))
        return reply

    def _add_words(self, reply: Reply, document: Any, player: PlayerInfo) -> None:
        if reply.detail is not None:
            reply.detail = self._access.for_file(reply.detail, MAX_DETAIL_LENGTH)
        if isinstance(model := self._protocol.served_by(document), str) and model:
            is_as_asked = model == player.model  # Then it is in the header, and is no secret.
            name = shorten(model, MAX_DETAIL_LENGTH)
            reply.served_by = (
                name if is_as_asked else self._access.for_file(model, MAX_DETAIL_LENGTH)
            )
        if not self._protocol.is_text:
            return
        with suppress(UnusableAnswerError):
            said, thought = self._protocol.words(document, player)
            reply.said = self._access.words_for_file(said, MAX_SAID_LENGTH)
            reply.thought = self._access.words_for_file(thought, self._thought_length)


def complaint(failure: Failure) -> str:
    if failure.status in (200, None):
        return failure.said or "an error"
    return f"HTTP {failure.status}" + (f" ({failure.said})" if failure.said else "")


def _start_of(response: Response) -> str:
    return (response.body or b"")[:2000].decode(errors="replace").strip()
