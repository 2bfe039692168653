"""Failures in a row."""

from pacbench.errors import EndpointError
from pacbench.referee import ANSWER, TIMEOUT, Reply

MAX_FAILURES_IN_A_ROW = 10


class FailureStreak:
    """Stops a run once the player is plainly broken, not just mistaken."""

    def __init__(self) -> None:
        self.length = 0
        self.last_detail: str | None = None

    def note(self, reply: Reply) -> None:
        # A timeout whose reply came in the end has no detail: that model is only slow.
        if reply.outcome == ANSWER or (reply.outcome == TIMEOUT and reply.detail is None):
            self.length = 0
            return
        self.length += 1
        self.last_detail = reply.detail
        if self.length >= MAX_FAILURES_IN_A_ROW:
            raise EndpointError(
                f"{MAX_FAILURES_IN_A_ROW} questions in a row got no usable answer "
                f"(the last: {reply.detail})"
            )
