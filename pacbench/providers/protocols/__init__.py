"""One module for each wire format, which holds all that format's quirks."""

from importlib import import_module
from urllib.parse import urlsplit

from pacbench.providers.protocols.base import Protocol
from pacbench.replay.player_info import HTTP_PROTOCOLS

PROTOCOLS: dict[str, Protocol] = {
    name: import_module(f"{__name__}.{name}").PROTOCOL for name in HTTP_PROTOCOLS
}


def guess_protocol(url: str) -> str:
    """By the longest ending that the path has."""
    path = urlsplit(url).path.rstrip("/").lower()
    names = {ending: name for name, each in PROTOCOLS.items() for ending in each.path_endings}
    return names.get(max(filter(path.endswith, names), key=len, default=""), "odds")
