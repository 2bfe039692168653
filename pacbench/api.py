"""The public names, each from its own home."""

from pacbench.analysis.judge import Judgement
from pacbench.auditing.job import audit, audit_async
from pacbench.auditing.verdict import Audit
from pacbench.errors import (
    BudgetError,
    ChangedModelError,
    EndpointError,
    ManifestError,
    PacbenchError,
    ReplayError,
    StuckError,
    UnusableAnswerError,
    UsageError,
)
from pacbench.forecasting import (
    Forecast,
    forecast,
    forecast_async,
    forecast_audit,
    forecast_audit_async,
)
from pacbench.players.chat import ChatReply, chat_player
from pacbench.players.hf.player import hf_player
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import Player
from pacbench.quizzing.job import quiz, quiz_async
from pacbench.quizzing.marks import QuizResult
from pacbench.ranking.leaderboard import Leaderboard, leaderboard
from pacbench.recording.job import record, record_async
from pacbench.recording.results import Recording, Result
from pacbench.reviewing.comparing import Comparison, compare
from pacbench.reviewing.reviews import Reviews, review
from pacbench.stepping import Game, read_reply, verify
from pacbench.training import positions, reward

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
