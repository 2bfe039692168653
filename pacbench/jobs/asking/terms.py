"""What a user allows one job: how much at once, at what cost, and with which guards lifted."""

from collections.abc import Iterable
from typing import NamedTuple

from pacbench._util import options
from pacbench._util.options import option
from pacbench.errors import UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.replay.overrides import REUSE, SLOW
from pacbench.players.overrides import ALLOWABLE
from pacbench.players.spending import Budget

MOST_AT_ONCE = 400

Allow = str | Iterable[str]


class Terms(NamedTuple):
    parallel: int | None
    budget: Budget
    allowed: frozenset[str]

    def allowing(self, *names: str) -> "Terms":
        return self._replace(allowed=self.allowed.union(names))

    def timed(self, clock: str | None, deadline_ms: int | None) -> "Terms":
        """A user who names the deadline, or the realtime clock, has accepted missing it."""
        return self.allowing(SLOW) if clock == REALTIME or deadline_ms is not None else self


def terms_of(parallel: int | None, max_cost: float | None, allow: Allow, reuse: bool) -> Terms:
    """Raises UsageError or TypeError for a senseless argument."""
    if parallel is not None:
        parallel = options.whole_number("parallel", parallel, 1, MOST_AT_ONCE)
    if not isinstance(reuse, bool):
        raise options.wrong_type("reuse", reuse, "True or False")
    allowed = options.some_of("allow", allow, ALLOWABLE).union([REUSE] * reuse)
    return Terms(parallel, Budget(checked_max_cost(max_cost)), frozenset(allowed))


def checked_max_cost(max_cost: float | None) -> float | None:
    if max_cost is not None and not options.number("max_cost", max_cost, 0):
        raise UsageError(f"{option('max_cost')} must be more than 0")
    return max_cost
