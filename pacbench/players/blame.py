"""The one policy for a failure that could be the model's or an outage, such as a blank reply.

The question is tried a few more times. After that, the failure counts as the model's only if it
comes again between two control questions that are answered.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import count
from typing import NamedTuple, TypeVar

from pacbench.errors import EndpointError
from pacbench.player_settings import DEFAULT_OUTAGE_TIMEOUT

CONTROL_TRIES = 3  # For a model that samples.

_TRIES_FOR_A_BLANK = 6  # Providers give these at random, and they cost little.
_TRIES_FOR_A_BLANK_WARM_UP = 2  # It has further questions to try.
_FIRST_PAUSE_SECONDS = 0.05

Answer = TypeVar("Answer")
Control = Callable[[], Awaitable[bool | None]]  # Asks the control question. True if it is answered.


class Remedies(NamedTuple):
    """What can be done about one failure."""

    pause: Callable[[], Awaitable[None]]  # Waits briefly, before another try.
    wait_out: Callable[[], Awaitable[None]]  # Waits in an outage. Raises at the outage timeout.
    control: Control | None  # The warm-up has none yet.
    # False if the player may answer the control without the part of it that failed, as an agent
    # can its first turn.
    can_control_vouch: bool = True


class FailureTracker:
    """Decides whether one question's repeated failure is the model's, or an outage."""

    def __init__(self) -> None:
        self._failures = 0
        self._has_passed_control = False

    async def is_models_fault(self, tries: int, remedies: Remedies) -> bool:
        """Whether the latest failure may be scored. If not, it waits, and the caller asks again."""
        self._failures += 1
        if self._failures < tries:
            await remedies.pause()
            return False
        if remedies.control is None:
            return True
        if not remedies.can_control_vouch:
            await remedies.wait_out()
            return False
        while not await remedies.control():
            self._has_passed_control = False
            await remedies.wait_out()
        had_passed, self._has_passed_control = self._has_passed_control, True
        return had_passed


def tries_for_a_blank(*, has_control: bool) -> int:
    return _TRIES_FOR_A_BLANK if has_control else _TRIES_FOR_A_BLANK_WARM_UP


async def past_blanks(
    ask: Callable[[], Awaitable[tuple[Answer, bool]]],
    control: Control | None,
    name: str | None,
    *,
    is_agent: bool = False,
) -> tuple[Answer, int]:
    """Applies the policy to a model in this process, and returns its answer and the retries.

    `ask` returns an answer, and whether that is blank.
    """
    answer, is_blank = await ask()
    if not is_blank:
        return answer, 0
    began, pauses, retries, tracker = time.monotonic(), count(), 0, FailureTracker()

    async def pause_longer() -> None:
        await asyncio.sleep(_FIRST_PAUSE_SECONDS * 2 ** min(next(pauses), 6))

    async def wait_out() -> None:
        if time.monotonic() - began > DEFAULT_OUTAGE_TIMEOUT:
            raise EndpointError(
                f"{name} has given only blank replies for {DEFAULT_OUTAGE_TIMEOUT} s. That "
                "looks like an outage, so they were not scored"
            )
        await pause_longer()

    tries = tries_for_a_blank(has_control=control is not None)
    remedies = Remedies(pause_longer, wait_out, control, not is_agent)
    while is_blank and not await tracker.is_models_fault(tries, remedies):
        answer, is_blank = await ask()
        retries += 1
    return answer, retries
