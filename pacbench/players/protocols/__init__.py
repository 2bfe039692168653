"""One module for each wire format. `player` is the header's record of what shapes a request."""

from typing import Any, Protocol
from urllib.parse import urlsplit

from pacbench.errors import PacbenchError
from pacbench.players.protocols import chat, decisions, odds, systemone
from pacbench.questions.observation import FULL, VIEWS
from pacbench.questions.wording import PROMPT
from pacbench.referee import Referee, Reply
from pacbench.replay.records import IN_PROCESS_PROTOCOLS, show


class WireFormat(Protocol):
    def request(self, referee: Referee, player: dict[str, Any]) -> dict[str, Any]: ...

    def read(self, document: Any, player: dict[str, Any]) -> Reply:
        """The answer in a parsed body. Raises UnusableAnswerError, and nothing else."""


PROTOCOLS: dict[str, WireFormat] = {
    "odds": odds,
    "systemone": systemone,
    "decisions": decisions,
    "chat": chat,
}


def guess_protocol(url: str) -> str:
    path = urlsplit(url).path.rstrip("/").lower()
    if path.endswith(("/systemone", "/alpha/decisions")):
        return "systemone"
    if path.endswith("/decisions"):
        return "decisions"
    return "chat" if path.endswith("/chat/completions") else "odds"


def describe_player(
    protocol: str,
    model: str | None = None,
    view: str | None = None,
    prefill: str | None = None,
    extra_body: dict[str, Any] | None = None,
) -> dict[str, Any]:
    player = {"protocol": protocol, "model": model, "view": view or FULL, "prompt": PROMPT}
    options = {"prefill": prefill, "extra_body": extra_body}
    return player | {key: value for key, value in options.items() if value}


def player_like(
    recorded: dict[str, Any], protocol: str | None, fallback: str = "odds"
) -> dict[str, Any]:
    """A player that is asked as the recorded one was, as far as the chosen protocol allows."""
    if recorded["protocol"] in IN_PROCESS_PROTOCOLS:
        return describe_player(protocol or fallback)
    player = describe_player(recorded["protocol"]) | recorded
    _check_player(player)
    if protocol is None or protocol == player["protocol"]:
        return player
    return describe_player(protocol, player["model"], player["view"])


def _check_player(player: dict[str, Any]) -> None:
    """Refuse a stored header whose requests this version cannot rebuild."""
    understood = {
        "protocol": player["protocol"] in PROTOCOLS,
        "view": player.get("view") in VIEWS,
        "prompt": player.get("prompt") == PROMPT,
        "prefill": isinstance(player.get("prefill", ""), str),
        "parameters": isinstance(player.get("parameters", {}), dict),
        "extra_body": isinstance(player.get("extra_body", {}), dict),
    }
    for key, is_understood in understood.items():
        if not is_understood:
            raise PacbenchError(
                f"this pacbench cannot rebuild the requests of a run whose {key} is "
                f"{show(player.get(key))}"
            )


def build_request(referee: Referee, player: dict[str, Any]) -> dict[str, Any]:
    model = {"model": player["model"]} if player.get("model") else {}
    body = model | PROTOCOLS[player["protocol"]].request(referee, player)
    for key, value in player.get("extra_body", {}).items():
        if value is None:
            body.pop(key, None)
        else:
            body[key] = value
    return body
