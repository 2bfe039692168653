"""Answers in the output that were paid for under other settings. Only their owner deletes them."""

from pathlib import Path

from pacbench._util.options import job
from pacbench._util.progress import Notifier
from pacbench._util.text import count
from pacbench.errors import PacbenchError
from pacbench.game.replay.records import Settings
from pacbench.jobs.recording.journal import JOURNAL_SUFFIX, UnfinishedGame

_STOP, _KEEP, _DELETE = "stop", "keep", "delete"


def settle_strays(
    strays: dict[Path, UnfinishedGame], settings: Settings, notifier: Notifier
) -> None:
    """Raises PacbenchError if the user would rather stop, and give the other settings."""
    if not strays:
        return
    path, first = next(iter(strays.items()))
    difference = first.settings.difference(
        settings._replace(player=settings.player.settled_like(first.settings.player))
    )
    answers = count(sum(len(game.referee.decisions) for game in strays.values()), "answer")
    notifier.warn(
        f"{count(len(strays), 'unfinished game')} in {path.parent} had other settings "
        f"(there, {difference or 'the output had another name'}), so {answers} cannot be resumed."
    )
    choice = notifier.choose(
        "Stop to add that setting, or go on and keep or delete those answers?",
        [_STOP, _KEEP, _DELETE],
    )
    if choice == _STOP:
        raise PacbenchError("nothing was changed: to resume, give the earlier settings again")
    if choice == _DELETE:
        for each in strays:
            each.unlink(missing_ok=True)
        return
    notifier.say(
        f"They are kept. To resume them, run the {job()} with their settings before this run "
        f"saves a game, or later in a new folder, to which you have moved "
        f"{path.parent}/.*{JOURNAL_SUFFIX}"
    )
