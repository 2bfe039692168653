# Compiled with mypyc: annotations are checked at run time.
"""A replay in memory, and how it is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import orjson

from pacbench import __version__
from pacbench._util.text import last_part
from pacbench.errors import ReplayError
from pacbench.game.referee import Decision, Ending, Referee, Reply
from pacbench.game.replay.container import MAX_FILE_BYTES, MAX_TEXT_BYTES, compress
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.rulebook import DEFAULT_RULES, new_referee
from pacbench.player_settings import MAX_THOUGHT_LENGTH

FORMAT: Final = 1
MAX_DETAIL_LENGTH: Final = 200
MAX_PROVIDER_LENGTH: Final = 40
MAX_SAID_LENGTH: Final = 500
LONGEST_RANKED_DEADLINE_MS: Final = 600_000  # On the paused clock.


class Settings(NamedTuple):
    """The header apart from the seed: what all the games of a run share."""

    clock: str
    deadline_ms: int
    player: PlayerInfo
    rules: str = DEFAULT_RULES

    def referee(self, seed: int) -> Referee:
        return new_referee(seed, self.clock, self.deadline_ms, self.rules)

    def fields(self) -> dict[str, Any]:
        return self._asdict() | {"player": self.player.header()}

    def resuming(self, stored: Settings) -> Settings:
        return self._replace(player=self.player.resuming(stored.player))

    def difference(self, other: Settings) -> str | None:
        """Describes the first setting that differs, as `NAME is MINE, not THEIRS`."""
        if self == other:
            return None
        mine: dict[str, Any] = self._asdict()
        theirs: dict[str, Any] = other._asdict()
        del mine["player"], theirs["player"]
        headers = [e.player.header() | {"wording": e.player.wording_number} for e in (self, other)]
        for ours, others in [(mine, theirs), (headers[0], headers[1])]:
            for key in ["memory", *ours, *others]:  # A memory may have chosen the prompt.
                if ours.get(key) != others.get(key):
                    return f"{key} is {show(ours.get(key))}, not {show(others.get(key))}"
        return None


class Client(NamedTuple):
    """The program through which an assistant played, as it names itself."""

    name: str
    version: str


class Replay:
    """A finished game, with every figure taken from the referee that played it."""

    def __init__(self, settings: Settings, referee: Referee, text_size: int = 0) -> None:
        self.price: tuple[float, ...] | None = None  # What its costs were estimated from.
        self.release: str | None = __version__  # The version that read the model's replies.
        self.overrides: list[str] = []
        self.client: Client | None = None
        self.text_size = text_size  # The unpacked size of the file that it came from.
        self.settings = settings
        self.seed = referee.game.seed
        self.decisions = referee.decisions
        self.ending: Ending = referee.ending()
        self.pellets_eaten = referee.game.pellets_eaten
        self.ghosts_eaten = referee.game.ghosts_eaten

    def questions(self) -> Iterator[tuple[Referee, Decision]]:
        """Plays the game again, and yields each question with the decision that was made there."""
        referee = self.settings.referee(self.seed)
        for decision in self.decisions:
            referee.note_who_answers(decision.reply)
            yield referee, decision
            referee.play(decision.reply)

    def to_bytes(self) -> bytes:
        """Returns the file. The model's words are cut until it fits, so no game is lost to them.

        Its notes never are, as later requests hold them. Raises ReplayError if those do not fit.
        """
        words = [each.reply.thought or "" for each in self.decisions]
        longest_words = max(MAX_SAID_LENGTH, *map(len, words))
        while True:
            text = self.to_text(longest_words)
            if len(text) <= MAX_TEXT_BYTES and len(data := compress(text)) <= MAX_FILE_BYTES:
                return data
            if longest_words == 0:
                raise ReplayError(f"the notes of seed {self.seed} are too large for a replay")
            longest_words = longest_words * 2 // 3

    def to_text(self, longest_words: int = MAX_THOUGHT_LENGTH) -> bytes:
        decisions = [decision_fields(decision, longest_words) for decision in self.decisions]
        header = header_fields(self.settings, self.seed)
        header |= notes_fields(self.price, self.overrides, self.release, self.client)
        lines = [header, *decisions, self.ending._asdict()]
        return b"".join([orjson.dumps(line) + b"\n" for line in lines])


def header_fields(settings: Settings, seed: int) -> dict[str, Any]:
    return {"pacbench": FORMAT, "rules": settings.rules, "seed": seed} | settings.fields()


def notes_fields(
    price: tuple[float, ...] | None,
    overrides: list[str],
    release: str | None = __version__,
    client: Client | None = None,
) -> dict[str, Any]:
    """Returns what a header holds besides its settings."""
    notes = {
        "release": release,
        "price": price and list(price),
        "overrides": overrides,
        "client": client and {"name": client.name, "version": client.version},
    }
    return {key: note for key, note in notes.items() if note}


def decision_fields(decision: Decision, longest_words: int = MAX_THOUGHT_LENGTH) -> dict[str, Any]:
    played = {"move": decision.move, "wait": decision.wait}
    place = {"tick": decision.tick, "state": state_text(decision.state)}
    return place | reply_fields(decision.reply, played, longest_words)


def reply_fields(
    reply: Reply, played: dict[str, Any] | None = None, longest_words: int = MAX_THOUGHT_LENGTH
) -> dict[str, Any]:
    fields = {
        "outcome": reply.outcome,
        "latency_ms": reply.latency_ms,
        "odds": reply.odds,
        "choice": reply.choice,
        **(played or {}),
        "legal_mass": reply.legal_mass,
        "detail": reply.detail,
        "retries": reply.retries or None,
        "new_agent": reply.is_new_agent or None,
        "tokens_in": reply.tokens_in,
        "tokens_cached": reply.tokens_cached,
        "tokens_out": reply.tokens_out,
        "cost_usd": reply.cost_usd,
        "cost_is_estimate": reply.is_cost_estimated or None,
        "served_by": reply.served_by,
        "provider": reply.provider,
        "said": last_part(reply.said or "", longest_words) or None,
        "thought": last_part(reply.thought or "", longest_words) or None,
        "notes": reply.notes,
    }
    return {key: value for key, value in fields.items() if value is not None}


def state_text(checksum: int) -> str:
    return checksum.to_bytes(4, "big").hex()


def show(value: object) -> str:
    """Returns a value from a file as text that is short enough for a message."""
    try:
        text: str = orjson.dumps(value).decode()
    except TypeError:
        return "a deeply nested value"
    return text if len(text) <= 80 else text[:77] + "..."
