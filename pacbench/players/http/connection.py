"""Retries a question, and decides whose failure it is. Only the model's own mistakes are scored.

Where a failure could be an outage, a control question decides: one that the model has answered.
"""

import asyncio
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import BudgetError, EndpointError, StuckError
from pacbench.game.referee import TIMEOUT, Referee
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.blame import CONTROL_TRIES, FailureTracker, Remedies, tries_for_a_blank
from pacbench.players.cutting import enough_context
from pacbench.players.heartbeat import is_spoilt_by_a_stall
from pacbench.players.http.protocols.base import TOKENS_FOR_A_WORD, Exchange
from pacbench.players.http.protocols.failures import KEY_ADVICE, Failure, Kind, picture_refusal
from pacbench.players.http.sender import Sender
from pacbench.players.http.token_limit import TokenLimit
from pacbench.players.player import ForgottenGameError, hearing_seconds, held_to_deadline
from pacbench.prompts.questions.turns import turn_of
from pacbench.prompts.questions.views import FOG

_TRIES_BEFORE_CONTROL = 3
_TRIES_WITH_NO_CONTROL = 5
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5
_START_UP_SECONDS = 3  # For a server that was launched along with us and does not listen yet.
_STALLED = Failure(Kind.OUTAGE, None, "this machine stalls while the answers are timed")
_QUEUED = Failure(Kind.SILENCE, None, "the request waited in the server's queue")
_LEAST_QUEUE_MS = 100
_GONE = 410


class Control(NamedTuple):
    question: Referee
    player: PlayerInfo
    slowest_ms: int  # Of the warm answers.


@dataclass
class _Question:
    """One question, and what its tries have shown so far."""

    referee: Referee
    player: PlayerInfo
    is_timed: bool = False
    is_probe: bool = False  # The control question, or another that only tests the server.
    follows_a_queue: bool = False
    retries: int = 0
    pauses: int = 0
    blame: FailureTracker = field(default_factory=FailureTracker)
    outage_began: float | None = None
    is_recovering: bool = False
    has_timed_out: bool = False

    @property
    def is_patient(self) -> bool:
        """Whether a reply may take as long as the outage timeout, as in a warm-up or an audit."""
        return not (self.is_timed or self.is_probe)


