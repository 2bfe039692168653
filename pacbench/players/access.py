"""Where an endpoint is and how to get in, and how to keep both out of files and messages."""

import os
import re
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pacbench.errors import UsageError
from pacbench.text import printable, shorten

DEFAULT_KEY_VARIABLES = ("PACBENCH_API_KEY", "BENCH_ENDPOINT_TOKEN")

_GIVEAWAY_LENGTH = 8  # Servers echo keys in part, so any run this long counts as the key.
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")


class Access:
    def __init__(
        self, url: str, key_variable: str | None = None, header_variables: Sequence[str] = ()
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
                "as in http://127.0.0.1:8787"
            )
        host = parts.netloc.rpartition("@")[2]
        self.url = parts._replace(netloc=host, fragment="").geturl()
        self.is_https = parts.scheme == "https"
        self.key = _key(key_variable)
        self.headers = _secret_headers(header_variables)
        secrets = [value for _, value in parse_qsl(parts.query) if len(value) >= _GIVEAWAY_LENGTH]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
            secrets.append(unquote(parts.password or parts.username))
        secrets += [re.sub("^(Bearer|Basic) ", "", value) for value in self.headers.values()]
        secrets += [self.key] if self.key else []
        self._giveaways = {piece for secret in secrets for piece in _pieces(secret)}
        addresses = [self.url, host, parts.path, parts.query]
        if parts.hostname and "." in parts.hostname:  # A bare one may be any word, such as `llama`.
            addresses.append(parts.hostname)
        self._addresses = [address for address in addresses if len(address) > 1]
        self.shown = self.for_message(f"{parts.scheme}://{host}{parts.path}")

    def holds_secret(self, text: str) -> bool:
        """Shorter keys are placeholders for local servers, which often share a model's name."""
        return any(len(piece) == _GIVEAWAY_LENGTH and piece in text for piece in self._giveaways)

    def for_message(self, text: str, limit: int = 300) -> str:
        return _clean(text, list(self._giveaways), limit)

    def for_file(self, text: str, limit: int) -> str:
        return _clean(text, [*self._giveaways, *self._addresses], limit)


def _pieces(secret: str) -> list[str]:
    spellings = (secret, quote(secret, safe=""), secret.replace("/", "\\/"), repr(secret)[1:-1])
    return [
        spelling[start : start + _GIVEAWAY_LENGTH]
        for spelling in spellings
        if spelling
        for start in range(max(1, len(spelling) - _GIVEAWAY_LENGTH + 1))
    ]


def _clean(text: str, hidden: list[str], limit: int) -> str:
    """Hide before shortening, so that a cut never leaves the start of a secret showing."""
    text = printable(text[: limit * 10]).strip()
    chars = list(text)
    for piece in hidden:
        start = text.find(piece)
        while start >= 0:
            chars[start : start + len(piece)] = "\0" * len(piece)
            start = text.find(piece, start + 1)
    return shorten(re.sub("\0+", "[hidden]", "".join(chars)), limit)


def _key(key_variable: str | None) -> str | None:
    if key_variable is None:
        usable = [name for name in DEFAULT_KEY_VARIABLES if os.environ.get(name, "").strip()]
        key_variable = usable[0] if usable else None
    if key_variable is None:
        return None
    return _read_variable(key_variable, "--api-key-env").removeprefix("Bearer ")


def _secret_headers(header_variables: Sequence[str]) -> dict[str, str]:
    headers = {}
    for pair in header_variables:
        name, equals, variable = pair.partition("=")
        if not equals or not _HEADER_NAME.fullmatch(name):
            raise UsageError("--header-env takes NAME=VARIABLE, as in X-Api-Key=MY_KEY")
        headers[name.title()] = _read_variable(variable, "--header-env")
    return headers


def _read_variable(name: str, flag: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value and not _VARIABLE_NAME.fullmatch(name):  # It may be the key itself: don't echo.
        raise UsageError(f"{flag} takes the name of an environment variable that is set, not a key")
    if not value:
        raise UsageError(f"{flag} names the environment variable {name}, which is empty or not set")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{name} holds a line break or another character that no header can carry")
    return value
