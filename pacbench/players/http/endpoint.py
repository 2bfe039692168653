"""A model behind HTTP as a player: its address, and the settings that shape its requests."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import details_of, settings_in, takes
from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.replay.fresh import PROVIDER, URL
from pacbench.game.replay.player_info import STORED_SETTINGS, PlayerInfo
from pacbench.player_settings import EndpointSettings, Generation, Prompting
from pacbench.players.http import presets
from pacbench.players.http.access import Access
from pacbench.players.http.protocols import PROTOCOLS, guess_protocol
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.players.spending import Meter
from pacbench.prompts.questions.messages import (
    as_endpoint,
    header_for,
    prompt_of,
    with_temperature_apart,
)
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT, JSON_PROMPT
from pacbench.prompts.questions.views import LANGUAGE_WORDING

FOR_LANGUAGE_MODELS = [
    name
    for name, each in settings_in(Prompting, Generation).items()
    if not details_of(each).suits_any_protocol
]


def protocol_of(url: str, chosen: str | None) -> str:
    preset, named = presets.named_model(url)
    return chosen or (preset.protocol if named else guess_protocol(url))


@takes(EndpointSettings)
def endpoint(settings: EndpointSettings) -> Player:
    """Returns a player that is a model behind HTTP. Nothing is sent until a job uses it.

    `url` is a whole address, or a provider and a model, as in "anthropic/claude-haiku-5-5".
    Each setting is the flag of that name in `pacbench record --help`. Here `system` and a template
    in `prompt` are the text itself, and never @FILE. `extra_body` is a dict, `header_env` maps a
    header's name to the variable that holds it, and `price` is a tuple of the dollars for a million
    tokens in and out. `api_key` gives the key itself, which reaches no file or message.

    Raises TypeError for an argument of the wrong type. Raises UsageError for a URL or a setting
    that makes no sense, and for a key or a variable that is not set.
    """
    url, model = options.text("url", settings.url), settings.model
    preset, named = presets.named_model(url)
    name = protocol_of(url, settings.protocol)
    wire = PROTOCOLS[name]
    if named and settings.agent:
        raise UsageError(
            f"{option('agent', True)} is for your own server, as a provider remembers nothing "
            "between requests. To give its model a memory, write an agent that calls it"
        )
    if named:
        if model not in (None, named):
            raise UsageError(f"{option('model')} is {model}, but the player's name has {named}")
        url, model = presets.url_of(preset, wire.usual_path, named), named
    access = Access(url, preset, settings)
    in_url = wire.model_in(access.url)
    if model and in_url and model.removeprefix("models/") != in_url:
        raise UsageError(
            f"{option('model')} is {model}, but this API goes by the URL, which names {in_url}"
        )
    info = PlayerInfo(name, in_url or model, provider=preset.prefixes[0] if named else None)
    # A prefill would start the reply outside the JSON.
    asks_for_json = named and wire.is_text and not settings.prefill
    prompt = JSON_PROMPT if asks_for_json else DEFAULT_PROMPT
    info = header_for(info, settings, prompt, LANGUAGE_WORDING if wire.is_text else 1)
    info = with_temperature_apart(info) if wire.is_text else info
    _require_support(info, settings.stream)
    for key in ("model", *STORED_SETTINGS):
        value = info.template if key == "prompt" else getattr(info, key)
        is_own_text = key != "view" and isinstance(value, str | dict)
        if is_own_text and access.secrets.are_in(orjson.dumps(value).decode()):
            raise UsageError(f"{option(key)} is stored in every replay, and it holds the key")
    return EndpointPlayer(info, replace(settings, model=model), access)


@dataclass(repr=False)
class EndpointPlayer(Player):
    info: PlayerInfo
    settings: EndpointSettings
    access: Access

    def __post_init__(self) -> None:
        self.address_tag = tag_of(self.access.shown)
        self.source_tag = tag_of(ascii([self.access.shown, self.access.routing]))
        self.server = urlsplit(self.access.url).netloc
        self._seller = presets.seller_of(self.access.preset, self.access.url)
        self.is_free = self._seller.is_free and self.settings.price is None
        self.games_at_once, self.positions_at_once = (4, 16) if self.access.is_https else (1, 4)

    def session(self, context: JobContext) -> PlayerSession:
        from pacbench.players.http import ollama, session, transport  # aiohttp is slow to import.

        is_ollama = "ollama" in self.access.preset.prefixes and self.info.protocol == "chat"
        kind = ollama.OllamaSession if is_ollama else session.EndpointSession
        meter = Meter(self._seller, self.settings.price, context.budget)
        opened = kind(self.info, context, meter, self.settings, self.access)
        opened.via = PROVIDER if presets.is_a_providers_own(self.access.url) else URL
        opened.is_on_this_machine = transport.is_this_machine(
            urlsplit(self.access.url).hostname or ""
        )
        return opened

    def would_give_away_a_key(self, text: str) -> bool:
        return self.access.secrets.are_in(text)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        is_named = self.info.provider is not None  # Then its address takes one protocol only.
        chosen = self.info.protocol if is_named else self.settings.protocol
        info = as_endpoint(recorded, chosen, self.info.protocol)
        if is_named and info.agent:
            raise UsageError("an agent played that run, and a provider's own API has no memory")
        if is_named and info.provider not in (None, self.info.provider):
            info = info.settled_like(None)  # Each provider has its own words for things.
        provider = self.info.provider or info.provider
        info = replace(info, model=self.settings.model or info.model, provider=provider)
        return replace(self, info=info, access=self.access.without_default_key())


def _require_support(info: PlayerInfo, stream: bool | None) -> None:
    if info.prefill and prompt_of(info).is_json:
        raise UsageError(
            f"{option('prefill')} cannot start a reply to {option('prompt', info.prompt)}, "
            "which must be JSON alone"
        )
    usual = PlayerInfo(info.protocol, prompt=DEFAULT_PROMPT)
    given = [name for name in FOR_LANGUAGE_MODELS if getattr(info, name) != getattr(usual, name)]
    given.sort(key=lambda name: name != "memory")  # That may have chosen the prompt.
    for name in given + ["stream"] * bool(stream):
        ability = "takes_prefill" if name == "prefill" else "is_text"
        able = [each for each, protocol in PROTOCOLS.items() if getattr(protocol, ability)]
        if info.protocol not in able:
            raise UsageError(
                f"{option(name)} is for the {able[0]} protocol (or {listing(able[1:], 'or')}), "
                f"and this is {info.protocol}"
            )
