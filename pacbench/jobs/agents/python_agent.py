"""`agent_player`: a new Python function for each game, which may remember its turns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import call
from typing import Any, cast

from pacbench._util.settings import takes
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.jobs.agents.hosting import AgentHost, MakeAgent, Turn
from pacbench.jobs.stepping import Game
from pacbench.player_settings import ChatSettings
from pacbench.players.chat import ChatPlayer, ChatSession, function_info
from pacbench.players.function import reply_of
from pacbench.players.local import STALLS_IN_A_ROW
from pacbench.players.player import JobContext, Player, PlayerSession, held_to_deadline
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import chat_messages
from pacbench.prompts.questions.turns import fields_to_send
from pacbench.prompts.questions.views import FULL, own_observation


@dataclass(frozen=True, repr=False, eq=False)
class _AgentSettings(ChatSettings):
    make: MakeAgent


@takes(_AgentSettings)
def agent_player(settings: _AgentSettings) -> Player:
    """Makes a player with a memory. pacbench calls `make()` for each game, and for the warm-up.

    `make` returns the agent: a function, sync or async, that takes a `Turn`. That returns a written
    reply, a `ChatReply` or a dict of odds. What either raises stops the job, and is never scored.
    The settings are those of `chat_player`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    info = replace(function_info("make", settings), agent=True)
    return _AgentPlayer(cast(Any, call), info, settings, settings.make)


@dataclass(repr=False, eq=False)
class _AgentPlayer(ChatPlayer):
    """Its `function` calls what it is given, so that each agent runs as a chat function would."""

    make: MakeAgent

    def session(self, context: JobContext) -> PlayerSession:
        return _AgentSession(self, context)


class _AgentSession(ChatSession):
    def __init__(self, player: _AgentPlayer, context: JobContext) -> None:
        super().__init__(player, context)
        self._host = AgentHost(player.make, self.call)
        self._under_way: dict[str, Referee] = {}
        self._stalls_in_a_row: Counter[str | None] = Counter()  # By game.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        self._rules = settings.rules
        return await super().warm_up(settings, is_timed=is_timed)

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """Asking again would change its memory, so a stall of this process is taken off instead."""
        before = self._heartbeat.stalled_seconds()
        reply = await super().ask(referee, is_timed=False)
        if not is_timed:
            return reply
        stalled_ms = round(1000 * (self._heartbeat.stalled_seconds() - before))
        stalls = self._stalls_in_a_row[referee.game_id] + 1 if stalled_ms else 0
        self._stalls_in_a_row[referee.game_id] = stalls
        # Native code that waits without letting other threads run looks just like a stall.
        if stalls < STALLS_IN_A_ROW:
            reply.latency_ms = max(0, reply.latency_ms - stalled_ms)
        return held_to_deadline(reply, referee.deadline_ms)

    async def _call_at(self, referee: Referee, info: PlayerInfo) -> tuple[object, int]:
        told = fields_to_send(referee)
        turn = Turn(
            chat_messages(referee.game, info),
            own_observation(referee, info.view or FULL),
            told["events"],
            told["turn"],
            told["warm_up"],
            _game=Game._at(referee.blind_clone(0), self._rules),
        )
        game = "warm-up" if turn.is_warm_up else told["game"]
        if referee.game_id and not turn.number:
            self._forget_finished_games()
            self._under_way[game] = referee
        try:
            return await self._host.play(game, turn)
        finally:
            if not (referee.game_id or turn.is_warm_up):
                self._host.forget(game)

    def _forget_finished_games(self) -> None:
        """An agent may hold much memory, such as a model of its own."""
        for game, referee in list(self._under_way.items()):
            if referee.game.is_over():
                self._host.forget(game)
                del self._under_way[game]

    def _read(self, returned: object, referee: Referee, info: PlayerInfo) -> tuple[Reply, bool]:
        if isinstance(returned, Mapping):
            return reply_of(returned, referee), False
        return super()._read(returned, referee, info)
