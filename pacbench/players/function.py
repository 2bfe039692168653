"""A Python function that takes an `odds` request, and returns a direction or odds."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pacbench._util import options
from pacbench._util.text import printable, shorten
from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ANSWER, INVALID, TIMEOUT, Referee, Reply, choose_move
from pacbench.game.replay.player_info import PYTHON, PlayerInfo
from pacbench.game.replay.records import MAX_DETAIL_LENGTH
from pacbench.players.calling import CallingSession, header_name, name_of
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.secrets import without_keys
from pacbench.players.spending import Meter
from pacbench.players.warmup import require_speed
from pacbench.prompts.questions.messages import shown_to
from pacbench.prompts.questions.views import FULL, HINTS, VIEWS, own_observation
from pacbench.prompts.reading.answers import read_odds, stated_answer

Question = dict[str, Any]
Answer = str | Mapping[str, float]
Function = Callable[[Question], Answer | Awaitable[Answer]]


class FunctionPlayer(Player):
    def __init__(
        self, function: Function, name: str | None = None, view: str | None = None
    ) -> None:
        view = None if view is None else options.one_of("view", view, VIEWS)
        view = None if view == FULL else view
        self.info = PlayerInfo(PYTHON, header_name(name or name_of(function)), view=view)
        self._function = function

    def session(self, context: JobContext) -> PlayerSession:
        meter = Meter(budget=context.budget)
        meter.require_prices()
        return _FunctionSession(self.info, context, meter, self._function)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        """The full view holds all the hints."""
        view = FULL if shown_to(recorded) == HINTS else recorded.view
        return FunctionPlayer(self._function, self.info.model, view)


class _FunctionSession(CallingSession):
    _is_speed_known = False

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """It has no warm-up, so its first timed answer shows whether it is too slow to play."""
        reply = await super().ask(referee, is_timed=is_timed)
        if is_timed and not self._is_speed_known:
            if reply.outcome == TIMEOUT:  # That call may have loaded a model.
                warm = await super().ask(referee, is_timed=False)
                require_speed(warm.latency_ms, referee.clock, referee.deadline_ms, self.overrides)
            self._is_speed_known = True
        return reply

    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        answer, latency_ms = await self.call(own_observation(referee, self.info.view or FULL))
        reply = reply_of(answer, referee)
        reply.latency_ms = latency_ms
        return reply, False


def reply_of(answer: Answer, referee: Referee) -> Reply:
    try:
        return read_answer(answer, referee)
    except UnusableAnswerError as error:
        cause = printable(without_keys(str(error)))
        return Reply(INVALID, detail=shorten(cause, MAX_DETAIL_LENGTH))


def read_answer(answer: Answer, referee: Referee) -> Reply:
    """Raises UnusableAnswerError unless it names a legal direction."""
    if type(answer) is str and answer in referee.legal():  # The usual case, and much the quickest.
        return Reply(ANSWER, 0, None, answer)
    reply = stated_answer(answer, {}) if isinstance(answer, str) else read_odds(answer)
    choose_move(reply, referee.exits())
    return reply
