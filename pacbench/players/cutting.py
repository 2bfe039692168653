"""Notices a server that cuts a long question short, from the tokens that it says it read.

Such a server can read no more of the same question with padding before it. That takes a request,
so it is tried only for a count outside the range that is known to be whole.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Self

from pacbench.errors import EndpointError
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.overrides import CUT_HISTORY
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.player_settings import HISTORY, NOTES
from pacbench.players.overrides import Overrides
from pacbench.prompts.questions.memory import MOST_PAST_TURNS, NOTE_TOKENS, past_turns
from pacbench.prompts.questions.messages import chat_messages, chat_turns, picture_and_text
from pacbench.prompts.questions.views import IMAGE, MAZE

NOTICE = "This request only measures your context."
_PADDING = "this line is only here to add some " * 32
_PADDING_TOKENS = 256
_TURNS_WITHOUT_GROWTH = 5
_SLACK = 2  # tokens
_SHORTER = 0.85  # A count that falls further than this is looked into.
_ALIKE_IN_A_ROW = 4
# A new turn's share of the tokens, over its share of the characters. Below the first, a request is
# looked into, and below the second it was cut.
_USUAL_GROWTH, _LEAST_GROWTH = 0.7, 0.3
_ROOM = 0.5  # A server that reads this much more than a history needs no second look for long.

Asked = tuple[Referee, Reply]

# The tokens that are read of a question, or None if it is refused or nothing is counted.
Count = Callable[[Referee, PlayerInfo], Awaitable[int | None]]


class CutQuestionError(EndpointError):
    question: Referee
    player: PlayerInfo

    @classmethod
    def of(cls, question: Referee, player: PlayerInfo, read: int) -> Self:
        error = cls(
            f"the server reads only {read:,} tokens of a question, and cuts off the rest, so "
            f"its answer was not used. Give it a context of {enough_context(player):,} tokens "
            "or more: set OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp, --max-model-len "
            "for vLLM, or the context length in LM Studio"
        )
        error.question, error.player = question, player
        return error


class CutCheck:
    """Raises CutQuestionError for a reply to a question that the server did not read whole."""

    def __init__(self, count: Count) -> None:
        self._count = count
        self._whole: tuple[float, float] = (math.inf, 0)
        self._last_counts: list[int] = []
        self._are_counts_made_up = False

    async def require_whole_warm_up(self, asked: Sequence[Asked], player: PlayerInfo) -> None:
        """Checks the highest token count, as a cache may lower the others."""
        question, reply = max(asked, key=lambda pair: pair[1].tokens_in or 0)
        await self.require_whole(question, player, reply)

    async def require_whole(self, referee: Referee, player: PlayerInfo, reply: Reply) -> None:
        if not (read := reply.tokens_in) or not player.is_prompted or self._are_counts_made_up:
            return
        self._last_counts = [*self._last_counts, read] if read in self._last_counts else [read]
        least, most = self._whole
        # After a retry, the server may have been started again with another context.
        if least <= read < most and len(self._last_counts) != _ALIKE_IN_A_ROW and not reply.retries:
            return
        padded = await self._count_padded_unless_cut(referee, player, read)
        # A server that refuses a question that is too long cuts none.
        most = math.inf if padded is None else max(padded - _SLACK, read + 1)
        self._whole = min(least, _SHORTER * read), most

    async def _count_padded_unless_cut(
        self, referee: Referee, player: PlayerInfo, read: int
    ) -> int | None:
        """Counts the question with padding. Raises CutQuestionError if that adds nothing."""
        padded = await self._count(referee, _padded(player, 1))
        if _is_alike(padded, read):
            if not await self._reads_less_of_less(referee, player, read):
                self._are_counts_made_up = True
                return None
            padded = await self._count(referee, _padded(player, 2))
        if _is_alike(padded, read):
            raise CutQuestionError.of(referee, player, read)
        return padded

    async def _reads_less_of_less(self, referee: Referee, player: PlayerInfo, read: int) -> bool:
        """Returns whether a shorter text gets a lower count, so that the counts are real."""
        _, text = picture_and_text(chat_turns(referee, player)[0])
        bare = replace(player, system=None, view=MAZE, memory=None)
        if player.view == IMAGE:  # The figure may be the picture's alone.
            read = await self._count(referee, _padded(_worded(bare, text), 1)) or 0
        for length in [600] + [60] * (read < 300):  # A tiny context needs a tiny text.
            brief = _worded(bare, f"{NOTICE}\n{text[-length:]}")
            if (await self._count(referee, brief) or read) < read - _SLACK:
                return True
        return False


class HistoryCheck(CutCheck):
    """The check for `history`. A server may drop whole turns, which leaves a usual count.

    So it goes by what was sent: a request is looked into if it is longer than any that is known to
    fit, or if one more turn has not raised the count.
    """

    def __init__(self, count: Count) -> None:
        super().__init__(count)
        self._fitting_length: float = 0  # characters
        self._last_read: dict[int, tuple[int, int]] = {}  # The turn and its count, by seed.
        self._counts_cached_tokens = True

    async def require_whole_warm_up(self, asked: Sequence[Asked], player: PlayerInfo) -> None:
        for question, reply in asked:
            await self.require_whole(question, player, reply)

    async def require_whole(self, referee: Referee, player: PlayerInfo, reply: Reply) -> None:
        if not (read := reply.tokens_in) or self._are_counts_made_up:
            return
        asked = chat_messages(referee, replace(player, prefill=None))
        lengths = [len(picture_and_text(each)[1]) for each in asked]
        last_share = lengths[-1] / sum(lengths)
        has_stopped_growing = self._has_stopped_growing(referee, read, last_share)
        if has_stopped_growing or reply.retries or sum(lengths) > self._fitting_length:
            room = await self._room_unless_cut(referee, player, read, last_share)
            self._fitting_length = sum(lengths) * room

    def _has_stopped_growing(self, referee: Referee, read: int, last_share: float) -> bool:
        turn, last = len(referee.decisions), self._last_read.get(referee.game.seed)
        self._last_read[referee.game.seed] = turn, read
        if not (
            last and last[0] == turn - 1 and _has_grown(referee) and self._counts_cached_tokens
        ):
            return False
        return read - last[1] < _USUAL_GROWTH * last_share * read

    async def _room_unless_cut(
        self, referee: Referee, player: PlayerInfo, read: int, last_share: float
    ) -> float:
        """Returns how many times this request is sure to fit, or raises CutQuestionError."""
        whole = await self._count(referee, _padded(player, 0))  # No cache has that.
        times = math.ceil((whole or 0) * _ROOM / _PADDING_TOKENS)
        if not whole or (ample := await self._count(referee, _padded(player, times))) is None:
            return math.inf  # A server that refuses what is too long cuts nothing.
        self._counts_cached_tokens = whole < read + _PADDING_TOKENS
        if ample >= whole + _SHORTER * times * _PADDING_TOKENS:
            return 1 + _ROOM / 2
        await self._count_padded_unless_cut(referee, player, whole)
        if _has_grown(referee) and not self._are_counts_made_up:  # Its middle may be missing.
            before = await self._count(_a_turn_earlier(referee), _padded(player, 0))
            if before and whole - before < _LEAST_GROWTH * last_share * whole:
                raise CutQuestionError.of(referee, player, read)
        return 1


def _has_grown(referee: Referee) -> bool:
    turn = len(referee.decisions)
    return turn > 0 and past_turns(turn) > past_turns(turn - 1)


def cut_check_for(player: PlayerInfo, count: Count) -> CutCheck:
    return HistoryCheck(count) if player.memory == HISTORY else CutCheck(count)


def _a_turn_earlier(referee: Referee) -> Referee:
    turn = len(referee.decisions) - 1
    earlier = Referee(referee.position_at(turn), referee.clock, referee.deadline_ms)
    earlier.decisions = referee.decisions[:turn]
    return earlier


class AgentCheck:
    """Notices an agent whose history has outgrown its model's context.

    Its count of tokens then stops growing, as it also does if the agent trims its own history. A
    new agent is therefore sent one question that is longer still, to see how much of it is read.
    """

    def __init__(self, count: Count, overrides: Overrides) -> None:
        self._count, self._overrides = count, overrides
        self._counts: defaultdict[str, list[int]] = defaultdict(list)  # By game.
        self._tested_at = self._known_to_fit = 0

    async def require_whole(self, referee: Referee, player: PlayerInfo, reply: Reply) -> None:
        if not (reply.tokens_in and referee.game_id):
            return
        counts = self._counts[referee.game_id]
        counts.append(reply.tokens_in)
        earlier, recent = counts[:-_TURNS_WITHOUT_GROWTH], counts[-_TURNS_WITHOUT_GROWTH:]
        first, peak = counts[0], max(earlier, default=0)
        if max(recent) > peak or peak < first + _PADDING_TOKENS or peak <= self._known_to_fit:
            return
        is_cut = set(recent) == {peak}
        if peak > self._tested_at:
            self._tested_at = peak
            wanted = peak + max(after - before for before, after in pairwise(counts))
            longer = _padded(player, 2 * wanted // _PADDING_TOKENS)
            read = await self._count(referee.clone(), longer) or 0
            if read > wanted:
                self._known_to_fit = peak + read - wanted
                return
            is_cut = is_cut or read >= first + _PADDING_TOKENS  # Or the padding never got there.
        if is_cut:
            self._overrides.require(
                CUT_HISTORY,
                f"the agent's questions grow to {peak:,} tokens and no further, so its model's "
                "server seems to cut off its history",
                "Give that server a longer context, or have the agent keep less",
            )


def enough_context(player: PlayerInfo) -> int:
    """Returns the tokens for the longest question, the user's own text and a short thought."""
    own_text = (player.system or "") + (player.template or "")
    remembered = {HISTORY: MOST_PAST_TURNS * 1024, NOTES: 2 * NOTE_TOKENS}.get(
        player.memory or "", 0
    )
    return 1 << math.ceil(math.log2(len(own_text) / 2 + remembered + 3072))


def _is_alike(count: int | None, other: int) -> bool:
    return count is not None and abs(count - other) <= _SLACK


def _padded(player: PlayerInfo, times: int) -> PlayerInfo:
    """Puts padding first. It starts at random, as some servers do not count cached tokens."""
    return replace(player, padding=f"{secrets.randbelow(10**6)} {NOTICE} {_PADDING * times}")


def _worded(player: PlayerInfo, text: str) -> PlayerInfo:
    return replace(player, template=text.replace("$", "$$"))
