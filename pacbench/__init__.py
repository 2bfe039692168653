"""A Pac-Man benchmark for AI models whose every score anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pacbench.api import *  # noqa: F403

__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    """Loads the API on first use, so that the command starts without it."""
    if name in ("gym", "hf"):  # Each needs its extra.
        return import_module(f"pacbench.{name}")
    if name == "__all__" or not name.startswith("_"):
        api = vars(import_module("pacbench.api"))
        public = sorted(each for each in api if not each.startswith("_"))
        if name in ("__all__", *public):
            return api.get(name, public)
    raise AttributeError(f"module 'pacbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*import_module(__name__).__all__, "__version__"]
