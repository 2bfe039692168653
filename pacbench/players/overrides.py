"""Tracks which overrides a user has allowed for a job, and which of them the job has used."""

from collections.abc import Iterable

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import EndpointError
from pacbench.game.replay.overrides import OVERRIDES, QUEUEING, REUSE, in_order

# The other two have options of their own: `reuse` and `parallel`.
ALLOWABLE = [name for name in OVERRIDES if name not in (REUSE, QUEUEING)]


class Overrides:
    def __init__(self, notifier: Notifier, allowed: Iterable[str] = ()) -> None:
        self.allowed = frozenset(allowed)
        self._notifier = notifier
        self._used: set[str] = set()

    @property
    def used(self) -> list[str]:
        """The overrides used so far, for the header of whatever the job stores."""
        return in_order(self._used)

    def note(self, names: Iterable[str]) -> None:
        self._used.update(names)

    def excuses(self, name: str, cause: str) -> bool:
        """Whether the user has allowed this. If so, it is noted, with one warning."""
        if name in self.allowed and name not in self._used:
            self._used.add(name)
            self._notifier.warn(f"{cause}.")
        return name in self.allowed

    def require(self, name: str, cause: str, remedy: str) -> None:
        """Raises EndpointError unless the user has allowed this."""
        if not self.excuses(name, f"{cause}. {remedy}"):
            raise EndpointError(f"{cause}. {remedy}, or add {option('allow', name)} to go on")
