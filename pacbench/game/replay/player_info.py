"""A header's `player`: who answered, and everything that shaped the requests."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Self
from zlib import crc32

import orjson

from pacbench._util.settings import settings_in, type_of
from pacbench._util.text import shorten
from pacbench.player_settings import WORDING_NUMBERS, Generation, Prompting, Requests, Weights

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

_BYTES_FOR_PARAMETERS = 1024
_OVERSIZED = "oversized player of"
CHECKPOINT_KEYS = ("revision", "base_revision", "tokenizer_revision", *settings_in(Weights))


@dataclass(frozen=True)
class PlayerInfo(Weights, Requests, Generation, Prompting):
    """The stored settings of a player, and what else its header says of it."""

    protocol: str
    model: str | None = None
    _: KW_ONLY
    prompt: int | None = None  # A user's own prompt is stored as the template instead.
    template: str | None = None
    think: str | None = None
    provider: str | None = None
    parameters: Fields | None = None  # The warm-up settles these two, and the CHECKPOINT_KEYS.
    schema: str | None = None
    revision: str | None = None
    base_revision: str | None = None
    tokenizer_revision: str | None = None
    unknown: Fields = field(default_factory=dict)  # Keys or values that mean nothing here.
    stated: tuple[str, ...] = field(default=("protocol", "model"), compare=False)  # even if null
    may_reword: bool = field(default=False, compare=False)  # If its user has chosen no wording.
    padding: str = field(default="", compare=False)  # It starts a request that tests the context.
    # Older headers lack a temperature that came from the extra body, or from Inspect's model.
    is_temperature_implied: bool = field(default=False, compare=False)
    given_extra_body: Fields | None = field(default=None, compare=False)  # With that still in it.

    @classmethod
    def from_header(cls, header: Fields) -> Self:
        """Reads a header's `player`. Nothing is lost: `header()` gives the same content back."""
        known: dict[str, Any] = {
            key: float(value) if _TYPES[key] is float else value  # JSON may write 1.0 as 1.
            for key, value in header.items()
            if type(value) is _TYPES.get(key) or (type(value), _TYPES.get(key)) == (int, float)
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

    @property
    def remembers(self) -> bool:
        """Whether it knows its game's past, as an agent or with a memory."""
        return bool(self.agent or self.memory)

    @property
    def wording_number(self) -> int:
        """Its wording. A header leaves out wording 1."""
        return self.wording or 1

    def worded_like(self, stored: "PlayerInfo") -> Self:
        """Returns a copy with the wording of stored answers, unless its user has chosen one."""
        is_known = stored.wording_number in WORDING_NUMBERS
        return replace(self, wording=stored.wording) if self.may_reword and is_known else self

    def resuming(self, stored: "PlayerInfo") -> Self:
        """Returns a copy that goes on as stored answers began, where its user left that open."""
        given = self.as_given()
        has_begun_so = (stored.temperature, stored.extra_body) == (None, given.extra_body)
        return (given if has_begun_so else self).worded_like(stored)

    def as_given(self) -> Self:
        """Returns the header from before an implied temperature counted as the setting."""
        if not self.is_temperature_implied:
            return self
        extra_body = self.given_extra_body
        return replace(self, temperature=None, extra_body=extra_body, is_temperature_implied=False)

    def settled_like(self, other: "PlayerInfo | None") -> Self:
        """Returns a copy with what another's warm-up settled on, or with nothing settled."""
        other = other or PlayerInfo(self.protocol)
        keys = ("parameters", "schema", *CHECKPOINT_KEYS)
        return replace(self, **{key: getattr(other, key) for key in keys})

    def with_settings(self, other: object, *groups: type) -> Self:
        """Returns a copy with another's settings of these groups, but not the CHECKPOINT_KEYS."""
        given = {key: getattr(other, key) for key in settings_in(*groups)}
        return replace(self, **{key: given[key] for key in given if key not in CHECKPOINT_KEYS})

    def misshapen_keys(self) -> list[str]:
        """Returns the known keys that hold the wrong kind of value."""
        return [key for key in self.unknown if key in _TYPES or key == _OVERSIZED]

    def bounded(self) -> Self:
        """Returns itself, or a short stand-in if it is larger than any recorder would write."""
        stored = orjson.dumps(self.header())
        if len(stored) <= MAX_PLAYER_BYTES + _BYTES_FOR_PARAMETERS:
            return self
        size = f"{len(stored):,} bytes, CRC {crc32(stored):08x}"
        return type(self)(shorten(self.protocol, 80), unknown={_OVERSIZED: size})


STORED_SETTINGS = settings_in(*reversed(PlayerInfo.__bases__))
_TYPES = {
    each.name: type_of(each)
    for each in fields(PlayerInfo)
    if each.compare and each.name != "unknown"  # No header holds a field that is not compared.
}
HEADER_KEYS = tuple(dict.fromkeys(["protocol", "model", *STORED_SETTINGS, *_TYPES]))
