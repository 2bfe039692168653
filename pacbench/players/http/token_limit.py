"""Chooses the token limit of each request.

Unused tokens are not free: providers count them against a rate limit, and servers against the
context. So the warm-up settles on what its replies needed, and a request whose limit proves too
low or too high is sent again.
"""

from dataclasses import replace

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.player_settings import NOTES
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols import base
from pacbench.players.http.protocols.base import TOKENS_FOR_A_WORD, Ask, Exchange, Protocol
from pacbench.prompts.questions.messages import prompt_of

_LEAST_USUAL = 256
_LEAST_FOR_A_THOUGHT = 4096
_LEAST_FOR_A_NOTE = 1024
_GROWTH = 4
_WORTH_ANOTHER_TRY = 1.25  # times the limit
_RUNNING_ON_SECONDS = 5
_TRIAL_QUESTIONS = 20  # Of a new job. After them, a stop would waste more than a wait.


class RunOnError(EndpointError):
    """A reply to a short question shows no sign of ending."""

    def __init__(self, exchange: Exchange, message: str) -> None:
        super().__init__(message)
        self.exchange = exchange


class TokenLimit:
    """Remembers how long one job's replies are, and what limit its server accepts."""

    def __init__(self, protocol: Protocol) -> None:
        self.is_negotiating = False  # Then a request starts small, whatever its parameters say.
        self.last_cut_off_at = 0
        self._protocol = protocol
        self._needed = _LEAST_USUAL
        self._has_been_outgrown = self._has_thought = False
        self._trial_questions_left = 0
        self._accepted: int | None = None  # The most that is asked for at first, after a refusal.

    def most(self, player: PlayerInfo) -> int:
        """Returns the highest limit to try, or 0 if there is none or the extra body sets it."""
        own = self._protocol.token_limit(player.parameters or {})
        if not own or self._protocol.sent_limit(self._resized(player, own + 1)) != own + 1:
            return 0
        if player.max_tokens or own <= TOKENS_FOR_A_WORD:
            return own
        usual = base.thinking_limit(player)
        return usual if own <= usual else max(own, base.highest_limit(player))

    def usual(self, player: PlayerInfo, needed: int | None = None) -> PlayerInfo:
        """Returns the player with the limit that a question's first request has."""
        if not (most := self.most(player)):
            return player
        wanted = own = self._protocol.sent_limit(player)
        if not player.max_tokens and player.think in (None, OFF):
            if needed or self.is_negotiating:
                wanted = min(own, needed or self._needed)
            elif self._has_been_outgrown:
                wanted = max(own, self._needed)
        tokens = min(most, wanted, self._accepted or most)
        return player if tokens == own else self._resized(player, tokens)

    async def ask(self, ask: Ask, player: PlayerInfo, deadline_ms: float) -> Exchange:
        """Asks until the server accepts the limit, and the reply fits into it or is late."""
        left = self._trial_questions_left - 1
        self._trial_questions_left = _TRIAL_QUESTIONS if self.is_negotiating else left
        most, sent, cut_off, refusal = self.most(player), self.usual(player), None, None
        too_low = too_high = retries = 0
        while True:
            exchange, limit = await ask(sent), self._protocol.sent_limit(sent)
            exchange.reply.retries += retries
            retries = exchange.reply.retries + 1
            if exchange.failure and exchange.failure.is_too_long:
                too_high, refusal = limit, exchange
            elif self._is_cut_off(exchange, too_low) and exchange.reply.latency_ms <= deadline_ms:
                too_low, cut_off, self.last_cut_off_at = limit, exchange, limit
            else:
                self._accepted = self._accepted and max(self._accepted, limit)
                return exchange._replace(player=player)
            limit = _between(too_low, too_high) if refusal else min(most, _GROWTH * too_low)
            if not most or limit <= too_low or self._ignores_the_form(exchange):
                break
            if cut_off:
                self._has_been_outgrown |= not self.is_negotiating
            else:
                self._accepted = limit
            sent = self._resized(player, limit)
        # A reply that used up a fair share of the model's own context is the model's doing.
        failure = refusal and refusal.failure
        is_fair = not failure or (too_low >= _LEAST_USUAL and not failure.is_rate_limit)
        return ((cut_off if is_fair else refusal) or exchange)._replace(player=player)

    def _resized(self, player: PlayerInfo, tokens: int) -> PlayerInfo:
        parameters = self._protocol.with_token_limit(player.parameters or {}, tokens)
        return replace(player, parameters=parameters)

    def _is_cut_off(self, exchange: Exchange, too_low: int) -> bool:
        """Returns whether the reply reached its limit, and notes how many tokens replies need."""
        if (writing := exchange.model_output) is None:
            is_cut_off = bool(exchange.failure and exchange.failure.is_cut_off)
            self._has_thought |= is_cut_off
            return is_cut_off
        is_silent = writing.is_cut_off and not writing.text  # Some servers show no sign of thought.
        self._has_thought |= writing.has_thought or is_silent
        if not writing.is_cut_off:
            used = max(exchange.reply.tokens_out or 1, too_low)
            is_long = self._has_thought or _asks_for_more_than_a_move(exchange.player)
            ample = 1 << ((_GROWTH if is_long else 1) * used).bit_length()
            self._needed = max(self._needed, ample, _LEAST_FOR_A_THOUGHT * self._has_thought)
            if exchange.player.memory == NOTES:  # They grow as a game goes on.
                self._needed = max(self._needed, _LEAST_FOR_A_NOTE)
        return writing.is_cut_off and not writing.refusal

    def _ignores_the_form(self, exchange: Exchange) -> bool:
        """Returns whether a reply breaks its schema. Raises RunOnError if it is slow to end."""
        writing, player = exchange.model_output, exchange.player
        if writing is None or self._has_thought or self._trial_questions_left <= 0:
            return False
        if player.schema == ENFORCED and self.is_negotiating:
            return bool(writing.text) and not writing.text.startswith("{")
        seconds = exchange.reply.latency_ms / 1000
        if seconds > _RUNNING_ON_SECONDS and not _asks_for_more_than_a_move(player):
            raise RunOnError(
                exchange,
                f"the model's replies run on: it was asked for a move alone, and had not finished "
                f"after {self._protocol.sent_limit(player):,} tokens and {seconds:.0f} s. Start "
                f"again with {option('max_tokens', 64)} to cut replies short, or with "
                f"{option('max_tokens', base.thinking_limit(player))} to wait for them. A server "
                f"that enforces the schema of {option('prompt', 3)} avoids this",
            )
        return False


def _between(too_low: int, too_high: int) -> int:
    """Returns the limit halfway between, or 0 if that is not worth another request."""
    middle = (too_low + too_high) // 2
    return middle if middle >= max(TOKENS_FOR_A_WORD, _WORTH_ANOTHER_TRY * too_low) else 0


def _asks_for_more_than_a_move(player: PlayerInfo) -> bool:
    prompt = prompt_of(player)
    return (prompt.invites_reasoning and not prompt.is_json) or player.memory == NOTES
