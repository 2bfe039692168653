"""Failures in a row."""

from pacbench.errors import EndpointError
from pacbench.referee import ANSWER, Reply

MAX_FAILURES_IN_A_ROW = 10


class FailureStreak:
    """Stops a run once the player is plainly broken, not just mistaken."""

    def __init__(self) -> None:
        self.length = 0
        self.last_detail: str | None = None

    def note(self, reply: Reply) -> None:
        if reply.outcome == ANSWER or reply.is_late:  # A slow model is not a broken one.
            self.length = 0
            return
        self.length += 1
        self.last_detail = reply.detail
        if self.length >= MAX_FAILURES_IN_A_ROW:
            raise EndpointError(
                f"{MAX_FAILURES_IN_A_ROW} questions in a row got no usable answer "
                f"(the last: {reply.detail})"
            )
