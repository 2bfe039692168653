"""The public names, each from its own home."""

from pacbench.analysis.judge import Judgement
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
from pacbench.jobs.auditing.job import audit, audit_async
from pacbench.jobs.auditing.verdict import Audit
from pacbench.jobs.forecasting import (
    Forecast,
    forecast,
    forecast_async,
    forecast_audit,
    forecast_audit_async,
)
from pacbench.jobs.quizzing.job import quiz, quiz_async
from pacbench.jobs.quizzing.marks import QuizResult
from pacbench.jobs.recording.job import record, record_async
from pacbench.jobs.recording.results import Recording, Result
from pacbench.jobs.reviewing.comparing import Comparison, compare
from pacbench.jobs.reviewing.reviews import Reviews, review
from pacbench.jobs.stepping import Game, read_reply, verify
from pacbench.jobs.training import positions, reward
from pacbench.players.chat import ChatReply, chat_player
from pacbench.players.hf.player import hf_player
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import Player
from pacbench.ranking.leaderboard import Leaderboard, leaderboard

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
