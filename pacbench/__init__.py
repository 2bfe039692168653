"""A Pac-Man benchmark for AI models whose every score anyone can check."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pacbench.api import *  # noqa: F403

__version__ = "0.2.0"
__all__ = [
    "Audit",
    "BudgetError",
    "ChangedModelError",
    "ChatReply",
    "Comparison",
    "EndpointError",
    "Forecast",
    "Game",
    "Judgement",
    "Leaderboard",
    "ManifestError",
    "PacbenchError",
    "Player",
    "QuizResult",
    "Recording",
    "ReplayError",
    "Result",
    "Reviews",
    "StuckError",
    "UnusableAnswerError",
    "UsageError",
    "audit",
    "audit_async",
    "chat_player",
    "compare",
    "endpoint",
    "forecast",
    "forecast_async",
    "forecast_audit",
    "forecast_audit_async",
    "hf_player",
    "leaderboard",
    "positions",
    "quiz",
    "quiz_async",
    "read_reply",
    "record",
    "record_async",
    "review",
    "reward",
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
