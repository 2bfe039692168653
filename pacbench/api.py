"""The public names, each from its own home. `pacbench.__all__` is this list."""

from pacbench.analysis.judge import Judgement as Judgement
from pacbench.errors import (
    BudgetError as BudgetError,
    ChangedModelError as ChangedModelError,
    EndpointError as EndpointError,
    ManifestError as ManifestError,
    PacbenchError as PacbenchError,
    ReplayError as ReplayError,
    StuckError as StuckError,
    UnusableAnswerError as UnusableAnswerError,
    UsageError as UsageError,
)
from pacbench.jobs.agents.environment import ToolEnvironment as ToolEnvironment
from pacbench.jobs.agents.hosting import Turn as Turn, agent_player as agent_player
from pacbench.jobs.asking.forecast import Forecast as Forecast
from pacbench.jobs.auditing.job import audit as audit, audit_async as audit_async
from pacbench.jobs.auditing.verdict import Audit as Audit
from pacbench.jobs.forecasting import (
    forecast as forecast,
    forecast_async as forecast_async,
    forecast_audit as forecast_audit,
    forecast_audit_async as forecast_audit_async,
)
from pacbench.jobs.quizzing.job import quiz as quiz, quiz_async as quiz_async
from pacbench.jobs.quizzing.score import QuizResult as QuizResult
from pacbench.jobs.recording.job import record as record, record_async as record_async
from pacbench.jobs.recording.results import Recording as Recording, Result as Result
from pacbench.jobs.reporting.job import StudyReport as StudyReport, report as report
from pacbench.jobs.reporting.rows import rows as rows
from pacbench.jobs.reviewing.comparing import Comparison as Comparison, compare as compare
from pacbench.jobs.reviewing.reviews import Reviews as Reviews, review as review
from pacbench.jobs.stepping import Game as Game, read_reply as read_reply, verify as verify
from pacbench.jobs.suite.forecasts import SuiteForecast as SuiteForecast
from pacbench.jobs.suite.job import suite as suite, suite_async as suite_async
from pacbench.jobs.suite.summary import Suite as Suite
from pacbench.jobs.training import positions as positions, reward as reward
from pacbench.players.chat import ChatReply as ChatReply, chat_player as chat_player
from pacbench.players.hf.player import hf_player as hf_player
from pacbench.players.http.endpoint import endpoint as endpoint
from pacbench.players.player import Player as Player
from pacbench.ranking.leaderboard import Leaderboard as Leaderboard, leaderboard as leaderboard
