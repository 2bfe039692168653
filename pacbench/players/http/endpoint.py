"""A model behind HTTP as a player: its address, and the settings that shape its requests."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.replay.fresh import PROVIDER, URL
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import MAX_THOUGHT_LENGTH, USUAL_THOUGHT_LENGTH
from pacbench.players.blame import DEFAULT_OUTAGE_TIMEOUT
from pacbench.players.http import presets
from pacbench.players.http.access import Access, Key, default_key, given_key, key_in
from pacbench.players.http.options import HttpOptions
from pacbench.players.http.protocols import PROTOCOLS, guess_protocol
from pacbench.players.http.settings import checked_extra_body, checked_max_tokens, think_level
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.players.prices import Price, checked_price
from pacbench.players.spending import Meter
from pacbench.prompts.questions.messages import (
    asked_like,
    prompt_of,
    require_room,
    stored_options,
    worded,
)
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT, PROVIDERS_PROMPT
from pacbench.prompts.questions.views import FULL

MAX_OUTAGE_TIMEOUT = 86_400
LEAST_RPM = 0.01


def endpoint(
    url: str,
    *,
    protocol: str | None = None,
    model: str | None = None,
    view: str | None = None,
    prompt: int | str | None = None,
    system: str | None = None,
    think: str | int | None = None,
    max_tokens: int | None = None,
    prefill: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
    agent: bool = False,
    stream: bool | None = None,
    keep_thoughts: int = USUAL_THOUGHT_LENGTH,
    api_key: str | None = None,
    api_key_env: str | None = None,
    header_env: Mapping[str, str] | None = None,
    max_rpm: float | None = None,
    patience: float = DEFAULT_OUTAGE_TIMEOUT,
    price: tuple[float, float] | None = None,
) -> Player:
    """A player that is a model behind HTTP. Nothing is sent until a job uses it.

    `url` is a whole address, or a provider and a model, as in "anthropic/claude-haiku-5-5".
    Each setting is the flag of that name in `pacbench record --help`. Here `prompt` is a number or
    a template's text, `extra_body` is a dict, `header_env` maps a header's name to the variable
    that holds it, and `price` is the dollars for a million tokens in and out. `api_key` gives the
    key itself, which reaches no file or message. With `agent`, each request names its game and its
    turn, and says what has happened since the last.

    Raises TypeError for an argument of the wrong type. Raises UsageError for a URL or a setting
    that makes no sense, and for a key or a variable that is not set.
    """
    if not isinstance(header_env, Mapping | None):
        raise options.wrong_type("header_env", header_env, "a dict")
    preset, named = presets.named_model(options.text("url", url)) or (None, None)
    name = protocol or (preset.protocol if preset else guess_protocol(url))
    name = options.one_of("protocol", name, PROTOCOLS)
    wire = PROTOCOLS[name]
    if not isinstance(agent, bool):
        raise options.wrong_type("agent", agent, "True or False")
    if preset and agent:
        raise UsageError(
            f"{option('agent', True)} is for your own server, as a provider remembers nothing "
            "between requests. To give its model a memory, write an agent that calls it"
        )
    if preset and named:
        if model not in (None, named):
            raise UsageError(f"{option('model')} is {model}, but the player's name has {named}")
        url, model = presets.url_of(preset, wire.usual_path, named), named
    access = Access(url, _key(api_key, api_key_env, preset), header_env)
    info = PlayerInfo(
        name,
        _model(options.stored_text("model", model), wire.model_in(access.url)),
        extra_body=checked_extra_body(extra_body),
        think=think_level(think),
        provider=preset.prefixes[0] if preset else None,
        max_tokens=checked_max_tokens(max_tokens),
        agent=agent or None,
    )
    if prompt is None:  # A prefill would start the reply outside the JSON.
        prompt = PROVIDERS_PROMPT if preset and wire.is_text and not prefill else DEFAULT_PROMPT
    info = worded(info, view or FULL, prompt, system, prefill)
    _require_support(info, stream)
    given = [info.model, info.prefill, info.system, info.template, info.think, info.extra_body]
    if access.secrets.are_in(orjson.dumps([each for each in given if each]).decode()):
        raise UsageError(f"{stored_options()} are stored in every replay, and one holds the key")
    require_room(info)
    http_options = HttpOptions(
        access,
        options.number("patience", patience, 0, MAX_OUTAGE_TIMEOUT),
        0 if max_rpm is None else 60 / options.number("max_rpm", max_rpm, LEAST_RPM),
        options.whole_number("keep_thoughts", keep_thoughts, 0, MAX_THOUGHT_LENGTH),
        stream,
        preset or presets.preset_of(None),
    )
    return EndpointPlayer(info, http_options, checked_price(price), protocol and name, model)


@dataclass(repr=False)
class EndpointPlayer(Player):
    info: PlayerInfo
    http_options: HttpOptions
    price: Price | None
    chosen_protocol: str | None  # These two are the user's own word, which outweighs a run's.
    chosen_model: str | None

    def __post_init__(self) -> None:
        self.access = self.http_options.access
        self.address_tag = tag_of(self.access.shown)
        self.source_tag = tag_of(ascii([self.access.shown, self.access.routing]))
        self.server = urlsplit(self.access.url).netloc
        self._seller = presets.seller_of(self.http_options.preset, self.access.url)
        self.is_free = self._seller.is_free and self.price is None
        self.games_at_once, self.positions_at_once = (4, 16) if self.access.is_https else (1, 4)

    def session(self, context: JobContext) -> PlayerSession:
        from pacbench.players.http.session import EndpointSession  # aiohttp is slow to import.

        meter = Meter(self._seller, self.price, context.budget)
        session = EndpointSession(self.info, context, meter, self.http_options)
        session.via = PROVIDER if presets.is_a_providers_own(self.access.url) else URL
        return session

    def would_give_away_a_key(self, text: str) -> bool:
        return self.access.secrets.are_in(text)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        is_named = self.info.provider is not None  # Then its address takes one protocol only.
        info = asked_like(
            recorded, self.info.protocol if is_named else self.chosen_protocol, self.info.protocol
        )
        if is_named and info.agent:
            raise UsageError("an agent played that run, and a provider's own API has no memory")
        if is_named and info.provider not in (None, self.info.provider):
            info = info.settled_like(None)  # Each provider has its own words for things.
        provider = self.info.provider or info.provider
        info = replace(info, model=self.chosen_model or info.model, provider=provider)
        keyless = self.http_options._replace(access=self.access.without_default_key())
        return replace(self, info=info, http_options=keyless)


def _key(key: str | None, variable: str | None, preset: presets.Preset | None) -> Key:
    """A provider is sent its own key and no other, unless the user says which."""
    if key is not None:
        return given_key(options.text("api_key", key))
    if variable is not None:
        return key_in(options.text("api_key_env", variable))
    if preset is None:
        return default_key()
    own = presets.key_variable(preset)
    return key_in(own) if own else Key(None, f"{preset.names[0]}_API_KEY")


def _require_support(info: PlayerInfo, stream: bool | None) -> None:
    if info.prefill and prompt_of(info).is_json:
        raise UsageError(
            f"{option('prefill')} cannot start a reply to {option('prompt', info.prompt)}, "
            "which must be JSON alone"
        )
    given = [name for name in ("prefill", "system", "think", "max_tokens") if getattr(info, name)]
    for name in given + ["prompt"] * (info.prompt != DEFAULT_PROMPT) + ["stream"] * bool(stream):
        able = [
            each
            for each, protocol in PROTOCOLS.items()
            if (protocol.takes_prefill if name == "prefill" else protocol.is_text)
        ]
        if info.protocol not in able:
            raise UsageError(
                f"{option(name)} is for the {able[0]} protocol (or {listing(able[1:], 'or')}), "
                f"and this is {info.protocol}"
            )


def _model(named: str | None, in_url: str | None) -> str | None:
    if named and in_url and named.removeprefix("models/") != in_url:
        raise UsageError(
            f"{option('model')} is {named}, but this API goes by the URL, which names {in_url}"
        )
    return in_url or named
