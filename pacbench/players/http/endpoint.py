"""A model behind HTTP as a player: its address, and the settings that shape its requests."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import takes
from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.replay.fresh import PROVIDER, URL
from pacbench.game.replay.player_info import STORED_SETTINGS, PlayerInfo
from pacbench.player_settings import (
    EndpointSettings,
)
from pacbench.players.http import presets
from pacbench.players.http.access import Access, Key, default_key, given_key, key_in
from pacbench.players.http.options import HttpOptions
from pacbench.players.http.protocols import PROTOCOLS, guess_protocol
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.players.spending import Meter
from pacbench.prompts.questions.messages import (
    asked_like,
    described,
    prompt_of,
    stored_options,
)
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT, PROVIDERS_PROMPT


@takes(EndpointSettings)
def endpoint(settings: EndpointSettings) -> Player:
    """Returns a player that is a model behind HTTP. Nothing is sent until a job uses it.

    `url` is a whole address, or a provider and a model, as in "anthropic/claude-haiku-5-5".
    Each setting is the flag of that name in `pacbench record --help`. Here `prompt` is a number or
    a template's text, `extra_body` is a dict, `header_env` maps a header's name to the variable
    that holds it, and `price` is the dollars for a million tokens in and out. `api_key` gives the
    key itself, which reaches no file or message. With `agent`, each request names its game and its
    turn, and says what has happened since the last.

    Raises TypeError for an argument of the wrong type. Raises UsageError for a URL or a setting
    that makes no sense, and for a key or a variable that is not set.
    """
    url, model = options.text("url", settings.url), settings.model
    preset, named = presets.named_model(url) or (None, None)
    name = settings.protocol or (preset.protocol if preset else guess_protocol(url))
    wire = PROTOCOLS[name]
    if preset and settings.agent:
        raise UsageError(
            f"{option('agent', True)} is for your own server, as a provider remembers nothing "
            "between requests. To give its model a memory, write an agent that calls it"
        )
    if preset and named:
        if model not in (None, named):
            raise UsageError(f"{option('model')} is {model}, but the player's name has {named}")
        url, model = presets.url_of(preset, wire.usual_path, named), named
    access = Access(url, _key(settings, preset), settings.header_env)
    provider = preset.prefixes[0] if preset else None
    info = PlayerInfo(name, _model(model, wire.model_in(access.url)), provider=provider)
    # A prefill would start the reply outside the JSON.
    asks_for_json = preset and wire.is_text and not settings.prefill
    info = described(info, settings, PROVIDERS_PROMPT if asks_for_json else DEFAULT_PROMPT)
    _require_support(info, settings.stream)
    stored = [
        info.model,
        info.template,
        *(getattr(info, key) for key in STORED_SETTINGS if key != "view"),
    ]
    if access.secrets.are_in(
        orjson.dumps([each for each in stored if isinstance(each, str | dict)]).decode()
    ):
        raise UsageError(f"{stored_options()} are stored in every replay, and one holds the key")
    chosen = replace(settings, model=model)
    return EndpointPlayer(info, HttpOptions(chosen, access, preset or presets.preset_of(None)))


@dataclass(repr=False)
class EndpointPlayer(Player):
    info: PlayerInfo
    http_options: HttpOptions

    def __post_init__(self) -> None:
        self.settings, self.access = self.http_options.settings, self.http_options.access
        self.address_tag = tag_of(self.access.shown)
        self.source_tag = tag_of(ascii([self.access.shown, self.access.routing]))
        self.server = urlsplit(self.access.url).netloc
        self._seller = presets.seller_of(self.http_options.preset, self.access.url)
        self.is_free = self._seller.is_free and self.settings.price is None
        self.games_at_once, self.positions_at_once = (4, 16) if self.access.is_https else (1, 4)

    def session(self, context: JobContext) -> PlayerSession:
        from pacbench.players.http.session import EndpointSession  # aiohttp is slow to import.

        meter = Meter(self._seller, self.settings.price, context.budget)
        session = EndpointSession(self.info, context, meter, self.http_options)
        session.via = PROVIDER if presets.is_a_providers_own(self.access.url) else URL
        return session

    def would_give_away_a_key(self, text: str) -> bool:
        return self.access.secrets.are_in(text)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        is_named = self.info.provider is not None  # Then its address takes one protocol only.
        info = asked_like(
            recorded, self.info.protocol if is_named else self.settings.protocol, self.info.protocol
        )
        if is_named and info.agent:
            raise UsageError("an agent played that run, and a provider's own API has no memory")
        if is_named and info.provider not in (None, self.info.provider):
            info = info.settled_like(None)  # Each provider has its own words for things.
        provider = self.info.provider or info.provider
        info = replace(info, model=self.settings.model or info.model, provider=provider)
        keyless = self.http_options._replace(access=self.access.without_default_key())
        return replace(self, info=info, http_options=keyless)


def _key(settings: EndpointSettings, preset: presets.Preset | None) -> Key:
    """Returns the key to send. A provider gets its own and no other, unless the user says which."""
    if settings.api_key is not None:
        return given_key(settings.api_key)
    if settings.api_key_env is not None:
        return key_in(settings.api_key_env)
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
