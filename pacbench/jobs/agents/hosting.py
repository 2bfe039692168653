"""Agents in Python: their turns, `agent_player`, and the host that `serve --agent` shares."""

from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

from pacbench._util.settings import takes
from pacbench.errors import UsageError
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.job import MOST_AT_ONCE
from pacbench.jobs.stepping import Game
from pacbench.player_settings import ChatSettings
from pacbench.players.calling import Answer, name_of, reply_of, timed_call
from pacbench.players.chat import (
    ChatPlayer,
    ChatReply,
    ChatSession,
    Written,
    as_chat_reply,
    function_info,
    is_blank,
)
from pacbench.players.local import STALLS_IN_A_ROW
from pacbench.players.player import ForgottenGameError, JobContext, Player, held_to_deadline
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import chat_messages, view_of, with_memory
from pacbench.prompts.questions.turns import fields_to_send
from pacbench.prompts.questions.views import FOG, FULL, own_observation


@dataclass(frozen=True)
class Turn:
    """One question of a game, for an agent. Nothing in it gives away the seed.

    `messages` is the question as chat messages, and `question` is an `odds` request in wording 1.
    `events` says what has happened since the agent's last turn. Each is a dict with a `kind`, and
    with a sentence as `text`. `number` counts the game's turns from 0. `is_retry` is true if the
    agent gave a blank reply to this turn, or raised an exception. Only after an exception do its
    events come again.
    """

    messages: list[dict[str, Any]]
    question: dict[str, Any]
    events: list[dict[str, Any]]
    number: int = 0
    is_warm_up: bool = False
    is_retry: bool = False
    _game: Game | None = field(default=None, repr=False, compare=False)

    def blind_copy(self, luck: int | None = None) -> Game:
        """Returns a game to look ahead in, as `Game.blind_copy` does.

        A turn that came over HTTP, or was copied, guesses its game as `Game.from_question` does.
        That raises UsageError unless it has a `question` in the `full` or `maze` view. In the `fog`
        view it always does, as a copy would show what is hidden.
        """
        return (self._game or self._guessed_game).blind_copy(luck)

    @cached_property
    def _guessed_game(self) -> Game:
        if not self.question:
            raise UsageError(
                "this turn has only messages: to look ahead, serve it without --chat, and use the "
                "`full` or the `maze` view"
            )
        return Game.from_question(self.question)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves the game out, so that an agent can keep a turn or send it to another process."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"_game": None}


Agent = Callable[[Turn], Written | Answer | Awaitable[Written | Answer]]
MakeAgent = Callable[[], Agent | Awaitable[Agent]]
Odds = Mapping[str, float]

_MOST_GAMES = 2 * MOST_AT_ONCE  # No request says that a game is over.


@dataclass
class _AgentState:
    agent: Agent
    turn: int = -1
    has_had_events: bool = False
    answer: ChatReply | Odds | None = None


class AgentHost:
    """Keeps an agent for each game, and recognises a turn that is asked again."""

    def __init__(self, make: MakeAgent, at_once: int = 1) -> None:
        self._make, self._at_once = make, at_once
        self._games: OrderedDict[str, _AgentState] = OrderedDict()

    async def play(self, game: str, turn: Turn) -> tuple[ChatReply | Odds, int]:
        """Returns the agent's answer and its milliseconds. What the agent raises comes through."""
        state = await self._state_of(game, turn)
        if turn.number != state.turn or turn.is_warm_up:
            state.turn, state.has_had_events, state.answer = turn.number, False, None
        elif state.answer is not None:  # The answer was lost on its way back.
            return state.answer, 0
        else:
            turn = replace(turn, events=[] if state.has_had_events else turn.events, is_retry=True)
        returned, latency_ms = await timed_call(partial(state.agent, turn), self._at_once)
        answer = _checked_answer(returned)
        state.has_had_events = True
        state.answer = None if isinstance(answer, ChatReply) and is_blank(answer) else answer
        return answer, latency_ms

    def forget(self, game: str) -> None:
        self._games.pop(game, None)

    async def _state_of(self, game: str, turn: Turn) -> _AgentState:
        if game not in self._games:
            if turn.number:
                raise ForgottenGameError("this server does not know that game")
            agent, _ = await timed_call(self._make, self._at_once)
            if not callable(agent):
                raise TypeError(
                    f"{name_of(self._make)}() must return a function that takes a turn, "
                    f"not {type(agent).__name__}"
                )
            self._games[game] = _AgentState(agent)
        self._games.move_to_end(game)
        if len(self._games) > _MOST_GAMES:
            self._games.popitem(last=False)
        return self._games[game]


def _checked_answer(returned: object) -> ChatReply | Odds:
    if isinstance(returned, Mapping):
        return returned
    if not isinstance(returned, str | ChatReply | None):
        raise TypeError(
            "an agent must return the reply's text, a pacbench.ChatReply or a dict of odds, "
            f"not {type(returned).__name__}"
        )
    return as_chat_reply(returned)


@dataclass(frozen=True, repr=False, eq=False)
class _AgentSettings(ChatSettings):
    make: MakeAgent


@takes(_AgentSettings)
def agent_player(settings: _AgentSettings) -> Player:
    """Makes a player with a memory. pacbench calls `make()` for each game, and for the warm-up.

    `make` returns the agent: a function, sync or async, that takes a `Turn`. That returns a written
    reply, a `ChatReply` or a dict of odds. What either raises stops the job, and is never scored.
    The settings are those of `chat_player`, but for `memory` and `temperature`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    info = replace(function_info("make", settings.make, settings), agent=True)
    return ChatPlayer(settings.make, with_memory(info, settings.memory), settings, _AgentSession)


class _AgentSession(ChatSession):
    def __init__(self, player: ChatPlayer, context: JobContext) -> None:
        super().__init__(player, context)
        self._host = AgentHost(player.function, context.at_once)
        self._under_way: dict[str, Referee] = {}
        self._stalls_in_a_row: Counter[str | None] = Counter()  # By game.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        self._rules = settings.rules
        return await super().warm_up(settings, is_timed=is_timed)

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """Subtracts a stall from the latency, as asking again would change the agent's memory."""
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
        told = fields_to_send(referee, view_of(info))
        turn = Turn(
            chat_messages(referee, info),
            own_observation(referee, info.view or FULL),
            told["events"],
            told["turn"],
            told["warm_up"],
            _game=None if info.view == FOG else Game._at(referee.blind_clone(0), self._rules),
        )
        game = "warm-up" if turn.is_warm_up else told["game"]
        if referee.game_id:
            if not turn.number:
                self._forget_finished_games()
            self._under_way[game] = referee
        try:
            return await self._host.play(game, turn)
        finally:
            if not (referee.game_id or turn.is_warm_up):
                self._host.forget(game)

    def _forget_finished_games(self) -> None:
        """Frees their agents, which may hold much memory, such as a model of their own."""
        for game, referee in list(self._under_way.items()):
            if referee.game.is_over():
                self._host.forget(game)
                del self._under_way[game]

    def _read(self, returned: object, referee: Referee, info: PlayerInfo) -> tuple[Reply, bool]:
        if isinstance(returned, Mapping):
            return reply_of(returned, referee), False
        return super()._read(returned, referee, info)
