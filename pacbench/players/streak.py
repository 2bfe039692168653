"""Failures in a row, which stop a run once the player is broken and not just mistaken."""

from collections.abc import Awaitable, Callable

from pacbench.errors import EndpointError
from pacbench.referee import ANSWER, Reply

MAX_FAILURES_IN_A_ROW = 10

HealthCheck = Callable[[], Awaitable[bool]]


def is_failure(reply: Reply) -> bool:
    """A slow model is not a broken one."""
    return reply.outcome != ANSWER and not reply.is_late


class FailureStreak:
    def __init__(self) -> None:
        self.length = 0
        self.last_detail: str | None = None

    def note(self, reply: Reply) -> None:
        self.length = self.length + 1 if is_failure(reply) else 0
        if self.length:
            self.last_detail = reply.detail

    @property
    def is_too_long(self) -> bool:
        return self.length >= MAX_FAILURES_IN_A_ROW

    def error(self) -> EndpointError:
        questions = f"{self.length} questions in a row" if self.length > 1 else "the last question"
        return EndpointError(f"{questions} got no usable answer (the last: {self.last_detail})")

    async def settle(self, is_well: HealthCheck) -> None:
        """Ends the streak if the failures are the model's own, and otherwise stops the run."""
        error = self.error()
        if not await is_well():
            raise EndpointError(f"{error}, and nor does one that it answered before")
        self.length = 0
