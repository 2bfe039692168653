"""What every protocol must do, and how most of them do it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pacbench.players.answers import dig
from pacbench.players.protocols import failures
from pacbench.players.protocols.usage import Usage, common_usage
from pacbench.referee import Referee, Reply
from pacbench.replay.player import Fields, Player


class Exchange(NamedTuple):
    """How a question ended. The status is None if no reply came."""

    reply: Reply
    status: int | None = None
    document: Any = None


class Protocol(ABC):
    path_endings: tuple[str, ...] = ()  # A URL that ends in one is taken to speak this protocol.
    is_text = False  # Whether the model writes its answer.

    @abstractmethod
    def question(self, referee: Referee, player: Player) -> dict[str, Any]:
        """The request, before the model's name and the user's own fields are added."""

    @abstractmethod
    def read(self, document: Any, player: Player) -> Reply:
        """The answer in a parsed body. Raises UnusableAnswerError, and nothing else."""

    def request(self, referee: Referee, player: Player) -> dict[str, Any]:
        body = ({"model": player.model} if player.model else {}) | self.question(referee, player)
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

    def error_text(self, document: Any) -> str | None:
        return failures.error_text(document)

    def embedded_status(self, document: Any) -> int | None:
        return failures.embedded_status(document)

    def conversation(self, referee: Referee, player: Player, move: str) -> list[Fields] | None:
        """The question and this answer as chat messages, if the protocol is one of text."""
        return None

    def first_parameters(self, player: Player) -> Fields | None:
        """Where the warm-up starts. None if there is nothing to negotiate."""
        return None

    def alternatives(self, player: Player, exchange: Exchange) -> Iterator[Fields]:
        """The parameters to try after this exchange, likeliest first. None if all is well."""
        return iter(())

    def advice(self, player: Player, exchange: Exchange) -> str:
        """What to try when the warm-up got no usable answer."""
        return f"It was asked in the {player.protocol} protocol: check the URL, and --protocol."

    def remarks(self, answers: list[Reply]) -> Iterator[str]:
        """What the user should know about the warm-up's answers."""
        return iter(())
