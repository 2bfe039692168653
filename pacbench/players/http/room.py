"""How much room each request asks for.

Unused room is not free: providers count it against a rate limit, and servers against the context.
So the warm-up settles on what its replies needed, and a request of the wrong size is sent again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Ask, Exchange, Protocol
from pacbench.players.http.protocols.negotiation import ROOM_FOR_A_WORD, most_room, room_to_think
from pacbench.prompts.questions.messages import prompt_of

_LEAST_USUAL = 256
_LEAST_FOR_A_THOUGHT = 4096
_GROWTH = 4
_WORTH_ANOTHER_TRY = 1.25  # times the room
_RUNNING_ON_SECONDS = 5
_TRIAL_QUESTIONS = 20  # Of a new job. After them, a stop would waste more than a wait.


class RunOnError(EndpointError):
    """A reply to a short question shows no sign of ending."""

    def __init__(self, exchange: Exchange, message: str) -> None:
        super().__init__(message)
        self.exchange = exchange


@dataclass
class _Search:
    """What one question's tries have shown."""

    most: int
    too_little: int = 0
    too_much: int = 0
    cut_off: Exchange | None = None
    refusal: Exchange | None = None

    def next_room(self) -> int | None:
        if self.refusal is None:
            return (
                min(self.most, _GROWTH * self.too_little) if self.too_little < self.most else None
            )
        middle = (self.too_little + self.too_much) // 2
        is_worth_it = middle >= max(ROOM_FOR_A_WORD, _WORTH_ANOTHER_TRY * self.too_little)
        return middle if self.most and is_worth_it else None

    def outcome(self) -> Exchange:
        """A reply that used up a fair share of the model's own context is the model's doing."""
        failure = self.refusal and self.refusal.failure
        is_fair = not failure or (self.too_little >= _LEAST_USUAL and not failure.is_rate_limit)
        return cast(Exchange, self.cut_off if is_fair else self.refusal)


class TokenLimit:
    def __init__(self, protocol: Protocol) -> None:
        self.is_negotiating = False  # Then a request starts small, whatever its parameters say.
        self.last_cut_off_at = 0
        self._protocol = protocol
        self._needed = _LEAST_USUAL
        self._has_been_outgrown = self._has_thought = False
        self._trial_questions_left = 0
        self._accepted: int | None = None  # The most that is asked for at first, after a refusal.

    def most(self, player: PlayerInfo) -> int:
        """0 if there is no limit, or if the extra body sets it."""
        own = self._protocol.room(player.parameters or {})
        if not own or self.as_sent(self.resized(player, own + 1)) != own + 1:
            return 0
        if player.max_tokens or own <= ROOM_FOR_A_WORD:
            return own
        usual_limit = room_to_think(player)
        return usual_limit if own <= usual_limit else max(own, most_room(player))

    def as_sent(self, player: PlayerInfo) -> int:
        body = self._protocol.with_extra_body(dict(player.parameters or {}), player)
        return self._protocol.room(body)

    def resized(self, player: PlayerInfo, tokens: int) -> PlayerInfo:
        return replace(player, parameters=self._protocol.with_room(player.parameters or {}, tokens))

    def usual(self, player: PlayerInfo, needed: int | None = None) -> PlayerInfo:
        if not (most := self.most(player)):
            return player
        wanted = own = self.as_sent(player)
        if not player.max_tokens and player.think in (None, OFF):
            if needed or self.is_negotiating:
                wanted = min(own, needed or self._needed)
            elif self._has_been_outgrown:
                wanted = max(own, self._needed)
        tokens = min(most, wanted, self._accepted or most)
        return player if tokens == own else self.resized(player, tokens)

    async def ask(
        self, ask: Ask, player: PlayerInfo, is_late: Callable[[Exchange], bool]
    ) -> Exchange:
        """With room that the server accepts, and that the reply fits into unless it is late."""
        left = self._trial_questions_left - 1
        self._trial_questions_left = _TRIAL_QUESTIONS if self.is_negotiating else left
        search, sent, retries = _Search(self.most(player)), self.usual(player), 0
        while True:
            exchange, room = await ask(sent), self.as_sent(sent)
            exchange.reply.retries += retries
            retries = exchange.reply.retries + 1
            if exchange.failure and exchange.failure.wants_less_room:
                search.too_much, search.refusal = room, exchange
            elif self._has_run_out(exchange, search) and not is_late(exchange):
                search.too_little, search.cut_off, self.last_cut_off_at = room, exchange, room
            else:
                self._accepted = self._accepted and max(self._accepted, room)
                break
            if (next_room := search.next_room()) is None or self._ignores_the_form(exchange):
                exchange = search.outcome()
                break
            if search.cut_off:
                self._has_been_outgrown |= not self.is_negotiating
            else:
                self._accepted = next_room
            sent = self.resized(player, next_room)
        return exchange._replace(player=player)

    def _has_run_out(self, exchange: Exchange, search: _Search) -> bool:
        writing = self._protocol.writing_in(exchange)
        if writing is None:  # OpenAI's way to say that a thought was cut off.
            is_cut_off = "limit was reached" in (exchange.reply.detail or "")
            self._has_thought |= is_cut_off
            return is_cut_off
        is_silent = writing.is_cut_off and not writing.text  # Some servers show no sign of thought.
        self._has_thought |= writing.has_thought or is_silent
        if not writing.is_cut_off:
            used = max(exchange.reply.tokens_out or 1, search.too_little)
            is_long = self._has_thought or _asks_for_reasons(exchange.player)
            ample = 1 << ((_GROWTH if is_long else 1) * used).bit_length()
            self._needed = max(self._needed, ample, _LEAST_FOR_A_THOUGHT * self._has_thought)
        return writing.is_cut_off and not writing.refusal

    def _ignores_the_form(self, exchange: Exchange) -> bool:
        """Raises EndpointError rather than wait for ever longer replies to a short question."""
        writing, player = self._protocol.writing_in(exchange), exchange.player
        if writing is None or self._has_thought or self._trial_questions_left <= 0:
            return False
        if player.schema == ENFORCED and self.is_negotiating:
            return bool(writing.text) and not writing.text.startswith("{")
        seconds = exchange.reply.latency_ms / 1000
        if seconds > _RUNNING_ON_SECONDS and not _asks_for_reasons(player):
            raise RunOnError(
                exchange,
                f"the model's replies run on: it was asked for a move alone, and had not finished "
                f"after {self.as_sent(player):,} tokens and {seconds:.0f} s. Start again with "
                f"{option('max_tokens', 64)} to cut replies short, or with "
                f"{option('max_tokens', room_to_think(player))} to wait for them. A server that "
                f"enforces the schema of {option('prompt', 3)} avoids this",
            )
        return False


def _asks_for_reasons(player: PlayerInfo) -> bool:
    return prompt_of(player).invites_reasoning and not prompt_of(player).is_json
