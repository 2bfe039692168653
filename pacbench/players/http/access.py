"""Where an endpoint is and how to get in, and how to keep both out of files and messages."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pacbench._util.options import option
from pacbench._util.text import count, last_part, listing, printable, shorten
from pacbench.errors import UsageError
from pacbench.players.secrets import Secrets, is_secret_name

_DEFAULT_VARIABLE = "PACBENCH_API_KEY"

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")
_KEY_STARTS = {
    "sk-ant-": "Anthropic",
    "sk-or-": "OpenRouter",
    "sk-proj-": "OpenAI",
    "AIza": "Google",
    "gsk_": "Groq",
    "xai-": "xAI",
    "hf_": "Hugging Face",
}
_KEY_FAULTS = {
    r"^[\"'`]|[\"'`]$": "quotation marks that should not be part of it",
    r"^\$|^%\w+%$": "is a variable's name that the shell did not expand",
    r"^(export |set )?[A-Z][A-Z0-9_]*_(KEY|TOKEN)=": "starts with a variable's name and a =",
    r"\.\.\.|\*\*\*|^<.*>$|(?i:your.?(api.?)?key)": "looks like a placeholder, or a masked copy",
    r"\s": "a space inside it",
    r"[,;]$": "ends in a punctuation mark",
}


class Key(NamedTuple):
    value: str | None
    source: str | None  # Where it comes from, or where to put one.
    is_chosen: bool = True  # False for the one that any URL gets by default.


NO_KEY = Key(None, _DEFAULT_VARIABLE, is_chosen=False)


class Access:
    def __init__(
        self, url: str, key: Key = NO_KEY, header_variables: Mapping[str, str] | None = None
    ) -> None:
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
        self.key, self.key_source, self._is_key_chosen = key
        self.headers = _secret_headers(header_variables or {})
        secrets = [self.key or ""]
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
        self.routing = sorted(query), sorted((header_variables or {}).items())
        self.shown = self.for_message(f"{parts.scheme}://{host}{parts.path}")

    def without_default_key(self) -> Self:
        """For an address that a stranger may have chosen."""
        if self._is_key_chosen:
            return self
        keyless = copy(self)
        keyless.key = keyless.key_source = None
        return keyless

    @property
    def advice_on_the_key(self) -> str:
        """For when the server has refused it. It shows nothing of the key itself."""
        if not self.key:
            if self.headers:
                return f"check what was sent in {listing(list(self.headers))}"
            usual = f"Put one in {self.key_source}, or name" if self.key_source else "Name"
            return (
                f"no key was sent. {usual} the variable that holds it with {option('api_key_env')}"
            )
        maker = next(
            (name for start, name in _KEY_STARTS.items() if self.key.startswith(start)), None
        )
        faults = [fault for pattern, fault in _KEY_FAULTS.items() if re.search(pattern, self.key)]
        faults += (
            [f"looks like a key for {maker}. Check that this is where it belongs"] if maker else []
        )
        fault = [*faults, "may be mistyped, cut short, revoked or another service's"][0]
        length = count(len(self.key), "character")
        return f"the key in {self.key_source} was sent. It has {length}, and {fault}"

    # Each hides before it shortens, so that a cut never leaves a part of a secret showing.

    def for_message(self, text: str, limit: int = 300) -> str:
        return shorten(self.secrets.hidden(printable(text[: limit * 10]).strip()), limit)

    def for_file(self, text: str, limit: int) -> str:
        line = printable(text[: limit * 10]).strip()
        return shorten(self.secrets.hidden(line, self._addresses), limit)

    def words_for_file(self, text: str, limit: int) -> str | None:
        """The end of what a model wrote, with its line breaks."""
        if not text or not limit:
            return None
        whole = text[-limit - 1000 :].encode(errors="replace").decode()  # No lone surrogates.
        return last_part(self.secrets.hidden(whole, self._addresses), limit)


def _query_values(query: str) -> list[tuple[str, str]]:
    """A bare `?abc1234` is a value with no name."""
    pairs = parse_qsl(query, keep_blank_values=True)
    return [(name, value) if value else ("", name) for name, value in pairs]


def given_key(key: str) -> Key:
    return Key(_header_value(key, option("api_key")), option("api_key"))


def key_in(variable: str) -> Key:
    return Key(_read_variable(variable, option("api_key_env")).removeprefix("Bearer "), variable)


def default_key() -> Key:
    """For a bare URL, which is never sent the key of a provider."""
    is_set = os.environ.get(_DEFAULT_VARIABLE, "").strip()
    return key_in(_DEFAULT_VARIABLE)._replace(is_chosen=False) if is_set else NO_KEY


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
