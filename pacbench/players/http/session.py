"""An endpoint during one job, from the warm-up that settles how to ask it."""

import sys
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from pacbench._util.blocking import event_loop
from pacbench._util.options import option
from pacbench._util.text import count, listing
from pacbench.errors import BudgetError, EndpointError
from pacbench.game.referee import PAUSED, REALTIME, TIMEOUT, Referee, Reply
from pacbench.game.replay.overrides import DROPPED_PICTURES, THINKING_OFF
from pacbench.game.replay.parameters import turns_thinking_off
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.players import warmup
from pacbench.players.cutting import CutCheck, CutQuestionError, enough_context
from pacbench.players.http import pictures
from pacbench.players.http.connection import Connection, Control
from pacbench.players.http.options import HttpOptions
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.players.http.protocols.base import Exchange
from pacbench.players.http.protocols.failures import Kind
from pacbench.players.http.protocols.negotiation import ROOM_TO_THINK
from pacbench.players.http.room import RunOnError
from pacbench.players.player import JobContext, PlayerSession
from pacbench.players.spending import Meter
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.views import IMAGE, UNPICTURED
from pacbench.prompts.reading import OUT_OF_ROOM

_SETS_OF_EXITS = 5  # A junction has all four, or lacks one.
_SPARE_FILES = 16
_FILES_A_GAME = 2  # Its connection, and its journal.


