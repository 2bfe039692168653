"""What every protocol must do, and how most of them do it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.players.http.protocols.failures import Failure, common_failure
from pacbench.players.http.protocols.usage import common_usage
from pacbench.players.prices import Usage
from pacbench.prompts.questions.messages import Message
from pacbench.prompts.questions.turns import turn_fields
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.answers import dig


class Exchange(NamedTuple):
    """How a question ended."""

    player: PlayerInfo
    reply: Reply
    document: Any = None
    failure: Failure | None = None
    usage: Usage = Usage()
    idle_ms: int = 0  # While the server sent only keep-alives.

    @property
    def is_answer(self) -> bool:
        return self.reply.outcome == ANSWER


class Streamed(NamedTuple):
    document: Any
    is_whole: bool
    has_stop_reason: bool = True


Ask = Callable[[PlayerInfo], Awaitable[Exchange]]


class Protocol(ABC):
    path_endings: tuple[str, ...] = ()  # A URL that ends in one is taken to speak this protocol.
    usual_path = ""  # What follows /v1.
    is_text = False  # Whether the model writes its answer, and so has prompts and thoughts.
    takes_prefill = False

    @abstractmethod
    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        """The request, before the model's name and the user's own fields are added."""

    @abstractmethod
    def read(self, document: Any, player: PlayerInfo, legal: Sequence[str]) -> Reply:
        """The answer in a parsed body. Raises UnusableAnswerError, and nothing else."""

    def request(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        body = self.naming(player) | self.question(referee, player)
        body = self.with_extra_body(body, player)
        return body | {"agent": turn_fields(referee)} if player.agent else body

    def naming(self, player: PlayerInfo) -> dict[str, Any]:
        return {"model": player.model} if player.model else {}

    def model_in(self, url: str) -> str | None:
        """For an API that names the model in its address."""
        return None

    def with_extra_body(self, body: dict[str, Any], player: PlayerInfo) -> dict[str, Any]:
        for key, value in (player.extra_body or {}).items():
            if value is None:
                body.pop(key, None)
            else:
                body[key] = value
        return body

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def usage(self, document: Any, headers: Mapping[str, str]) -> Usage:
        return common_usage(document, headers)

    def served_by(self, document: Any) -> object:
        return dig(document, "model")

    def words(self, document: Any, player: PlayerInfo) -> tuple[str, str]:
        """What the model said, unless that is just a direction, and what it thought."""
        return "", ""

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        """What went wrong, if the response is an error in any of this API's shapes."""
        return common_failure(status, document, headers)

    def room(self, parameters: Fields) -> int:
        """The tokens that these parameters allow a reply, or 0 if they set no limit."""
        return 0

    def with_room(self, parameters: Fields, tokens: int) -> Fields:
        return parameters

    def writing_in(self, exchange: Exchange) -> Writing | None:
        """None unless a language model was heard."""
        return None

    def corrected(self, document: Any, player: PlayerInfo) -> Any:
        """With what a server is known to get wrong put right."""
        return document

    def is_blank(self, document: Any, player: PlayerInfo) -> bool:
        """Whether a 200 with no usable answer also shows no sign of the model's having tried."""
        return bool(dig(document, "error"))

    def streaming(self, url: str, *, with_counts: bool) -> tuple[str, dict[str, Any]]:
        """The address and the fields that ask for a stream."""
        return url, {"stream": True}

    def unstreamed(self) -> dict[str, Any]:
        """The fields that ask for none."""
        return {}

    def assembled(self, events: list[Any]) -> Streamed:
        """The reply that these events of a stream come to, in the shape of an unstreamed one."""
        return Streamed(events[-1] if events else None, is_whole=bool(events))

    def continuation(self, document: Any) -> dict[str, Any] | None:
        """For a reply that is only a first part, the fields that ask for the next."""
        return None

    def continued(self, earlier: Any, later: Any) -> Any:
        """Two such parts as one."""
        return later

    def conversation(self, referee: Referee, player: PlayerInfo, move: str) -> list[Message]:
        """The question and this answer as chat messages. Empty unless the protocol is of text."""
        return []

    async def negotiate(self, player: PlayerInfo, ask: Ask) -> Exchange:
        """Asks one question until it is settled how to. The exchange has the settled player."""
        return await ask(player)

    def objection(self, exchange: Exchange) -> str | None:
        """Why a run must not go ahead as the warm-up left it, though the model answers."""
        return None

    def advice(self, exchange: Exchange) -> str:
        """What to try when the warm-up got no usable answer."""
        name = exchange.player.protocol
        return f"It was asked in the {name} protocol: check the URL, and {option('protocol')}."

    def remark_on(self, exchanges: list[Exchange], notifier: Notifier) -> None:
        """Says what the user should know about the warm-up's answers."""
        return
