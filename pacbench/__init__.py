"""A Pac-Man benchmark for AI models whose every score anyone can check."""

from typing import TYPE_CHECKING

from pacbench.errors import (
    EndpointError,
    ManifestError,
    PacbenchError,
    ReplayError,
    UnusableAnswerError,
    UsageError,
)

if TYPE_CHECKING:
    from pacbench.api import Game, Judgement, Result, read_reply, record, verify

__version__ = "0.1.0"
__all__ = [
    "EndpointError",
    "Game",
    "Judgement",
    "ManifestError",
    "PacbenchError",
    "ReplayError",
    "Result",
    "UnusableAnswerError",
    "UsageError",
    "read_reply",
    "record",
    "verify",
]


def __getattr__(name: str) -> object:
    """Loads the API on first use, so that the command starts without it."""
    if name not in __all__:
        raise AttributeError(f"module 'pacbench' has no attribute {name!r}")
    from pacbench import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
