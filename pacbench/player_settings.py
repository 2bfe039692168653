"""Every setting of a player, each defined once.

A field here is a keyword in Python, a flag and a key in a suite. If its class is one that
`PlayerInfo` extends, it is also stored in headers, repeated by audits and shown on the site. Such a
field must default to None, which is what an older header means by leaving it out.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import setting
from pacbench.errors import UsageError

# Each has a module of its name in players/http/protocols/.
HTTP_PROTOCOLS = ("odds", "systemone", "decisions", "chat", "anthropic", "gemini", "responses")
WORDING_NUMBERS = (1, 2)  # Each has a module of its number in prompts/questions/.
NO_MEMORY, HISTORY, NOTES = MEMORIES = ("none", "history", "notes")
MAX_NOTE_BYTES = 2000
MAX_TEMPERATURE = 100
PRICE_LENGTHS = (2, 3, 4)
DTYPES = ("auto", "float32", "bfloat16", "float16")
USUAL_THOUGHT_LENGTH = 2000
MAX_THOUGHT_LENGTH = 100_000
DEFAULT_OUTAGE_TIMEOUT = 60  # seconds


def think_level(given: str | int | None) -> str | None:
    """Returns the level as a header stores it."""
    if given is None:
        return None
    if type(given) is not int and not isinstance(given, str):
        raise options.wrong_type("think", given, 'a level such as "low", or a number of tokens')
    level = str(given).strip().lower()
    if not re.fullmatch("[a-z][a-z_-]{0,19}|[0-9]{1,7}", level):
        raise UsageError(
            f"{option('think')} takes off, low, medium, high, or the provider's own level"
        )
    return "off" if level in ("none", "0") else level


def _checked_system(given: str) -> str:
    if not (options.stored_text("system", given) or "").strip() or "\0" in given:
        raise UsageError(f"{option('system')} is empty, or is not text")
    return given


def _checked_extra_body(given: object) -> dict[str, Any]:
    """Returns a copy, as a header will give it back."""
    try:
        fields = orjson.loads(orjson.dumps(given, default=dict))
    except TypeError:
        fields = None
    if not isinstance(fields, dict):
        raise UsageError(
            f'{option("extra_body")} must be a plain JSON object, such as {{"seed": 1}}'
        )
    return fields


def _checked_price(given: tuple[float, ...]) -> tuple[float, ...]:
    if not isinstance(given, tuple | list) or len(given) not in PRICE_LENGTHS:
        raise TypeError(
            f"{option('price')} takes two numbers: dollars a million tokens in and out. "
            "Two more may follow, for reading and writing a cache"
        )
    return tuple(options.number("price", each, 0) for each in given)


def _checked_prompt(given: int | str) -> int | str:
    """Refuses text that was not meant as a template. The rest is checked with the view."""
    if isinstance(given, str) and re.fullmatch(r"\d+|@\S+|\S+\.(txt|md)", given):
        forms = "a number or a template's text, and takes @FILE only as a flag or in a suite"
        raise UsageError(f"{option('prompt')} cannot be {given!r}: it is {forms}")
    return given


def _checked_tokenizer(given: Any) -> Any:
    """Takes a model's name, or the tokenizer itself of a model in memory."""
    return given if hasattr(given, "apply_chat_template") else options.text("tokenizer", given)


def checked_wording(given: int) -> int:
    return options.one_of("wording", options.whole_number("wording", given, 0), WORDING_NUMBERS)


def _parse_prompt(typed: str) -> int:
    if not typed.isdecimal():
        raise UsageError(f"{option('prompt')} must be a prompt's number or @FILE, not {typed!r}")
    return int(typed)


def _parse_extra_body(typed: str) -> dict[str, Any]:
    try:
        return _checked_extra_body(orjson.loads(options.stored_text("extra_body", typed) or ""))
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{option('extra_body')} is not valid JSON at column {error.colno} ({error.msg})"
        ) from None


