"""Failures in a row, which stop a run once the player is broken and not just mistaken."""

from pacbench.errors import EndpointError
from pacbench.game.referee import ANSWER, TIMEOUT, Reply

MAX_FAILURES_IN_A_ROW = 10


def is_failure(reply: Reply) -> bool:
    """A slow model is not a broken one. Its late reply is a timeout with no detail."""
    return reply.outcome != ANSWER and not (reply.outcome == TIMEOUT and reply.detail is None)


def may_be_an_outage(reply: Reply) -> bool:
    """Of a failure that no later answer has shown to be the model's, and that it did not write."""
    return is_failure(reply) and not (reply.said or reply.thought or reply.tokens_out)


def without_last_outage(replies: list[Reply]) -> list[Reply]:
    """Of a stored log, which may end in failures that nothing has shown to be the model's."""
    while replies and may_be_an_outage(replies[-1]):
        replies = replies[:-1]
    return replies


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
