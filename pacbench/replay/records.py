# Compiled with mypyc: annotations are checked at run time.
"""A replay in memory, and how it is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import orjson

from pacbench.referee import Decision, Ending, Referee
from pacbench.replay.container import compress
from pacbench.replay.player import Player
from pacbench.rulebook import DEFAULT_RULES, REFEREES

FORMAT: Final = 1
MAX_DETAIL_LENGTH: Final = 200
LONGEST_RANKED_DEADLINE_MS: Final = 600_000  # On the paused clock.


class Settings(NamedTuple):
    """The header apart from the seed: what all the games of a run share."""

    clock: str
    deadline_ms: int
    player: Player
    rules: str = DEFAULT_RULES

    def referee(self, seed: int) -> Referee:
        return REFEREES[self.rules](seed, self.clock, self.deadline_ms)

    def fields(self) -> dict[str, Any]:
        return self._asdict() | {"player": self.player.header()}

    def difference(self, other: Settings) -> str | None:
        """The first setting that differs, as `NAME is MINE, not THEIRS`."""
        if self == other:
            return None
        mine: dict[str, Any] = self._asdict()
        theirs: dict[str, Any] = other._asdict()
        del mine["player"], theirs["player"]
        for ours, others in [(mine, theirs), (self.player.header(), other.player.header())]:
            for key in [*ours, *others]:
                if ours.get(key) != others.get(key):
                    return f"{key} is {show(ours.get(key))}, not {show(others.get(key))}"
        return None


class Replay:
    """A finished game, with every figure taken from the referee that played it."""

    def __init__(self, settings: Settings, referee: Referee) -> None:
        self.settings = settings
        self.seed = referee.game.seed
        self.decisions = referee.decisions
        self.ending: Ending = referee.ending()
        self.pellets_eaten = referee.game.pellets_eaten
        self.ghosts_eaten = referee.game.ghosts_eaten

    def questions(self) -> Iterator[tuple[Referee, Decision]]:
        """Play it again, stopping at each question with the decision that is about to be made."""
        referee = self.settings.referee(self.seed)
        for decision in self.decisions:
            yield referee, decision
            referee.play(decision.reply)

    def to_bytes(self) -> bytes:
        header = {
            "pacbench": FORMAT,
            "rules": self.settings.rules,
            "seed": self.seed,
            "clock": self.settings.clock,
            "deadline_ms": self.settings.deadline_ms,
            "player": self.settings.player.header(),
        }
        decisions = [decision_fields(decision) for decision in self.decisions]
        lines = [orjson.dumps(line) for line in [header, *decisions, self.ending._asdict()]]
        return compress(b"\n".join(lines) + b"\n")


def decision_fields(decision: Decision) -> dict[str, Any]:
    reply = decision.reply
    fields = {
        "tick": decision.tick,
        "state": state_text(decision.state),
        "outcome": reply.outcome,
        "latency_ms": reply.latency_ms,
        "odds": reply.odds,
        "choice": reply.choice,
        "move": decision.move,
        "wait": decision.wait,
        "detail": reply.detail,
        "retries": reply.retries or None,
        "tokens_in": reply.tokens_in,
        "tokens_out": reply.tokens_out,
        "cost_usd": reply.cost_usd,
        "served_by": reply.served_by,
    }
    return {key: value for key, value in fields.items() if value is not None}


def state_text(checksum: int) -> str:
    return checksum.to_bytes(4, "big").hex()


def show(value: object) -> str:
    """A value from a file, short enough for a message."""
    try:
        text: str = orjson.dumps(value).decode()
    except TypeError:
        return "a deeply nested value"
    return text if len(text) <= 80 else text[:77] + "..."
