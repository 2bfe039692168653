"""Where an endpoint is and how to get in, and how to keep both out of files and messages."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from copy import copy
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pacbench._util.options import option
from pacbench._util.text import count, last_part, listing, printable, shorten
from pacbench.errors import UsageError
from pacbench.player_settings import EndpointSettings
from pacbench.players.http.presets import Preset, first_set
from pacbench.players.http.protocols.base import Protocol
from pacbench.players.secrets import Secrets, is_secret_name

_DEFAULT_VARIABLE = "PACBENCH_API_KEY"
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")


class Access:
    """An endpoint's address, its provider, and the secrets that its requests carry."""

    def __init__(self, url: str, preset: Preset, settings: EndpointSettings) -> None:
        self.preset = preset
        self.key, self._key_source = _key(settings, preset)
        is_chosen = settings.api_key is not None or settings.api_key_env is not None
        self._has_default_key = not (is_chosen or preset.prefixes)
        try:
            parts = urlsplit(url.strip())
            is_usable = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            raise UsageError("the URL has a host or a port that makes no sense") from None
        is_plain = url.isprintable() and " " not in (parts.hostname or "")
        if parts.scheme not in ("http", "https") or not is_usable or not is_plain:
            raise UsageError(
                "the URL must start with http:// or https:// and name a host, "
                "as in http://127.0.0.1:8787. A hosted model can be named as PROVIDER/MODEL"
            )
        host = parts.netloc.rpartition("@")[2]
        self.url = parts._replace(netloc=host, fragment="").geturl()
        self.is_https = parts.scheme == "https"
        self.headers = _secret_headers(settings.header_env or {})
        secrets = [self.key]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
            secrets.append(unquote(parts.password or parts.username))
        secrets += [re.sub("^(Bearer|Basic) ", "", value) for value in self.headers.values()]
        self.secrets = Secrets(secrets, _query_values(parts.query))
        addresses = [self.url, host, parts.path, parts.query]
        if parts.hostname and "." in parts.hostname:  # A bare one may be any word, such as `llama`.
            addresses.append(parts.hostname)
        self._addresses = [address for address in addresses if len(address) > 1]
        # What may choose a model besides the path, without any key.
        query = (pair for pair in _query_values(parts.query) if not is_secret_name(pair[0]))
        self.routing = sorted(query), sorted((settings.header_env or {}).items())
        self.shown = self.for_message(f"{parts.scheme}://{host}{parts.path}")

    def without_default_key(self) -> Self:
        """Drops the key that any URL gets, for an address that a stranger may have chosen."""
        if not self._has_default_key:
            return self
        keyless = copy(self)
        keyless.key = keyless._key_source = ""
        return keyless

    def headers_for(self, protocol: Protocol) -> dict[str, str]:
        name = self.preset.key_header or protocol.key_header
        login = {name or "Authorization": self.key if name else f"Bearer {self.key}"}
        return {**protocol.headers, **(login if self.key else {}), **self.headers}

    @property
    def advice_on_the_key(self) -> str:
        """What to say when the server refuses the key. It shows nothing of the key itself."""
        if self.key:
            length = count(len(self.key), "character")
            return f"the key in {self._key_source} was sent, and has {length}: check it"
        if self.headers:
            return f"check what was sent in {listing(list(self.headers))}"
        usual = f"Put one in {self._key_source}, or name" if self._key_source else "Name"
        return f"no key was sent. {usual} the variable that holds it with {option('api_key_env')}"

    # Each hides before it shortens, so that a cut never leaves a part of a secret showing.

    def for_message(self, text: str, limit: int = 300) -> str:
        return shorten(self.secrets.hidden(printable(text[: limit * 10]).strip()), limit)

    def for_file(self, text: str, limit: int) -> str:
        line = printable(text[: limit * 10]).strip()
        return shorten(self.secrets.hidden(line, self._addresses), limit)

    def words_for_file(self, text: str, limit: int) -> str | None:
        """Returns the end of what a model wrote, with its line breaks."""
        if not text or not limit:
            return None
        return last_part(self.without_secrets(text[-limit - 1000 :]), limit)

    def without_secrets(self, text: str) -> str:
        whole = text.encode(errors="replace").decode()  # No lone surrogates.
        return self.secrets.hidden(whole, self._addresses)


def _query_values(query: str) -> list[tuple[str, str]]:
    """Returns the names and values in a query. A bare `?abc1234` is a value with no name."""
    pairs = parse_qsl(query, keep_blank_values=True)
    return [(name, value) if value else ("", name) for name, value in pairs]


def _key(settings: EndpointSettings, preset: Preset) -> tuple[str, str]:
    """Returns the key to send, which may be empty, and where it comes from or would.

    Unless the user names one, a provider gets only its own, and a bare URL never gets a provider's.
    """
    if settings.api_key is not None:
        return _header_value(settings.api_key, option("api_key")), option("api_key")
    usual = preset.key_variables or [_DEFAULT_VARIABLE]
    variable = first_set(usual) if settings.api_key_env is None else settings.api_key_env
    if variable is not None:
        return _read_variable(variable, option("api_key_env")).removeprefix("Bearer "), variable
    if preset.prefixes and preset.needs_key:
        raise UsageError(f"{preset.prefixes[0]} needs a key: put it in {listing(usual, 'or')}")
    return "", usual[0]


def _secret_headers(header_variables: Mapping[str, str]) -> dict[str, str]:
    if not all(map(_HEADER_NAME.fullmatch, header_variables)):
        raise UsageError(
            f"{option('header_env')} takes a header's name and a variable's, as in X-Api-Key=MY_KEY"
        )
    return {
        name.title(): _read_variable(variable, option("header_env"))
        for name, variable in header_variables.items()
    }


def _read_variable(name: str, flag: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value and not _VARIABLE_NAME.fullmatch(name):  # It may be the key itself: don't echo.
        raise UsageError(f"{flag} takes the name of an environment variable that is set, not a key")
    if not value:
        raise UsageError(f"{flag} names the environment variable {name}, which is empty or not set")
    return _header_value(value, name)


def _header_value(given: str, name: str) -> str:
    value = given.strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{name} holds a line break or another character that no header can carry")
    return value
