"""What can go wrong, each with the exit code that the command gives for it."""


class PacbenchError(Exception):
    """A check failed or a file is bad. The message names the cause.

    It is also the base of every other error that pacbench raises, apart from TypeError.
    """

    exit_code = 1


class ReplayError(PacbenchError):
    """A replay cannot be read, or does not verify."""


class ManifestError(PacbenchError):
    """A submission.json cannot be read, or holds something that it must not."""


class UnusableAnswerError(PacbenchError, ValueError):
    """An answer names no move that Pac-Man can make."""


class UsageError(PacbenchError, ValueError):
    """An argument makes no sense."""

    exit_code = 2


class EndpointError(PacbenchError):
    """The player or the budget stopped the run. What was finished is kept, and can be resumed."""

    exit_code = 3


class BudgetError(EndpointError):
    """The job has spent what `max_cost` allows."""


class StuckError(EndpointError):
    """One question never gets through, although the model answers others."""


class ChangedModelError(PacbenchError):
    """The stored answers seem to be another model's, so they cannot be resumed or renamed."""


def reason(error: OSError) -> str:
    """Returns the system's own words for an error, without the number and the path."""
    return (error.strerror or str(error) or type(error).__name__).lower()
