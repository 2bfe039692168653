"""What the results of all the jobs that ask a player have in common."""

from typing import Any

from pacbench._util.report import Report
from pacbench.game.replay.overrides import labels_of
from pacbench.players.player import PlayerSession


class JobResult(Report):
    """A job's result, with its `warnings`, its other `notes` and, if known, its `spent_usd`.

    A warning is about something that changes what the result means.
    """

    def _take_account(self, session: PlayerSession) -> None:
        self.warnings = session.notifier.warnings
        self.notes = session.notifier.notes
        self._spent = session.meter.spent
        self.spent_usd = self._spent.usd

    def _account(self) -> dict[str, Any]:
        return {"spent_usd": self.spent_usd, "warnings": self.warnings}


def overrides_lines(overrides: list[str]) -> list[str]:
    return [f"Overrides   {', '.join(labels_of(overrides))}"] if overrides else []
