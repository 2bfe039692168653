"""A header's `player`: who answered, and everything that shaped the requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from zlib import crc32

import orjson

from pacbench._util.text import shorten

# Each has a module of its name in players/http/protocols/.
HTTP_PROTOCOLS = ("odds", "systemone", "decisions", "chat", "anthropic", "gemini", "responses")
BOT = "bot"
HUMAN = "human"
PYTHON = "python"
HUGGING_FACE = "hf"  # Run by the recorder itself, yet ranked: anyone can load the same weights.
MCP = "mcp"  # An assistant that calls pacbench's tools.
IN_PROCESS_PROTOCOLS = (BOT, PYTHON, HUMAN, MCP)

# How a prompt that has a schema was asked: the server held the reply to it, or only words did.
ENFORCED, IN_WORDS = "enforced", "in words"

MAX_PLAYER_BYTES = 65_536  # What a recorder takes from its user.

Fields = Mapping[str, Any]

_ROOM_FOR_PARAMETERS = 1024
_OVERSIZED = "oversized player of"
CHECKPOINT_KEYS = ("revision", "base", "base_revision", "tokenizer", "tokenizer_revision", "dtype")
_TYPES = {
    "protocol": str,
    "model": str,
    "view": str,
    "prompt": int,
    "prefill": str,
    "extra_body": dict,
    "system": str,
    "think": str,
    "provider": str,
    "max_tokens": int,
    "parameters": dict,
    "schema": str,
    "template": str,
    "revision": str,
    "base": str,
    "base_revision": str,
    "tokenizer": str,
    "tokenizer_revision": str,
    "dtype": str,
    "agent": bool,
}


@dataclass(frozen=True)
class PlayerInfo:
    protocol: str
    model: str | None = None
    view: str | None = None
    prompt: int | None = None
    prefill: str | None = None
    extra_body: Fields | None = None
    system: str | None = None
    think: str | None = None
    provider: str | None = None
    max_tokens: int | None = None
    parameters: Fields | None = None  # The warm-up settles these three.
    schema: str | None = None
    revision: str | None = None
    template: str | None = None  # A user's own prompt, in place of a numbered one.
    base: str | None = None  # For `hf/`, the warm-up settles these too.
    base_revision: str | None = None
    tokenizer: str | None = None
    tokenizer_revision: str | None = None
    dtype: str | None = None
    agent: bool | None = None  # True if it may remember its game, and is told what happens in it.
    unknown: Fields = field(default_factory=dict)  # Keys or values that mean nothing here.
    stated: tuple[str, ...] = field(default=("protocol", "model"), compare=False)  # even if null

    @classmethod
    def from_header(cls, header: Fields) -> Self:
        """Loses nothing: `header()` gives the same content back."""
        known: dict[str, Any] = {
            key: value for key, value in header.items() if type(value) is _TYPES.get(key)
        }
        unknown = {
            key: value for key, value in header.items() if key not in known and value is not None
        }
        return cls(**known, unknown=unknown, stated=tuple(header))

    def header(self) -> dict[str, Any]:
        known = {key: value for key in _TYPES if (value := getattr(self, key)) is not None}
        return {**dict.fromkeys(self.stated), **self.unknown, **known}

    @property
    def is_in_process(self) -> bool:
        return self.protocol in IN_PROCESS_PROTOCOLS

    @property
    def is_prompted(self) -> bool:
        return self.prompt is not None or self.template is not None

    def settled_like(self, other: "PlayerInfo | None") -> Self:
        """With what another's warm-up settled on, or with nothing settled."""
        other = other or PlayerInfo(self.protocol)
        keys = ("parameters", "schema", *CHECKPOINT_KEYS)
        return replace(self, **{key: getattr(other, key) for key in keys})

    def misshapen_keys(self) -> list[str]:
        """Known keys that hold the wrong kind of value."""
        return [key for key in self.unknown if key in _TYPES or key == _OVERSIZED]

    def bounded(self) -> Self:
        """Itself, unless no recorder wrote it so large. Then a stand-in that tells it apart."""
        stored = orjson.dumps(self.header())
        if len(stored) <= MAX_PLAYER_BYTES + _ROOM_FOR_PARAMETERS:
            return self
        size = f"{len(stored):,} bytes, CRC {crc32(stored):08x}"
        return type(self)(shorten(self.protocol, 80), unknown={_OVERSIZED: size})
