"""What a pull request may do to an entry's fresh games."""

from collections.abc import Iterator
from contextlib import suppress

from pacbench.game.replay.fresh import FRESH_FOLDER, fingerprint
from pacbench.ranking.committed import BaseEntry, Snapshot
from pacbench.ranking.copying import likeness
from pacbench.ranking.entries import BrokenEntryError, Entry, Problem

States = dict[int, list[object]]


def stale_fresh_games(entry: Entry) -> Iterator[Problem]:
    """For anyone, a maintainer too."""
    own = fingerprint(ending.digest for ending in entry.endings.values())
    if entry.check and entry.check.note.entry != own:
        cause = "these were played for games that the entry no longer has"
        yield Problem(f"{entry.folder}/{FRESH_FOLDER}", cause, "Remove the folder.")


def authors_problems(
    base: Snapshot, head: Snapshot, entry_id: str, entry: Entry | None, states: States
) -> Iterator[Problem]:
    """`entry` is None if the pull request removes it."""
    folder = f"{head.root}/{entry_id}"
    before, after = base.fresh(entry_id), head.fresh(entry_id)
    old = _old_version(base, entry_id, states) if before else None
    if after and after != before:
        cause = "only maintainers may add or change fresh games"
        yield Problem(f"{folder}/{FRESH_FOLDER}", cause, "Leave the folder as the base has it.")
    elif entry is None:
        if old and old.is_contradicted:
            cause = "it was contradicted by its fresh games, so it stays listed"
            yield Problem(folder, cause, "Replace its games with new ones, or ask a maintainer.")
    elif before and not after and old and _is_much_the_same(entry, old):
        cause = "only maintainers may remove fresh games, unless the entry's games are replaced"
        yield Problem(f"{folder}/{FRESH_FOLDER}", cause, "Restore the folder and the old games.")
    elif after and old and old.settings != entry.settings:
        cause = "the entry's settings have changed since these were played"
        yield Problem(f"{folder}/{FRESH_FOLDER}", cause, "Restore the games as they were.")
    elif base.games(entry_id) != head.games(entry_id) and not after:
        found = likeness(entry, list(base.past_contradictions(states)))
        if found and found.is_copy:
            cause = f"these games were contradicted before: {found.text}"
            yield Problem(folder, cause, "Record new games, or ask a maintainer.")


def _old_version(base: Snapshot, entry_id: str, states: States) -> BaseEntry | None:
    with suppress(BrokenEntryError):
        return base.rival(entry_id, states)
    return None


def _is_much_the_same(entry: Entry, old: BaseEntry) -> bool:
    """A new checkpoint may share many games with a confirmed one, and gains nothing by that."""
    if old.is_contradicted:
        found = likeness(entry, [old])
        return found is not None and found.is_copy
    return old.digests == {ending.digest for ending in entry.endings.values()}
