"""An endpoint during one job: the warm-up that settles how to ask it, and then its questions."""

import sys
from dataclasses import replace
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from pacbench._util.options import option
from pacbench._util.text import listing
from pacbench.errors import BudgetError, EndpointError
from pacbench.game.referee import PAUSED, REALTIME, Referee, Reply
from pacbench.game.replay.overrides import DROPPED_PICTURES, THINKING_OFF
from pacbench.game.replay.parameters import turns_thinking_off
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.player_settings import EndpointSettings
from pacbench.players import warmup
from pacbench.players.cutting import CutQuestionError
from pacbench.players.http import negotiation
from pacbench.players.http.access import Access
from pacbench.players.http.connection import Connection, Control
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.players.http.protocols.base import TOKENS_TO_THINK, Exchange
from pacbench.players.http.protocols.failures import Kind, picture_remedy
from pacbench.players.http.sender import Sender
from pacbench.players.http.token_limit import RunOnError
from pacbench.players.http.transport import Transport
from pacbench.players.player import JobContext, PlayerSession
from pacbench.players.spending import Meter
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.views import IMAGE, UNPICTURED
from pacbench.prompts.reading import HIT_TOKEN_LIMIT

_SETS_OF_EXITS = 5  # A junction has all four, or lacks one.
_FEWEST_PICTURE_TOKENS = 32  # The thriftiest models spend 64.
_SPARE_FILES = 16
_FILES_A_GAME = 2  # Its connection, and its journal.


