"""What the protocols share in which a model writes its answer."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import Decision, Referee, Reply
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.player_settings import HISTORY, NOTES
from pacbench.players.http.protocols.base import TOKENS_FOR_A_WORD, Protocol, Streamed, merged
from pacbench.players.http.protocols.failures import Failure, error_in, is_usual_stop, text_failure
from pacbench.prompts.questions import messages
from pacbench.prompts.questions.memory import latest_note, note_of
from pacbench.prompts.questions.messages import Message
from pacbench.prompts.reading import Writing, read_move
from pacbench.prompts.reading.answers import Token, dig


class TextProtocol(Protocol):
    is_text = True
    unstreamed_fields: Mapping[str, bool] = {"stream": False}
    stop_reason_path: tuple[str | int, ...]  # Where a reply says why it ended.

    @abstractmethod
    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        """Returns the part of a request that holds these chat messages."""

    @abstractmethod
    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Returns the part of a request that holds the reply to this JSON schema."""

    @abstractmethod
    def raw_writing(self, document: Any) -> Writing:
        """Returns the text with any tags still in it. Raises UnusableAnswerError for no text."""

    @abstractmethod
    def assembled(self, events: list[Any]) -> Streamed:
        """Joins the events of a stream, none of which is an error."""

    def temperature_fields(self, temperature: float) -> dict[str, Any]:
        return {"temperature": temperature}

    def caches_its_schema(self, player: PlayerInfo) -> bool:
        """Returns whether the server puts the schema before the messages, in its cache's key."""
        return True

    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        body = self.envelope(player.system, messages.chat_turns(referee, player))
        body |= self.first_parameters(player) if player.parameters is None else player.parameters
        if player.temperature is not None:  # It is no parameter, so the warm-up cannot drop it.
            body = merged(body, self.temperature_fields(player.temperature))
        # Where a schema opens the prompt, one that followed the exits would void a history's cache.
        is_fixed = player.memory == HISTORY and self.caches_its_schema(player)
        schema = messages.schema_for(player, DIRECTION_NAMES if is_fixed else referee.legal())
        return merged(body, self.schema_fields(schema)) if schema else body

    def with_extra_body(self, body: Fields, player: PlayerInfo) -> dict[str, Any]:
        return merged(body, player.extra_body or {})

    def writing(self, document: Any, player: PlayerInfo) -> Writing:
        return self.raw_writing(document).without_tags(
            player.prefill, has_notes=player.memory == NOTES
        )

    def read(self, document: Any, player: PlayerInfo, legal: Sequence[str]) -> Reply:
        writing = self.writing(document, player)
        return read_move(writing, legal, player.prefill, is_sampled=bool(player.temperature))

    def read_stream(self, events: list[Any]) -> Streamed:
        error = next(filter(error_in, events), None)  # It may come midway, after the stream's 200.
        return Streamed(error, is_whole=True) if error else self.assembled(events)

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        return text_failure(status, document, headers, dig(document, *self.stop_reason_path))

    def is_blank(self, document: Any, player: PlayerInfo) -> bool:
        if not is_usual_stop(dig(document, *self.stop_reason_path)):
            return True
        written = self.usage(document, {}).tokens_out or 0
        try:
            raw, writing = self.raw_writing(document), self.writing(document, player)
        except UnusableAnswerError:
            return not written
        if raw.has_tool_call:
            return False
        if raw.text.isspace() and not writing.refusal:  # DeepSeek's stand-in for broken JSON.
            is_all_spaces = not writing.has_thought and written > TOKENS_FOR_A_WORD
            return is_all_spaces or not writing.is_cut_off
        has_tried = writing.text or writing.has_thought or writing.is_cut_off or writing.refusal
        return not (written or has_tried)

    def conversation(
        self, referee: Referee, player: PlayerInfo, decision: Decision
    ) -> list[Message]:
        asked = messages.chat_messages(referee, player)[: -1 if player.prefill else None]
        if (note := note_of(decision)) is None and player.memory == NOTES:
            note = latest_note(referee)  # Writing that again has the same effect.
        return [*asked, messages.answer_message(player, decision.move, note or "")]


def with_cache_marks(turns: list[Message]) -> list[Message]:
    """Adds Anthropic's marks: the last question is to be cached, and the one before it has been."""
    marked = [turn.copy() for turn in turns]
    questions = [turn for turn in marked if turn["role"] == "user"]
    for turn in questions:
        if isinstance(turn["content"], str):
            turn["content"] = [{"type": "text", "text": turn["content"]}]
    for turn in questions[-2:]:
        *others, last = turn["content"]
        turn["content"] = [*others, last | {"cache_control": {"type": "ephemeral"}}]
    return marked


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def joined(parts: Any, key: str = "text", separator: str = "") -> str:
    return separator.join(text for part in items(parts) if isinstance(text := dig(part, key), str))


def token_of(chosen: Any, likeliest: Any, logprob_key: str = "logprob") -> Token:
    """Returns one position of a reply, from its own record and those of the likeliest tokens."""
    choices = items(likeliest) or [chosen]
    return Token(dig(chosen, "token"), [(dig(c, "token"), dig(c, logprob_key)) for c in choices])


def listed_tokens(positions: Any) -> list[Token]:
    """Reads logprobs in the shape of chat completions."""
    return [token_of(each, dig(each, "top_logprobs")) for each in items(positions)]
