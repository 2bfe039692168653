"""Notices a server that cuts a long question short, from the tokens that it says it read.

Such a server can read no more of the same question with padding before it. That takes a request,
so it is tried only for a count outside the range that is known to be whole.
"""

import math
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pacbench.errors import EndpointError
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.prompts.questions.messages import chat_turns, picture_and_text
from pacbench.prompts.questions.views import IMAGE, MAZE

NOTICE = "This request only measures your context."
_PADDING = "this line is only here to add some " * 32  # 256 tokens
_SLACK = 2  # tokens
_SHORTER = 0.85  # A count that falls further than this is looked into.
_ALIKE_IN_A_ROW = 4

# The tokens that are read of a question, or None if it is refused or nothing is counted.
Count = Callable[[Referee, PlayerInfo], Awaitable[int | None]]


class CutQuestionError(EndpointError):
    pass


class CutCheck:
    def __init__(self, count: Count) -> None:
        self._count = count
        self._whole: tuple[float, float] = (math.inf, 0)
        self._last_counts: list[int] = []
        self._are_counts_made_up = False

    async def require_whole(self, referee: Referee, player: PlayerInfo, reply: Reply) -> None:
        if not (read := reply.tokens_in) or not player.is_prompted or self._are_counts_made_up:
            return
        self._last_counts = [*self._last_counts, read] if read in self._last_counts else [read]
        least, most = self._whole
        # After a retry, the server may have been started again with another context.
        if least <= read < most and len(self._last_counts) != _ALIKE_IN_A_ROW and not reply.retries:
            return
        _, text = picture_and_text(chat_turns(referee.game, player)[0])
        padded = await self._count(referee, _worded(player, _padded(text, 1)))
        if _is_alike(padded, read):
            if not await self._reads_less_of_less(referee, player, text, read):
                self._are_counts_made_up = True
                return
            padded = await self._count(referee, _worded(player, _padded(text, 2)))
        if _is_alike(padded, read):
            raise CutQuestionError(
                f"the server reads only {read:,} tokens of a question, and cuts off the rest, so "
                f"its answer was not used. Give it a context of {enough_context(player):,} tokens "
                "or more: set OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp, --max-model-len "
                "for vLLM, or the context length in LM Studio"
            )
        # A server that refuses a question that is too long cuts none.
        most = math.inf if padded is None else max(padded - _SLACK, read + 1)
        self._whole = min(least, _SHORTER * read), most

    async def _reads_less_of_less(
        self, referee: Referee, player: PlayerInfo, text: str, read: int
    ) -> bool:
        """Not if it gives one figure for everything. A tiny context needs a tiny text."""
        bare = replace(player, system=None, view=MAZE)
        if player.view == IMAGE:  # The figure may be the picture's alone.
            read = await self._count(referee, _worded(bare, _padded(text, 1))) or 0
        for length in [600] + [60] * (read < 300):
            brief = _worded(bare, f"{NOTICE}\n{text[-length:]}")
            if (await self._count(referee, brief) or read) < read - _SLACK:
                return True
        return False


def enough_context(player: PlayerInfo) -> int:
    """For the longest question, with the user's own text, and a short thought."""
    own_text = (player.system or "") + (player.template or "")
    return 1 << math.ceil(math.log2(len(own_text) / 2 + 3072))


def _is_alike(count: int | None, other: int) -> bool:
    return count is not None and abs(count - other) <= _SLACK


def _padded(text: str, times: int) -> str:
    """It starts differently each time, as some servers leave cached tokens out of their count."""
    return f"{secrets.randbelow(10**6)} {NOTICE} {_PADDING * times}\n{text}"


def _worded(player: PlayerInfo, text: str) -> PlayerInfo:
    return replace(player, template=text.replace("$", "$$"))