class EndpointSession(PlayerSession):
    def __init__(
        self, info: PlayerInfo, context: JobContext, meter: Meter, http: HttpOptions
    ) -> None:
        super().__init__(info, _within_file_limit(context), meter)
        self._access = http.access
        self._protocol = PROTOCOLS[info.protocol]
        self._http = http._replace(at_once=self.at_once)
        self._has_run_out_of_room = self._has_longer_context = False
        self.seconds_between_requests = http.seconds_between_requests

    async def __aenter__(self) -> Self:
        await event_loop()
        self._connection = Connection(self._protocol, self._http, self.notifier, self.meter)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.close()

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        ask = self._connection.ask if is_timed else self._connection.ask_untimed
        reply = (await self._unless_cut(referee, ask(referee, self.info))).reply
        if OUT_OF_ROOM in (reply.detail or "") and not self._has_run_out_of_room:
            self._has_run_out_of_room = True
            room = self._connection.token_limit.last_cut_off_at
            self.notifier.warn(
                f"a reply ran out of room at {count(room, 'token')}, so it is billed and "
                "unusable. If that happens often, start again with "
                f"{option('max_tokens', max(ROOM_TO_THINK, 4 * room))}."
            )
        return reply

    async def _unless_cut(self, referee: Referee, asking: Awaitable[Exchange]) -> Exchange:
        """A model also runs on if its server has cut off the question, so that is tested first."""
        try:
            return await asking
        except RunOnError as error:
            exchange = error.exchange
            await self._cut_check.require_whole(referee, exchange.player, exchange.reply)
            raise EndpointError(str(error)) from None

    async def checked_answer(self, referee: Referee, *, is_timed: bool) -> Reply:
        had_longer_context = self._has_longer_context
        try:
            reply = await super().checked_answer(referee, is_timed=is_timed)
            if had_longer_context == self._has_longer_context:
                return reply
        except CutQuestionError:
            if had_longer_context or not await self._lengthen_context(referee, self.info):
                raise
        return await super().checked_answer(referee, is_timed=is_timed)

    async def _lengthen_context(self, referee: Referee, player: PlayerInfo) -> bool:
        """Whether the server lets a request ask for that."""
        if self._http.preset.prefixes[:1] != ("ollama",) or player.protocol != "chat":
            return False
        if not self._has_longer_context:
            thinks = player.think not in (None, OFF)
            tokens = enough_context(player) * (8 if thinks else 2)
            self._has_longer_context, self._cut_check = True, CutCheck(self._tokens_read)
            self._connection.use_ollama_context(tokens)
            self.notifier.say(f"Ollama's context is too short, so it is raised to {tokens:,}.")
        return await self._tokens_read(referee, player) is not None

    async def _tokens_read(self, referee: Referee, info: PlayerInfo) -> int | None:
        if not PROTOCOLS[info.protocol].is_text:  # Its questions cannot be padded.
            return None
        return await self._connection.tokens_read(referee, info)

    async def is_well(self) -> bool:
        return await self._connection.is_well()

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        try:
            found, exchanges = await self._negotiate(settings, is_timed)
            await self._require_whole_warm_up(found, exchanges[-1].player)
        except CutQuestionError as cut:
            if self._has_longer_context or not await self._lengthen_context(
                cut.question, cut.player
            ):
                raise
            return await self.warm_up(settings, is_timed=is_timed)
        except BudgetError:
            raise
        except EndpointError as error:
            raise type(error)(f"{error}{self._paths_to_try()}") from None
        if found.control is None:
            raise self._no_answer(exchanges[-1])
        for exchange in exchanges:
            if objection := self._protocol.objection(exchange):
                raise EndpointError(objection)
        answers = [each for each in exchanges if each.is_answer]
        self.info, room = answers[-1].player, self._connection.token_limit
        if room.is_negotiating:
            self.info, room.is_negotiating = room.usual(self.info), False
            answers[-1] = answers[-1]._replace(player=self.info)
            self._require_its_thinking()
        self._connection.control = Control(found.control, self.info, found.slowest_ms)
        if self.info.view == IMAGE:
            blind = await self._connection.try_once(
                found.control, replace(self.info, view=UNPICTURED)
            )
            if sign := pictures.sign_of_a_drop(answers[-1], blind):
                self.overrides.require(DROPPED_PICTURES, sign, f"If so, {pictures.remedy()}")
        self._protocol.remark_on(answers, self.notifier)
        warmup.check_cost(self.meter, self.notifier)
        return found

    def _require_its_thinking(self) -> None:
        if self.info.think is None and turns_thinking_off(self.info.parameters):
            self.overrides.require(
                THINKING_OFF,
                "the warm-up turned thinking off to get a one-word answer, so the score would be "
                "of the model without it",
                f"To let it think, use {option('think', 'medium')} {option('clock', PAUSED)}",
            )

    async def _negotiate(self, settings: Settings, is_timed: bool) -> tuple[WarmUp, list[Exchange]]:
        """Parameters that the settings already hold, from earlier games, are left as they are."""
        player = settings.player
        exchanges: list[Exchange] = []
        is_negotiating = self._connection.token_limit.is_negotiating = player.parameters is None

        async def ask(question: Referee) -> Reply:
            nonlocal player
            ask_as = partial(self._connection.ask_untimed, question)
            asking = self._protocol.negotiate(player, ask_as) if is_negotiating else ask_as(player)
            exchange = await self._unless_cut(question, asking)
            if exchange.failure and exchange.failure.kind is Kind.FATAL:
                raise self._connection.stop_for(exchange.failure)
            if not (exchange.failure and exchange.failure.kind is Kind.CRASH):
                player = exchange.player
            if (
                not exchanges
                and player.schema == ENFORCED
                and is_timed
                and settings.clock == REALTIME
            ):
                await self._warm_other_schemas(settings, player, question)
            exchanges.append(exchange)
            return exchange.reply

        found = await warmup.ask_warm_up_questions(ask, settings, is_written=self._protocol.is_text)
        return found, exchanges

    async def _warm_other_schemas(
        self, settings: Settings, player: PlayerInfo, asked: Referee
    ) -> None:
        """Each set of legal directions has its own schema, which is slow the first time."""
        seen = {tuple(asked.legal())}
        for seed in reversed(WARM_UP_SEEDS[:100]):
            question = settings.referee(seed)
            if (legal := tuple(question.legal())) not in seen:
                seen.add(legal)
                await self._connection.ask_untimed(question, player)
            if len(seen) == _SETS_OF_EXITS:
                break

    def _no_answer(self, exchange: Exchange) -> EndpointError:
        detail = (exchange.reply.detail or "").lower() if exchange.failure else ""
        if exchange.reply.outcome == TIMEOUT:
            advice = f"If the model needs longer to load or to think, raise {option('patience')}."
        elif "model" in detail and not exchange.player.model:
            advice = f"Name the model with {option('model')}."
        elif exchange.failure and exchange.player.view == IMAGE:
            advice = f"If it takes no pictures, {pictures.remedy()}."
        else:
            advice = self._protocol.advice(exchange)
        return EndpointError(
            f"{self._access.shown} gave no usable answer to the warm-up: "
            f"{exchange.reply.detail}. {advice.removesuffix('.')}{self._paths_to_try() or '.'}"
        )

    def _paths_to_try(self) -> str:
        """SDKs take a base address, so users give one here too."""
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
