"""What every protocol must do, and how most of them do it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pacbench.game.referee import ANSWER, Decision, Referee, Reply
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.players.http.protocols.failures import Failure, Kind, common_failure
from pacbench.players.prices import Usage, reported_usage
from pacbench.prompts.questions.messages import Message, view_of
from pacbench.prompts.questions.turns import turn_fields
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import dig

TOKENS_FOR_A_WORD = 16  # Also the lowest limit that some providers accept.
TOKENS_TO_THINK = 8192
THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_384}  # Where no level can be named.

_ADVISED_LIMIT = 25_000  # OpenAI's advice for a model that thinks,
_ADVISED_LIMIT_AT_MOST_EFFORT = 64_000  # and Anthropic's at the two highest levels.


class Exchange(NamedTuple):
    """A question's outcome, with all that the response showed."""

    player: PlayerInfo
    reply: Reply
    document: Any
    failure: Failure | None
    usage: Usage
    writing: Writing | None
    idle_ms: int  # While the server sent only keep-alives.
    has_stalled: bool  # Whether this process stood still while the reply was timed.

    @property
    def is_answer(self) -> bool:
        return self.reply.outcome == ANSWER

    @property
    def model_output(self) -> Writing | None:
        """What a language model wrote, unless the request failed."""
        return self.writing if self.failure is None or self.failed_with(Kind.BLANK) else None

    @property
    def has_thought(self) -> bool:
        return bool(self.model_output and self.model_output.has_thought)

    def failed_with(self, *kinds: Kind) -> bool:
        return self.failure is not None and self.failure.kind in kinds


class Streamed(NamedTuple):
    document: Any
    is_whole: bool
    has_stop_reason: bool = True


Ask = Callable[[PlayerInfo], Awaitable[Exchange]]


class Protocol(ABC):
    """A wire format. The defaults suit an API whose model chooses a move, and writes no text."""

    path_endings: tuple[str, ...] = ()  # A URL that ends in one is taken to speak this protocol.
    usual_path = ""  # What follows /v1.
    is_text = False  # Whether the model writes its answer, and so has prompts and thoughts.
    takes_prefill = False
    key_header: str | None = None  # None for a bearer token.
    headers: Mapping[str, str] = {}
    names_model_in_body = True
    served_by_key = "model"  # Where a reply names its model.
    token_limit_path: tuple[str, ...] = ()  # Where the parameters limit the length of a reply.
    unstreamed_fields: Mapping[str, bool] = {}  # They ask for a whole reply.

    @abstractmethod
    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        """Returns the request, before the model's name and the user's own fields are added."""

    @abstractmethod
    def read(self, document: Any, player: PlayerInfo, legal: Sequence[str]) -> Reply:
        """Returns the answer in a parsed body. Raises UnusableAnswerError, and nothing else."""

    def request(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        name = {"model": player.model} if player.model and self.names_model_in_body else {}
        body = self.with_extra_body(name | self.question(referee, player), player)
        return body | {"agent": turn_fields(referee, view_of(player))} if player.agent else body

    def model_in(self, url: str) -> str | None:
        """Returns the model's name, if this API has it in the address."""
        return None

    def with_extra_body(self, body: Fields, player: PlayerInfo) -> dict[str, Any]:
        extra = player.extra_body or {}
        return without({**body, **extra}, *(key for key in extra if extra[key] is None))

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        return reported_usage(document, headers)

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        """Returns what went wrong, if the response is an error in any of this API's shapes."""
        return common_failure(status, document, headers)

    def writing(self, document: Any, player: PlayerInfo) -> Writing | None:
        """Returns what a language model wrote. Raises UnusableAnswerError for another shape."""
        return None

    def is_blank(self, document: Any, player: PlayerInfo) -> bool:
        """Returns whether a 200 with no usable answer also shows no sign that the model tried."""
        return bool(dig(document, "error"))

    def streaming(self, url: str, *, with_counts: bool) -> tuple[str, Fields]:
        """Returns the address and the fields that ask for a stream."""
        return url, {"stream": True}

    def read_stream(self, events: list[Any]) -> Streamed:
        """Returns the reply that a stream's events come to, in the shape of an unstreamed one."""
        return Streamed(events[-1] if events else None, is_whole=bool(events))

    def next_part(self, document: Any) -> dict[str, Any] | None:
        """Returns the fields that ask for more, if a reply is only a first part."""
        return None

    def joined_parts(self, earlier: Any, later: Any) -> Any:
        return later

    def conversation(
        self, referee: Referee, player: PlayerInfo, decision: Decision
    ) -> list[Message]:
        """Returns the question and this answer as chat messages, if the protocol is of text."""
        return []

    def token_limit(self, parameters: Fields) -> int:
        """Returns the tokens that these parameters allow a reply, or 0 if they set no limit."""
        limit = dig(parameters, *self.token_limit_path)
        return limit if isinstance(limit, int) else 0

    def sent_limit(self, player: PlayerInfo) -> int:
        """Returns the token limit that is sent, which the extra body may overrule."""
        return self.token_limit(self.with_extra_body(player.parameters or {}, player))

    def with_token_limit(self, parameters: Fields, tokens: int) -> Fields:
        change: Any = tokens
        for key in reversed(self.token_limit_path):
            change = {key: change}
        return merged(parameters, change)

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        """Returns the parameters that the warm-up tries first."""
        return {}

    def remedies(self, player: PlayerInfo, current: Fields, complaint: str) -> Iterator[Fields]:
        """Yields parameters that answer a server's complaint, likeliest first."""
        return iter(())

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        """Yields parameters with one thing less each, for a server that names no culprit."""
        return iter(())

    def quieter(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        """Yields parameters that may stop a model from thinking, where the user allows that."""
        return iter(())


def thinking_limit(player: PlayerInfo) -> int:
    """Returns the usual token limit for a model that may think."""
    if player.think in ("xhigh", "max"):
        return _ADVISED_LIMIT_AT_MOST_EFFORT
    return _ADVISED_LIMIT if player.provider else TOKENS_TO_THINK


def highest_limit(player: PlayerInfo) -> int:
    is_advised = thinking_limit(player) > TOKENS_TO_THINK
    return _ADVISED_LIMIT_AT_MOST_EFFORT if is_advised else 4 * TOKENS_TO_THINK


def merged(body: Fields, changes: Fields) -> dict[str, Any]:
    """Merges objects key by key, at every depth. A null removes its key."""
    result = dict(body)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def without(fields: Fields, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}