class Connection:
    """Returns the model's own replies, good or bad, and waits out its server's outages."""

    def __init__(self, sender: Sender, notifier: Notifier) -> None:
        self.control: Control | None = None  # The warm-up finds one.
        self.token_limit = TokenLimit(sender.protocol)
        self._sender, self._transport, self._notifier = sender, sender.transport, notifier
        self._access, self._outage_timeout = sender.transport.access, sender.settings.patience
        self._answered_at = self._announced_at = -math.inf
        self._absences_before: dict[str, int] = {}  # By game.

    async def ask(self, referee: Referee, player: PlayerInfo, is_timed: bool = False) -> Exchange:
        """Asks until the outcome is the model's own. Only a timed question has a deadline."""
        exchange = await self.token_limit.ask(
            lambda sized: self._settle(_Question(referee, sized, is_timed)),
            player,
            referee.deadline_ms if is_timed else math.inf,
        )
        reply, failure = exchange.reply, exchange.failure
        if failure and failure.is_too_long:
            advice = "the account allows too few tokens a minute for a question and its reply"
            advice = advice if failure.is_rate_limit else _advice_on_the_context(player)
            raise self.error_for(failure._replace(advice=advice))
        if is_timed and failure in (None, _QUEUED):
            held_to_deadline(reply, referee.deadline_ms)
        elif is_timed and (reply.outcome == TIMEOUT or reply.latency_ms > referee.deadline_ms):
            reply.latency_ms = referee.deadline_ms
        return exchange

    async def probe(self, referee: Referee, player: PlayerInfo) -> Exchange:
        """Tries a question that the job can do without, so no failure is waited out."""
        brief = self.token_limit.usual(player, TOKENS_FOR_A_WORD)
        return await self._attempt(_Question(referee, brief, is_probe=True))

    async def tokens_read(self, referee: Referee, player: PlayerInfo) -> int | None:
        """Measures a question. The server owes no answer, so only an outage is waited out."""
        for _ in range(_TRIES_BEFORE_CONTROL):
            exchange = await self.probe(referee, player)
            if exchange.reply.tokens_in or not exchange.failed_with(Kind.CRASH, Kind.BLANK):
                break
        if exchange.failed_with(Kind.OUTAGE, Kind.SILENCE):
            exchange = await self._settle(_Question(referee, exchange.player))
        return exchange.reply.tokens_in

    async def is_well(self) -> bool:
        """Returns whether the model still answers the control question."""
        for _ in range(CONTROL_TRIES):
            if (await self._settle(self._control_question())).is_answer:
                return True
        return False

    def error_for(self, failure: Failure) -> EndpointError:
        advice = failure.advice.replace(KEY_ADVICE, self._access.advice_on_the_key)
        cause = self._access.for_message(failure.text)
        return EndpointError(f"{self._access.shown} answered {cause}: {advice}")

    async def _settle(self, question: _Question) -> Exchange:
        try:
            while not await self._is_final(question, exchange := await self._attempt(question)):
                question.retries += 1
        except (BudgetError, StuckError, ForgottenGameError):
            raise
        except EndpointError as error:
            self._sender.pace.error = self._sender.pace.error or error  # The other games stop too.
            raise
        exchange.reply.retries = question.retries
        return exchange

    async def _attempt(self, question: _Question) -> Exchange:
        """Sends the question once. An outcome that a stall or a queue has spoilt is a failure."""
        referee, player = question.referee, question.player
        seconds = hearing_seconds(referee, self.control.slowest_ms if self.control else 0)
        seconds = max(seconds, self._outage_timeout) if question.is_patient else seconds
        exchange = await self._sender.send(referee, player, seconds)
        failure, latency_ms = exchange.failure, exchange.reply.latency_ms
        if player.agent:
            self._require_its_memory(referee, failure)
        if exchange.has_stalled and exchange.failed_with(Kind.SILENCE):
            failure = _STALLED
        elif failure:
            failure = failure if self.control else picture_refusal(failure, player)
        elif (
            exchange.has_stalled and question.is_timed and is_spoilt_by_a_stall(referee, latency_ms)
        ):
            failure = _STALLED
        elif self._may_have_queued(question, exchange):
            failure = _QUEUED
        else:
            self._answered_at = self._transport.heartbeat.last_awake_seconds
        return exchange._replace(failure=failure)

    def _may_have_queued(self, question: _Question, exchange: Exchange) -> bool:
        """Returns whether long keep-alives suggest a queue. Hidden thinking can cause them too."""
        costs_ticks = question.is_timed and exchange.reply.latency_ms > question.referee.free_ms()
        if self.control is None or not (costs_ticks or question.follows_a_queue):
            return False
        return exchange.idle_ms > max(_LEAST_QUEUE_MS, 2 * self.control.slowest_ms)

    def _require_its_memory(self, referee: Referee, failure: Failure | None) -> None:
        """Raises ForgottenGameError if an agent's server may have been restarted in the game."""
        if (game := referee.game_id) is None:
            return
        if not turn_of(referee):
            self._absences_before[game] = self._transport.absences
        elif failure and failure.status == _GONE:
            raise ForgottenGameError("the agent's server no longer knows the game")
        elif self._absences_before[game] != self._transport.absences:
            raise ForgottenGameError("the agent's server went away, and may have lost its memory")

    async def _is_final(self, question: _Question, exchange: Exchange) -> bool:
        """Returns whether this is the model's own doing. If not, it waits before the next try."""
        failure, is_warm = exchange.failure, self.control is not None
        if failure and not is_warm and self._sender.gives_up_streaming(failure, self._notifier):
            return False
        if failure is None or failure.kind is Kind.REFUSAL:
            # A server that has just come back may still have been loading.
            was_recovering, question.is_recovering = question.is_recovering, False
            is_late = question.is_timed and exchange.reply.latency_ms > question.referee.deadline_ms
            return not (was_recovering and is_late)
        can_shrink = self.token_limit.most(question.player) >= 2 * TOKENS_FOR_A_WORD
        if (failure.is_too_long and can_shrink) or (failure.is_negotiable and not is_warm):
            return True
        if failure.kind is Kind.FATAL:
            raise self.error_for(failure)
        was_down = failure.status in (None, 502, 503) and failure.kind is not Kind.SILENCE
        question.is_recovering = was_down and failure is not _STALLED
        was_dropped = failure.kind is Kind.CRASH and failure.status is None
        # With no deadline to miss, a stream that is only kept alive is never the model's mistake.
        is_endless = question.is_patient and (failure.kind, failure.status) == (Kind.SILENCE, 200)
        if failure.kind is Kind.OUTAGE or (is_endless if is_warm else was_dropped):
            await self._wait_out(question, failure)
            return False
        return question.is_probe or await self._is_models_fault(question, failure)

    async def _is_models_fault(self, question: _Question, failure: Failure) -> bool:
        """Tells whether a failure is the model's own, and waits if it may be an outage."""
        cause, has_control = failure, self.control is not None

        async def answers_control() -> bool:
            nonlocal cause
            control = await self._settle(self._control_question(failure is _QUEUED))
            cause = control.failure or failure
            return control.is_answer and control.failure is None

        tries = {
            Kind.SILENCE: 1,
            Kind.BLANK: tries_for_a_blank(has_control=has_control),
            Kind.CRASH: _TRIES_BEFORE_CONTROL if has_control else _TRIES_WITH_NO_CONTROL,
        }
        can_vouch = failure is _QUEUED or not (question.player.agent or failure.was_raised)
        remedies = Remedies(
            lambda: self._pause(cause, question.retries),
            lambda: self._wait_out(question, cause),
            answers_control if has_control else None,
            can_control_vouch=can_vouch,
        )
        return await question.blame.is_models_fault(tries[failure.kind], remedies)

    def _control_question(self, follows_a_queue: bool = False) -> _Question:
        assert self.control is not None
        referee, player = self.control.question, self.token_limit.usual(self.control.player)
        return _Question(referee, player, is_probe=True, follows_a_queue=follows_a_queue)

    async def _wait_out(self, question: _Question, failure: Failure) -> None:
        """Pauses during an outage. Raises EndpointError once it has outlasted the timeout."""
        now, timeout = self._transport.heartbeat.awake_seconds(), self._outage_timeout
        if question.outage_began is None:
            question.outage_began = now
        began = question.outage_began
        if failure.is_rate_limit:  # While answers keep coming, it is only a queue.
            began = max(began, self._answered_at)
        allowed = timeout if self._transport.was_reached else min(timeout, _START_UP_SECONDS)
        if (left := allowed - (now - began)) <= 0:
            await self._time_out(question, failure)
            return
        is_long = now - began + failure.retry_after > _START_UP_SECONDS
        if is_long and now >= self._announced_at + timeout:  # Games that wait together say it once.
            self._announced_at, cause = now, self._access.for_message(failure.text)
            self._notifier.say(
                f"Waiting up to {left:.0f} s more for {self._access.shown}: {cause}."
            )
        await self._pause(failure, question.pauses, left)
        question.pauses += 1

    async def _time_out(self, question: _Question, failure: Failure) -> None:
        """Gives up on the server, or on this question alone if the control question is answered."""
        where, cause = self._access.shown, self._access.for_message(failure.text)
        if not self._transport.was_reached:
            raise EndpointError(
                f"nothing answers at {where} ({cause}): start the server, or check the URL"
            )
        can_compare = self.control and not question.is_probe and failure not in (_STALLED, _QUEUED)
        if not can_compare or (await self._attempt(self._control_question())).failure:
            raise EndpointError(
                f"{where} has been unavailable for {self._outage_timeout:g} s ({cause}): "
                f"look at the server's log, raise {option('patience')}, or for a rate limit, "
                f"set {option('max_rpm')}"
            )
        if question.has_timed_out:
            raise StuckError(cause)
        question.has_timed_out = True  # The outage may just have ended, so it gets one more try.

    async def _pause(self, failure: Failure, tries: int, most_seconds: float = math.inf) -> None:
        """Waits longer with each try, and at least as long as the server asks."""
        if failure.retry_after > self._outage_timeout:
            raise EndpointError(
                f"{self._access.shown} asks for a pause of {failure.retry_after:.0f} s "
                f"({self._access.for_message(failure.text)}): "
                f"come back then, or raise {option('patience')}"
            )
        backoff = min(_FIRST_PAUSE_SECONDS * 2 ** min(tries, 10), _LONGEST_PAUSE_SECONDS)
        await asyncio.sleep(max(failure.retry_after, min(backoff, most_seconds)))


def _advice_on_the_context(player: PlayerInfo) -> str:
    advice = "a question and its reply do not fit the model's context. Give the server a longer one"
    if player.memory or player.view == FOG:  # Another view would be another experiment.
        return f"{advice}, such as {enough_context(player):,} tokens"
    return f"{advice}, or ask for less, as with {option('view', 'routes')}"
