"""What the protocols share in which a model writes its answer."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import orjson

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import IN_WORDS, Fields, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Ask, Exchange, Protocol, Streamed
from pacbench.players.http.protocols.failures import (
    Failure,
    Kind,
    failure_at_stop,
    is_for_its_length,
    is_usual_stop,
    unnumbered_failure,
)
from pacbench.players.http.protocols.negotiation import ROOM_FOR_A_WORD, Negotiation
from pacbench.players.http.protocols.schemas import negotiate_json
from pacbench.prompts.questions.messages import (
    Message,
    chat_messages,
    chat_turns,
    prompt_of,
    schema_for,
)
from pacbench.prompts.reading import Writing, read_move
from pacbench.prompts.reading.answers import dig
from pacbench.prompts.reading.logprobs import Token

_PREFILL = "Pac-Man should go"


class TextProtocol(Protocol):
    is_text = True
    room_path: tuple[str, ...]  # Where the parameters limit the length of a reply.
    stop_reason_path: tuple[str | int, ...]  # Where a reply says why it ended.

    @abstractmethod
    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        """The part of a request that holds these chat messages."""

    @abstractmethod
    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        """The part of a request that holds the reply to this JSON schema."""

    @abstractmethod
    def raw_writing(self, document: Any) -> Writing:
        """Raises UnusableAnswerError if the body has another shape."""

    @abstractmethod
    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        """Where the warm-up starts."""

    def remedies(self, player: PlayerInfo, current: Fields, complaint: str) -> Iterator[Fields]:
        """Parameters that answer a server's complaint, likeliest first."""
        return iter(())

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        """Each with one thing less, for a server that names no culprit."""
        return iter(())

    def quieter(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        """Parameters that may stop a model from thinking, where the user allows that."""
        return iter(())

    def room(self, parameters: Fields) -> int:
        limit = dig(parameters, *self.room_path)
        return limit if isinstance(limit, int) else 0

    def with_room(self, parameters: Fields, tokens: int) -> Fields:
        change: Any = tokens
        for key in reversed(self.room_path):
            change = {key: change}
        return merged(parameters, change)

    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        turns = chat_turns(referee.game, player)
        parameters = (
            self.first_parameters(player) if player.parameters is None else player.parameters
        )
        body = {**self.envelope(player.system, turns), **parameters}
        schema = schema_for(referee.game, player)
        return merged(body, self.schema_fields(schema)) if schema else body

    def with_extra_body(self, body: dict[str, Any], player: PlayerInfo) -> dict[str, Any]:
        return merged(body, player.extra_body or {})

    def writing(self, document: Any, player: PlayerInfo) -> Writing:
        return self.raw_writing(document).without_tags(player.prefill)

    def read(self, document: Any, player: PlayerInfo, legal: Sequence[str]) -> Reply:
        return read_move(self.writing(document, player), legal, player.prefill)

    def words(self, document: Any, player: PlayerInfo) -> tuple[str, str]:
        writing = self.writing(document, player)
        return "" if writing.is_bare else writing.text, writing.thought

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        failure = super().failure(status, document, headers) or unnumbered_failure(document)
        failure = failure or failure_at_stop(dig(document, *self.stop_reason_path))
        if failure and failure.kind is Kind.FATAL:
            said = (failure.said or "").lower()
            is_of_parameters = {403: "logprobs" in said, 404: "no endpoints found" in said}
            return failure._replace(is_negotiable=is_of_parameters.get(failure.status or 0, False))
        if failure and is_for_its_length(failure, document):
            return failure._replace(kind=Kind.REFUSAL, wants_less_room=True)
        return failure

    def is_blank(self, document: Any, player: PlayerInfo) -> bool:
        if not is_usual_stop(dig(document, *self.stop_reason_path)):
            return True
        written = self.usage(document, {}).tokens_out
        try:
            raw = self.raw_writing(document)
        except UnusableAnswerError:
            return not written
        if raw.has_tool_call:
            return False
        writing = raw.without_tags(player.prefill)
        if raw.text.isspace() and not writing.refusal:  # DeepSeek's stand-in for broken JSON.
            return not writing.is_cut_off or (
                not writing.has_thought and (written or 0) > ROOM_FOR_A_WORD
            )
        has_tried = writing.text or writing.has_thought or writing.is_cut_off or writing.refusal
        return not (written or has_tried)

    def unstreamed(self) -> dict[str, Any]:
        return {"stream": False}

    def writing_in(self, exchange: Exchange) -> Writing | None:
        """None unless the model was heard."""
        has_failed = exchange.failure and exchange.failure.kind is not Kind.BLANK
        if has_failed or exchange.document is None:
            return None
        try:
            return self.writing(exchange.document, exchange.player)
        except UnusableAnswerError:
            return None

    def conversation(self, referee: Referee, player: PlayerInfo, move: str) -> list[Message]:
        answer = prompt_of(player).answer.format(move)
        if player.prefill:
            answer = f"{player.prefill.rstrip()} {move}".lstrip()
        asked = chat_messages(referee.game, replace(player, prefill=None))
        return [*asked, {"role": "assistant", "content": answer}]

    async def negotiate(self, player: PlayerInfo, ask: Ask) -> Exchange:
        if prompt_of(player).is_json:
            return await negotiate_json(self, player, ask)
        return await Negotiation(self, player, ask).settle()

    def objection(self, exchange: Exchange) -> str | None:
        writing = self.writing_in(exchange)
        if exchange.player.think == OFF and writing and writing.has_thought:
            return (
                f"the model thinks in spite of {option('think', OFF)}: "
                f"use {option('think', 'low')}, or leave {option('think')} out"
            )
        return None

    def advice(self, exchange: Exchange) -> str:
        player, writing = exchange.player, self.writing_in(exchange)
        if exchange.failure and exchange.failure.status in (400, 422):
            if player.prefill:
                return f"Many models take no {option('prefill')}: try without it."
            if player.think:
                return f"Try another {option('think')} level, or leave {option('think')} out."
            if player.extra_body:
                return f"Try without {option('extra_body')}."
        if writing is None:
            return super().advice(exchange)
        if writing.has_tool_call:
            return (
                "pacbench runs no tools, so take them out of the server's settings and out of "
                f"{option('extra_body')}. To let a model play through tools, use `pacbench mcp`."
            )
        if writing.has_thought and writing.is_cut_off:
            more = (
                f"Raise {option('max_tokens')}"
                if player.max_tokens
                else "Give the server a longer context"
            )
            return f"{more}, or have it think less, as with {option('think', 'low')}."
        ideas = [option("prompt", 2 if player.prompt == 1 else 1)]
        ideas += (
            [option("prefill", _PREFILL)]
            if self.takes_prefill and not (player.prefill or player.schema)
            else []
        )
        return f"Try {' or '.join(ideas)}, or say how to answer with {option('system')}."

    def remark_on(self, exchanges: list[Exchange], notifier: Notifier) -> None:
        player = exchanges[-1].player
        if (parameters := player.parameters) != self.first_parameters(player):
            notifier.say(f"The requests will have {orjson.dumps(parameters).decode()}.")
        if player.schema == IN_WORDS:
            notifier.warn(
                "the server refuses or ignores JSON schemas, so the run asks for the same JSON in "
                "words, and a reply may be unusable."
            )
        writings = [writing for each in exchanges if (writing := self.writing_in(each))]
        thinks = any(writing.has_thought for writing in writings)
        if player.think not in (None, OFF) and not thinks:
            notifier.warn(
                f"no sign of thinking came back: the server may ignore {option('think')}."
            )
        masses = [sum(each.reply.odds.values()) for each in exchanges if each.reply.odds]
        if not masses:
            notifier.say("The move is read from the written answer, as no logprobs describe it.")
        elif max(masses) < 0.5 and not player.prefill and not player.schema:
            notifier.warn(
                f"the model puts at most {max(masses):.0%} on starting its reply with a "
                f"direction. Small models do better with {option('prefill', _PREFILL)}."
            )


def merged(body: Fields, changes: Fields) -> dict[str, Any]:
    """Objects are merged key by key, and a null removes its key."""
    result = dict(body)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def first_error(events: list[Any]) -> Streamed | None:
    """An error may come in the middle of a stream, after its 200."""
    for event in events:
        if unnumbered_failure(event):
            return Streamed(event, is_whole=True)
    return None


def thinking_budget(level: str | None) -> int | None:
    """In tokens, for models that take no level by name."""
    return {"low": 1024, "medium": 4096, "high": 16_384}.get(level or "")


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def joined(parts: Any, key: str = "text", separator: str = "") -> str:
    return separator.join(text for part in items(parts) if isinstance(text := dig(part, key), str))


def listed_tokens(positions: Any) -> list[Token]:
    """From logprobs in the shape of chat completions."""
    return [
        Token(
            dig(position, "token"),
            [
                (dig(each, "token"), dig(each, "logprob"))
                for each in items(dig(position, "top_logprobs")) or [position]
            ],
        )
        for position in items(positions)
    ]
