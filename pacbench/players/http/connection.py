"""A model behind HTTP. Its mistakes are part of the game; its outages are waited out.

Where a failure could be either, a control question decides: one that the model has answered before.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import BudgetError, EndpointError, StuckError
from pacbench.game.referee import TIMEOUT, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.blame import CONTROL_TRIES, FailureTracker, Remedies, tries_for_a_blank
from pacbench.players.heartbeat import is_spoilt_by_a_stall
from pacbench.players.http import pictures
from pacbench.players.http.decoding import complaint
from pacbench.players.http.options import HttpOptions
from pacbench.players.http.outages import OutageWait
from pacbench.players.http.protocols.base import Exchange, Protocol
from pacbench.players.http.protocols.failures import KEY_ADVICE, Failure, Kind
from pacbench.players.http.protocols.negotiation import ROOM_FOR_A_WORD
from pacbench.players.http.room import TokenLimit
from pacbench.players.http.sender import Sender
from pacbench.players.player import ForgottenGameError, hearing_seconds, held_to_deadline
from pacbench.players.spending import Meter

_TRIES_BEFORE_CONTROL = 3
_TRIES_WITH_NO_CONTROL = 5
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
    limit_seconds: float
    is_timed: bool = False
    is_control: bool = False
    follows_a_queue: bool = False
    retries: int = 0
    pauses: int = 0
    blame: FailureTracker = field(default_factory=FailureTracker)
    outage_began: float | None = None
    is_recovering: bool = False
    has_timed_out: bool = False


class Connection:
    """It needs a running event loop."""

    def __init__(
        self, protocol: Protocol, http: HttpOptions, notifier: Notifier, meter: Meter
    ) -> None:
        self.control: Control | None = None  # The warm-up finds one.
        self.token_limit = TokenLimit(protocol)
        self._access = access = http.access
        self._protocol = protocol
        self._sender = Sender(protocol, http, notifier, meter)
        self._outage_wait = OutageWait(http.settings.patience, access.shown, notifier.say)
        self._answered_at = -math.inf
        self._absences_before: dict[str, int] = {}  # By game.

    async def close(self) -> None:
        await self._sender.close()

    async def ask(self, referee: Referee, player: PlayerInfo) -> Exchange:
        exchange = await self._in_room(referee, player, self._limit_seconds(referee), True)
        reply, deadline_ms = exchange.reply, referee.deadline_ms
        if exchange.failure in (None, _QUEUED):
            held_to_deadline(reply, deadline_ms)
        elif reply.outcome == TIMEOUT or reply.latency_ms > deadline_ms:
            reply.latency_ms = deadline_ms
        return exchange

    async def ask_untimed(self, referee: Referee, player: PlayerInfo) -> Exchange:
        """For warming up and auditing, where a slow answer is still an answer."""
        return await self._in_room(referee, player, self._untimed_limit_seconds(referee), False)

    async def _in_room(
        self, referee: Referee, player: PlayerInfo, limit_seconds: float, is_timed: bool
    ) -> Exchange:
        exchange = await self.token_limit.ask(
            lambda sized: self._settle(_Question(referee, sized, limit_seconds, is_timed)),
            player,
            lambda each: is_timed and each.reply.latency_ms > referee.deadline_ms,
        )
        if exchange.failure and exchange.failure.wants_less_room:
            advice = (
                "the account allows too few tokens a minute for a question and its reply"
                if exchange.failure.is_rate_limit
                else "a question and its reply do not fit the model's context. Give the server a "
                f"longer one, or ask for less, as with {option('view', 'routes')}"
            )
            raise self.stop_for(exchange.failure._replace(advice=advice))
        return exchange

    async def try_once(self, referee: Referee, player: PlayerInfo) -> Exchange:
        """For a question that the job can do without, so no failure is waited out."""
        brief = self.token_limit.usual(player, ROOM_FOR_A_WORD)
        return await self._attempt(_Question(referee, brief, self._limit_seconds(referee)))

    async def tokens_read(self, referee: Referee, player: PlayerInfo) -> int | None:
        """A server owes no answer to such a question, so only an outage is waited out."""
        for _ in range(_TRIES_BEFORE_CONTROL):
            exchange = await self.try_once(referee, player)
            if (
                exchange.reply.tokens_in
                or not exchange.failure
                or exchange.failure.kind not in (Kind.CRASH, Kind.BLANK)
            ):
                break
        if exchange.failure and exchange.failure.kind in (Kind.OUTAGE, Kind.SILENCE):
            question = _Question(referee, exchange.player, self._untimed_limit_seconds(referee))
            exchange = await self._settle(question)
        return exchange.reply.tokens_in

    def use_ollama_context(self, tokens: int) -> None:
        self._sender.ollama_context = tokens

    def _untimed_limit_seconds(self, referee: Referee) -> float:
        return max(self._outage_wait.seconds, self._limit_seconds(referee))

    async def is_well(self) -> bool:
        """Whether it still answers the control question."""
        for _ in range(CONTROL_TRIES):
            if (await self._ask_control()).is_answer:
                return True
        return False

    def stop_for(self, failure: Failure) -> EndpointError:
        advice = failure.advice.replace(KEY_ADVICE, self._access.advice_on_the_key)
        return EndpointError(f"{self._access.shown} answered {self._cause(failure)}: {advice}")

    def _limit_seconds(self, referee: Referee) -> float:
        return hearing_seconds(referee, self.control.slowest_ms if self.control else 0)

    async def _settle(self, question: _Question) -> Exchange:
        try:
            while not await self._stands(question, exchange := await self._attempt(question)):
                question.retries += 1
        except (BudgetError, StuckError, ForgottenGameError):
            raise
        except EndpointError as error:
            self._sender.pace.stop(error)
            raise
        exchange.reply.retries = question.retries
        return exchange

    async def _attempt(self, question: _Question) -> Exchange:
        exchange, has_stalled = await self._sender.send(
            question.referee, question.player, question.limit_seconds
        )
        if question.player.agent:
            self._require_its_memory(question.referee, exchange)
        if has_stalled and self._is_spoilt_by_a_stall(question, exchange):
            return exchange._replace(failure=_STALLED)
        if exchange.failure is None and self._has_queued(question, exchange):
            return exchange._replace(failure=_QUEUED)
        if exchange.failure is None:
            self._answered_at = self._sender.heartbeat.last_awake_seconds
        elif self.control is None:
            return exchange._replace(failure=pictures.as_refusal(exchange.failure, question.player))
        return exchange

    def _require_its_memory(self, referee: Referee, exchange: Exchange) -> None:
        """An agent's server that has been away may be a new process, which need not say so."""
        if (game := referee.game_id) is None:
            return
        failure, absences = exchange.failure, self._sender.absences
        if not referee.decisions:
            self._absences_before[game] = absences
        elif failure and failure.status == _GONE:
            raise ForgottenGameError("the agent's server no longer knows the game")
        elif self._absences_before[game] != absences:
            raise ForgottenGameError("the agent's server went away, and may have lost its memory")

    async def _stands(self, question: _Question, exchange: Exchange) -> bool:
        """Whether this is the model's own doing. If not, it waits before the next try."""
        failure = exchange.failure
        if failure and self.control is None and self._sender.gives_up_streaming(failure):
            return False
        if failure is None or failure.kind is Kind.REFUSAL:
            # A server that has just come back may still have been loading.
            was_recovering, question.is_recovering = question.is_recovering, False
            return not (was_recovering and self._is_late(question, exchange.reply))
        can_shrink = self.token_limit.most(question.player) >= 2 * ROOM_FOR_A_WORD
        if (failure.wants_less_room and can_shrink) or (failure.is_negotiable and not self.control):
            return True
        if failure.kind is Kind.FATAL:
            raise self.stop_for(failure)
        was_down = failure.status in (None, 502, 503) and failure.kind is not Kind.SILENCE
        question.is_recovering = was_down and failure is not _STALLED
        was_dropped = failure.kind is Kind.CRASH and failure.status is None
        # With no deadline to miss, a stream that is only kept alive is never the model's mistake.
        is_untimed = not (question.is_timed or question.is_control)
        is_never_answered = is_untimed and (failure.kind, failure.status) == (Kind.SILENCE, 200)
        is_outage = is_never_answered if self.control else was_dropped
        if failure.kind is Kind.OUTAGE or is_outage:
            await self._wait_out(question, failure)
            return False
        return await self._is_the_models_crash(question, failure)

    async def _is_the_models_crash(self, question: _Question, failure: Failure) -> bool:
        """Tells whether a failure is the model's own, and waits if it may be an outage."""
        if question.is_control:
            return True
        cause, has_control = failure, self.control is not None

        async def pause() -> None:
            await self._outage_wait.pause(self._cause(cause), question.retries, cause.retry_after)

        async def answers_control() -> bool:
            nonlocal cause
            control = await self._ask_control(failure is _QUEUED)
            cause = control.failure or failure
            return control.is_answer and control.failure is None

        tries = {
            Kind.SILENCE: 1,
            Kind.BLANK: tries_for_a_blank(has_control=has_control),
            Kind.CRASH: _TRIES_BEFORE_CONTROL if has_control else _TRIES_WITH_NO_CONTROL,
        }
        remedies = Remedies(
            pause,
            lambda: self._wait_out(question, cause),
            answers_control if has_control else None,
            can_control_vouch=failure is _QUEUED
            or not (question.player.agent or failure.was_raised),
        )
        return await question.blame.is_the_models(tries[failure.kind], remedies)

    def _control_question(self) -> _Question:
        assert self.control is not None
        referee, player, _ = self.control
        return _Question(
            referee, self.token_limit.usual(player), self._limit_seconds(referee), is_control=True
        )

    async def _ask_control(self, follows_a_queue: bool = False) -> Exchange:
        question = self._control_question()
        question.follows_a_queue = follows_a_queue
        return await self._settle(question)

    async def _wait_out(self, question: _Question, failure: Failure) -> None:
        now, cause = self._sender.heartbeat.awake_seconds(), self._cause(failure)
        if question.outage_began is None:
            question.outage_began = now
        began = question.outage_began
        if failure.is_rate_limit:  # While answers keep coming, it is only a queue.
            began = max(began, self._answered_at)
        is_absent = not self._sender.was_reached
        try:
            left = self._outage_wait.time_left(cause, began, now, is_absent=is_absent)
        except EndpointError:
            if not await self._is_only_this_question(question, failure):
                raise
            if question.has_timed_out:
                raise StuckError(cause) from None
            question.has_timed_out = True  # The outage may have ended just now.
            return
        self._outage_wait.announce(cause, now - began + failure.retry_after, left, now)
        question.pauses += 1
        await self._outage_wait.pause(cause, question.pauses - 1, failure.retry_after, left)

    async def _is_only_this_question(self, question: _Question, failure: Failure) -> bool:
        if self.control is None or question.is_control or failure in (_STALLED, _QUEUED):
            return False
        return (await self._attempt(self._control_question())).failure is None

    def _is_spoilt_by_a_stall(self, question: _Question, exchange: Exchange) -> bool:
        if exchange.failure:
            return exchange.failure.kind is Kind.SILENCE
        latency_ms = exchange.reply.latency_ms
        return question.is_timed and is_spoilt_by_a_stall(question.referee, latency_ms)

    def _has_queued(self, question: _Question, exchange: Exchange) -> bool:
        """Keep-alives also go out while a model thinks unseen, so the control question decides."""
        costs_him = question.is_timed and exchange.reply.latency_ms > question.referee.free_ms()
        if self.control is None or not (costs_him or question.follows_a_queue):
            return False
        return exchange.idle_ms > max(_LEAST_QUEUE_MS, 2 * self.control.slowest_ms)

    def _is_late(self, question: _Question, reply: Reply) -> bool:
        return question.is_timed and reply.latency_ms > question.referee.deadline_ms

    def _cause(self, failure: Failure) -> str:
        return self._access.for_message(complaint(failure))