class EndpointSession(PlayerSession):
    _transport_type = Transport
    _has_warned_of_limit = False

    def __init__(
        self,
        info: PlayerInfo,
        context: JobContext,
        meter: Meter,
        settings: EndpointSettings,
        access: Access,
    ) -> None:
        super().__init__(info, _within_file_limit(context), meter)
        self._settings, self._access, self._protocol = settings, access, PROTOCOLS[info.protocol]

    async def __aenter__(self) -> Self:
        headers = self._access.headers_for(self._protocol)
        self._transport = self._transport_type(self._access, headers, self.at_once)
        sender = Sender(self._transport, self._protocol, self._settings, self.meter)
        self._connection = Connection(sender, self.notifier)
        self.seconds_between_requests = sender.pace.least_gap_seconds
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        reply = (await self._ask_as(referee, self.info, is_timed)).reply
        if HIT_TOKEN_LIMIT in (reply.detail or "") and not self._has_warned_of_limit:
            self._has_warned_of_limit, limit = True, self._connection.token_limit.last_cut_off_at
            self.notifier.warn(
                f"a reply reached the token limit of {limit:,}, so it is billed and unusable. If "
                "that happens often, start again with "
                f"{option('max_tokens', max(TOKENS_TO_THINK, 4 * limit))}."
            )
        return reply

    async def _ask_as(self, referee: Referee, player: PlayerInfo, timed: bool = False) -> Exchange:
        try:
            return await self._connection.ask(referee, player, timed)
        except RunOnError as error:  # A model also runs on if its server has cut off the question.
            exchange = error.exchange
            await self._cut_check.require_whole(referee, exchange.player, exchange.reply)
            raise EndpointError(str(error)) from None

    async def _tokens_read(self, referee: Referee, info: PlayerInfo) -> int | None:
        if not self._protocol.is_text:  # Its questions cannot be padded.
            return None
        return await self._connection.tokens_read(referee, info)

    async def is_well(self) -> bool:
        return await self._connection.is_well()

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        try:
            found, exchanges = await self._negotiate(settings, is_timed)
            await self._require_whole_warm_up(found, exchanges[-1].player)
        except (BudgetError, CutQuestionError):
            raise
        except EndpointError as error:
            raise type(error)(f"{error}{self._paths_to_try()}") from None
        if found.control is None:
            raise EndpointError(
                f"{self._access.shown} gave no usable answer to the warm-up: "
                f"{exchanges[-1].reply.detail}. {negotiation.advice(self._protocol, exchanges[-1])}"
                f"{self._paths_to_try() or '.'}"
            )
        if any(each.player.think == OFF and each.has_thought for each in exchanges):
            raise EndpointError(
                f"the model thinks in spite of {option('think', OFF)}: "
                f"use {option('think', 'low')}, or leave {option('think')} out"
            )
        answers = [each for each in exchanges if each.is_answer]
        self.info, token_limit = answers[-1].player, self._connection.token_limit
        if token_limit.is_negotiating:
            self.info, token_limit.is_negotiating = token_limit.usual(self.info), False
            self._require_its_thinking()
        self._connection.control = Control(found.control, self.info, found.slowest_ms)
        if self.info.view == IMAGE:
            await self._require_its_sight(found.control, answers[-1].reply)
        if self._protocol.is_text:
            negotiation.remark_on(self._protocol, self.info, answers, self.notifier)
        warmup.check_cost(self.meter, self.notifier)
        return found

    async def _negotiate(self, settings: Settings, is_timed: bool) -> tuple[WarmUp, list[Exchange]]:
        """Asks the warm-up's questions. Parameters from earlier games are left as they are."""
        player, protocol = settings.player, self._protocol
        exchanges: list[Exchange] = []
        is_negotiating = self._connection.token_limit.is_negotiating = player.parameters is None

        async def ask(question: Referee) -> Reply:
            nonlocal player
            if is_negotiating and protocol.is_text:
                ask_as = partial(self._ask_as, question)
                exchange = await negotiation.negotiate(protocol, player, ask_as)
            else:
                exchange = await self._ask_as(question, player)
            if exchange.failure and exchange.failure.kind is Kind.FATAL:
                raise self._connection.error_for(exchange.failure)
            if not exchange.failed_with(Kind.CRASH):
                player = exchange.player
            is_clock_running = is_timed and settings.clock == REALTIME
            if not exchanges and player.schema == ENFORCED and is_clock_running:
                await self._warm_other_schemas(settings, player, question)
            exchanges.append(exchange)
            return exchange.reply

        found = await warmup.ask_warm_up_questions(ask, settings, is_written=protocol.is_text)
        return found, exchanges

    async def _warm_other_schemas(
        self, settings: Settings, player: PlayerInfo, asked: Referee
    ) -> None:
        """Sends the schema of each set of legal directions, as each is slow the first time."""
        seen = {tuple(asked.legal())}
        for seed in reversed(WARM_UP_SEEDS[:100]):
            question = settings.referee(seed)
            if (legal := tuple(question.legal())) not in seen:
                seen.add(legal)
                await self._connection.ask(question, player)
            if len(seen) == _SETS_OF_EXITS:
                break

    def _require_its_thinking(self) -> None:
        if self.info.think is None and turns_thinking_off(self.info.parameters):
            self.overrides.require(
                THINKING_OFF,
                "the warm-up turned thinking off to get a one-word answer, so the score would be "
                "of the model without it",
                f"To let it think, use {option('think', 'medium')} {option('clock', PAUSED)}",
            )

    async def _require_its_sight(self, question: Referee, seeing: Reply) -> None:
        """Asks a question again without its picture, to notice a server that drops pictures."""
        exchange = await self._connection.probe(question, replace(self.info, view=UNPICTURED))
        blind = exchange.reply
        if seeing.tokens_in and blind.tokens_in:
            is_dropped = seeing.tokens_in - blind.tokens_in < _FEWEST_PICTURE_TOKENS
            sign = f"it counts {seeing.tokens_in:,} tokens with one and {blind.tokens_in:,} without"
        else:  # A model that is sure, or gives no odds, may well answer alike by chance.
            is_dropped = len(set((seeing.odds or {}).values())) > 2 and seeing.odds == blind.odds
            sign = "its odds are exactly the same without one"
        if is_dropped and not exchange.failure:
            cause = f"the server seems to drop the pictures, as {sign}"
            self.overrides.require(DROPPED_PICTURES, cause, f"If so, {picture_remedy()}")

    def _paths_to_try(self) -> str:
        """Returns a hint if the URL is a base address, as SDKs take, and otherwise nothing."""
        if not urlsplit(self._access.url).path.rstrip("/").endswith(("/v1", "/v1beta")):
            return ""
        paths = [each.usual_path for each in PROTOCOLS.values() if each.usual_path]
        return f". The URL needs the whole path: add {listing(paths, 'or')}"


def _within_file_limit(context: JobContext) -> JobContext:
    if sys.platform == "win32":
        return context
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    possible = max(1, (allowed - _SPARE_FILES) // _FILES_A_GAME)
    if allowed == resource.RLIM_INFINITY or possible >= context.at_once:
        return context
    context.notifier.say(
        f"Only {allowed} files may be open (ulimit -n), "
        f"so {option('parallel')} is lowered to {possible}."
    )
    return context._replace(at_once=possible)
