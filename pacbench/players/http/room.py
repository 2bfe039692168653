"""How much room each request asks for. A run's `parameters` say only how much a reply may have.

Unused room is not free: providers count it against a rate limit, and servers against the context.
So a request asks for what replies have needed so far, and is sent again if that was the wrong size.
"""

from collections.abc import Callable
from dataclasses import replace

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Ask, Exchange, Protocol
from pacbench.players.http.protocols.negotiation import ROOM_FOR_A_WORD
from pacbench.prompts.questions.messages import prompt_of

_LEAST_USUAL = 256
_LEAST_FOR_A_THOUGHT = 4096
_GROWTH = 4
_WORTH_ANOTHER_TRY = 1.25  # times the room
_RUNNING_ON_MS = 15_000


class Room:
    def __init__(self, protocol: Protocol) -> None:
        self.has_warmed_up = False
        self.last_cut_off_at = 0
        self._protocol = protocol
        self._needed = _LEAST_USUAL
        self._accepted: int | None = None  # The most that is asked for at first, after a refusal.

    def most(self, player: PlayerInfo) -> int:
        """0 if pacbench has no say in it."""
        own = self._protocol.room(player.parameters or {})
        is_overruled = self.as_sent(self.resized(player, own + 1)) != own + 1 if own else True
        return 0 if is_overruled else own

    def as_sent(self, player: PlayerInfo) -> int:
        body = self._protocol.with_extra_body(dict(player.parameters or {}), player)
        return self._protocol.room(body)

    def resized(self, player: PlayerInfo, tokens: int) -> PlayerInfo:
        return replace(player, parameters=self._protocol.with_room(player.parameters or {}, tokens))

    def usual(self, player: PlayerInfo, needed: int | None = None) -> PlayerInfo:
        if not (most := self.most(player)):
            return player
        is_chosen = player.max_tokens or player.think not in (None, OFF)
        wanted = most if is_chosen else needed or self._needed
        tokens = min(most, wanted, self._accepted or most)
        return player if tokens == most else self.resized(player, tokens)

    async def ask(
        self, ask: Ask, player: PlayerInfo, is_late: Callable[[Exchange], bool]
    ) -> Exchange:
        """Looks for room that the server accepts and the reply fits into. More makes none sooner."""
        sent, most, retries = self.usual(player), self.most(player), 0
        too_little, too_much, cut_off = 0, None, None
        while True:
            exchange, room = await ask(sent), self.as_sent(sent)
            exchange.reply.retries += retries
            retries = exchange.reply.retries + 1
            if exchange.failure and exchange.failure.wants_less_room:
                too_much, refusal = room, exchange
            elif self._has_run_out(exchange) and not is_late(exchange):
                too_little, cut_off, self.last_cut_off_at = room, exchange, room
            else:
                break
            room = min(most, _GROWTH * room) if too_much is None else (too_little + too_much) // 2
            if (
                room
                < max(ROOM_FOR_A_WORD, too_little * (_WORTH_ANOTHER_TRY if too_much else 1) + 1)
                or not most
            ):
                is_the_models = too_much is None or (
                    too_little >= _LEAST_USUAL
                    and not (refusal.failure and refusal.failure.is_rate_limit)
                )
                exchange = cut_off if cut_off and is_the_models else refusal
                break
            if too_much is None and self._ignores_the_form(exchange):
                break
            if too_much and not too_little:
                self._accepted = room
            sent = self.resized(player, room)
        return exchange._replace(player=player)

    def _has_run_out(self, exchange: Exchange) -> bool:
        writing = self._protocol.writing_in(exchange)
        if writing is None:  # OpenAI's way to say that a thought was cut off.
            return bool(exchange.failure and "limit was reached" in (exchange.failure.said or ""))
        least = _LEAST_FOR_A_THOUGHT if writing.has_thought else 0
        if not writing.is_cut_off:
            self._needed = max(self._needed, least, _GROWTH * (exchange.reply.tokens_out or 0))
        return writing.is_cut_off

    def _ignores_the_form(self, exchange: Exchange) -> bool:
        """In the warm-up. Raises EndpointError rather than wait for ever longer replies."""
        writing, player = self._protocol.writing_in(exchange), exchange.player
        if self.has_warmed_up or writing is None or writing.has_thought:
            return False
        if player.schema == ENFORCED:
            return bool(writing.text) and not writing.text.startswith("{")
        is_slow = exchange.reply.latency_ms > _RUNNING_ON_MS
        if is_slow and not (exchange.is_answer or prompt_of(player).invites_reasoning):
            raise EndpointError(
                f"the model's replies run on: one had given no move after {self.as_sent(player):,} "
                f"tokens and {exchange.reply.latency_ms // 1000} s. Ask through an API that "
                f"enforces {option('prompt', 3)}, or say how long a reply may be, as with "
                f"{option('max_tokens', 64)}"
            )
        return False
