"""A player that answers in this process, held to the same rules as one behind HTTP."""

from abc import abstractmethod
from functools import partial
from itertools import count
from typing import Self

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.records import Settings
from pacbench.players.blame import CONTROL_TRIES, past_blanks
from pacbench.players.heartbeat import Heartbeat, is_spoilt_by_a_stall
from pacbench.players.player import PlayerSession, held_to_deadline
from pacbench.players.warmup import WarmUp, ask_warm_up_questions, check_cost
from pacbench.prompts.questions.messages import another_prompt
from pacbench.prompts.reading import HIT_TOKEN_LIMIT

STALLS_IN_A_ROW = 3


class LocalSession(PlayerSession):
    """A session that scores neither a stall of this process nor a provider's blank reply."""

    _control: Referee | None = None
    _stalls_are_its_own = False

    @abstractmethod
    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        """Makes one try. Returns the reply with its latency, and whether it was blank."""

    async def __aenter__(self) -> Self:
        self._heartbeat = Heartbeat(on_beat=self._on_beat)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._heartbeat.stop()

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        retries = 0
        for stalls in count(1):
            before = self._heartbeat.stalls()
            reply = await self._unless_blank(referee)
            retries += reply.retries
            matters = is_timed and is_spoilt_by_a_stall(referee, reply.latency_ms)
            if not matters or self._stalls_are_its_own or self._heartbeat.stalls() == before:
                break
            # Native code that waits without letting other threads run looks just like a stall.
            self._stalls_are_its_own = stalls == STALLS_IN_A_ROW
            retries += 1
        reply.retries = retries
        return held_to_deadline(reply, referee.deadline_ms) if is_timed else reply

    async def _unless_blank(self, referee: Referee) -> Reply:
        reply, retries = await past_blanks(
            partial(self._answer, referee),
            self.is_well if self._control else None,
            self.info.model,
            is_agent=bool(self.info.agent),
        )
        reply.retries = retries
        return reply

    def _on_beat(self) -> None:
        """Runs in the heartbeat's thread, several times a second."""

    async def is_well(self) -> bool | None:
        if self._control is None:
            return None
        for _ in range(CONTROL_TRIES):
            if (await self._answer(self._control))[0].outcome == ANSWER:
                return True
        return False

    async def _warm_up_in_words(self, settings: Settings) -> WarmUp:
        """Warms up a language model, which in this process has no parameters to settle."""
        ask = partial(self.ask, is_timed=False)
        found = await ask_warm_up_questions(ask, settings, is_written=True)
        await self._require_whole_warm_up(found, self.info)
        if found.control is None:
            failure = found.replies[-1].detail or ""
            idea = option("prompt", another_prompt(self.info))
            if HIT_TOKEN_LIMIT in failure:
                idea += f" or a higher {option('max_tokens')}"
            raise EndpointError(
                f"{self.info.model} gave no usable answer to the warm-up: {failure}. "
                f"Try {idea}, or say how to answer with {option('system')}."
            )
        self._control = found.control
        check_cost(self.meter, self.notifier)
        return found
