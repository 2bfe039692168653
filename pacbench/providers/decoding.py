"""Turns one HTTP response into a reply for the referee, with notes that are safe to store."""

from contextlib import suppress
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.providers.access import Access
from pacbench.providers.protocols.base import Exchange, Protocol
from pacbench.providers.protocols.failures import TOO_LARGE, Failure, Kind, error_text
from pacbench.providers.transport import Response
from pacbench.reading.answers import parse_json
from pacbench.referee import ERROR, INVALID, Referee, Reply, choose_move
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import MAX_DETAIL_LENGTH, MAX_SAID_LENGTH
from pacbench.text import shorten


class Decoder:
    def __init__(self, protocol: Protocol, access: Access, thought_length: int) -> None:
        self._thought_length = thought_length
        self._protocol = protocol
        self._access = access

    def exchange(self, response: Response, referee: Referee, player: PlayerInfo) -> Exchange:
        """It takes no notice of the deadline."""
        document = parse_json(response.body or b"")
        failure = self._protocol.failure(response.status, document, response.headers)
        if failure is None and response.body is None:
            failure = TOO_LARGE
        elif failure and not failure.said:
            failure = failure._replace(said=_start_of(response))
        if failure and (response.status != 200 or failure.kind is not Kind.REFUSAL):
            reply = Reply(ERROR, detail=complaint(failure))
        else:
            reply = self._read(response, document, referee, player)
        reply.latency_ms = response.latency_ms
        usage = self._protocol.usage(document, response.headers)
        reply.tokens_in, reply.tokens_out, reply.cost_usd = usage[:3]
        self._add_words(reply, document, player)
        return Exchange(player, reply, document, failure, usage)

    def _read(
        self, response: Response, document: Any, referee: Referee, player: PlayerInfo
    ) -> Reply:
        if response.body is None:
            return Reply(ERROR, detail=TOO_LARGE.said)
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