def _parse_price(typed: str) -> tuple[float, ...]:
    found = [re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*", each) for each in typed.split(",")]
    prices = tuple(float(each[1]) for each in found if each)
    is_whole = len(prices) == len(found) and len(prices) in PRICE_LENGTHS
    # Someone who types decimal commas, as in 1,25,10, would seem to pay more for a cached token.
    if not is_whole or (len(prices) > 2 and prices[2] > prices[0]):
        raise UsageError(
            f"{option('price')} takes two prices, in and out, as in 1.25,10. A lower one for "
            "cached tokens may follow, and then one for writing to the cache"
        )
    return prices


def _parse_headers(pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise UsageError("--header-env takes NAME=VARIABLE, as in X-Api-Key=MY_KEY")
    return dict(pair.split("=", 1) for pair in pairs)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Prompting:
    """What any model is shown and asked. It is stored."""

    view: str | None = setting(
        "What the model is shown: `full` has the maze and hints about each exit, `routes` the "
        "hints alone, `maze` the maze alone, `image` a picture of it, and `fog` only the part of "
        "it that is near him.",
        when_omitted="full",
        metavar="VIEW",
        suits_any_protocol=True,
    )
    prompt: int | str | None = setting(
        "1 asks for one word, 2 for reasons first, and 3 for JSON that the server enforces. "
        "A file is your own template, with $maze, $legal and the like.",
        when_omitted="3 for PROVIDER/MODEL or with notes, and otherwise 1",
        metavar="[1|2|3|@FILE]",
        check=_checked_prompt,
        parse=_parse_prompt,
        takes_file=True,
    )
    wording: int | None = setting(
        "2 states the rules, and its hints follow the way that each ghost faces. 1 does neither.",
        when_omitted="the run's own, or else 2 for a language model and 1 for others",
        metavar="[1|2]",
        check=checked_wording,
        suits_any_protocol=True,
    )
    memory: str | None = setting(
        "What a language model remembers: `history` is its last 4 to 8 turns, and `notes` is a "
        "note that it writes at each turn.",
        when_omitted=NO_MEMORY,
        choices=MEMORIES,
    )
    system: str | None = setting(
        "A system prompt, or @FILE to read one.",
        label="System prompt",
        is_long=True,
        check=_checked_system,
        takes_file=True,
    )
    prefill: str | None = setting(
        "Start a chat model's reply for it.", label="Prefill, which starts each reply", is_long=True
    )
    temperature: float | None = setting(
        "A language model's temperature. Above 0, the move that it samples is played.",
        when_omitted="0 for hf/, and for chat unless it thinks, or else the server's",
        limits=(0, MAX_TEMPERATURE),
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False, init=False)
class Generation:
    """How an endpoint or an `hf/` model writes its reply. It is stored."""

    think: str | int | None = setting(
        "off, low, medium, high, or the provider's own.",
        metavar="LEVEL",
        label="Thinking",
        check=think_level,
    )
    max_tokens: int | None = setting(
        "The token limit for a reply, thoughts included.",
        when_omitted="settled in the warm-up",
        label="Token limit",
        limits=(1, 10_000_000),
    )
    extra_body: Mapping[str, Any] | None = setting(
        "Fields to add to every request, such as top_p.",
        metavar="JSON",
        is_long=True,
        check=_checked_extra_body,
        parse=_parse_extra_body,
        suits_any_protocol=True,
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False, init=False)
class Requests:
    """What else shapes the requests to an endpoint. It is stored."""

    agent: bool | None = setting(
        "The URL keeps a memory: tell it the game, the turn and what has happened."
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False, init=False)
class Weights:
    """How an `hf/` model is loaded. It is stored."""

    base: str | None = setting(
        "For hf/: an adapter's base.",
        when_omitted="the one it names",
        metavar="MODEL",
        label="Adapter on",
        may_be_path=True,
    )
    tokenizer: str | Any | None = setting(  # noqa: RUF009
        "For hf/: take the tokenizer from this one.",
        metavar="MODEL",
        may_be_path=True,
        check=_checked_tokenizer,
    )
    dtype: str | None = setting(
        "For hf/: the precision.",
        when_omitted="float32 on a CPU, and otherwise auto",
        label="Precision",
        choices=DTYPES,
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False, init=False)
class ModelSettings(Prompting):
    """The settings of every kind of model."""

    keep_thoughts: int = setting(
        "Store the last N characters of each thought.",
        default=USUAL_THOUGHT_LENGTH,
        limits=(0, MAX_THOUGHT_LENGTH),
        is_ignored_if_unused=True,
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False, init=False)
class ChatSettings(ModelSettings):
    """The settings of a model that pacbench does not run: a function, an agent or an endpoint."""

    model: str | None = setting("The model to ask for.", metavar="NAME")
    price: tuple[float, ...] | None = setting(
        "Dollars a million tokens, for estimates. The prices for reading and for writing a cache "
        "may follow.",
        metavar="IN,OUT",
        check=_checked_price,
        parse=_parse_price,
    )


@dataclass(frozen=True, repr=False, eq=False)
class EndpointSettings(Requests, Generation, ChatSettings):
    """The settings of a model behind HTTP."""

    url: str
    _: KW_ONLY
    protocol: str | None = setting(
        "The server's API.", when_omitted="from the URL", choices=HTTP_PROTOCOLS
    )
    stream: bool | None = setting(
        "Ask for streamed replies.", when_omitted="only for PROVIDER/MODEL"
    )
    api_key: str | None = setting()
    api_key_env: str | None = setting(
        "The variable that holds the key.",
        when_omitted="the provider's. A URL gets PACBENCH_API_KEY, except in an audit",
        metavar="VARIABLE",
        is_ignored_if_unused=True,
    )
    header_env: Mapping[str, str] | None = setting(
        "Send a secret header, from a variable. Repeatable.",
        metavar="NAME=VARIABLE",
        parse=_parse_headers,
        is_repeatable=True,
        is_ignored_if_unused=True,
    )
    max_rpm: float | None = setting(
        "Requests a minute, at most. Pacing is off the clock.",
        limits=(0.01, float("inf")),
        is_ignored_if_unused=True,
    )
    patience: float = setting(
        "The outage timeout: seconds to wait for a server that is down or still loading.",
        default=DEFAULT_OUTAGE_TIMEOUT,
        limits=(0, 86_400),
        is_ignored_if_unused=True,
    )


@dataclass(frozen=True, repr=False, eq=False)
class HfSettings(Weights, Generation, ModelSettings):
    """The settings of a Hugging Face model that runs here."""

    name: str | Any  # Or a model in memory.
    _: KW_ONLY
    device: str | None = setting(
        "For hf/: cpu, cuda:1 or the like, or auto for all the GPUs.",
        when_omitted="any GPUs",
        metavar="DEVICE",
    )
