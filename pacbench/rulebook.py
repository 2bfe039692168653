"""The rules that a replay may name. A new version is added beside the old, which never changes."""

from collections.abc import Callable

from pacbench.engine import tables
from pacbench.referee import Referee, new_referee

# Each starts a game from a seed, a clock and a deadline.
REFEREES: dict[str, Callable[[int, str, int], Referee]] = {tables.RULES: new_referee}
DEFAULT_RULES = tables.RULES
