"""What a repository remembers of its entries: contradicted games that were later replaced."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pacbench.errors import PacbenchError
from pacbench.game.replay.fresh import FRESH_FOLDER, FreshNote, fingerprint
from pacbench.ranking import git
from pacbench.ranking.committed import Snapshot
from pacbench.ranking.entries import BrokenEntryError, Entry, load_entries
from pacbench.ranking.status import Replaced


def entries_with_history(root: Path, say: Callable[[str], None]) -> list[Entry]:
    """As `load_entries`. Outside a git repository they have no history."""
    entries = load_entries(root, say)
    if entries:
        with git.inside(Path(entries[0].folder).absolute().parent), suppress(PacbenchError):
            commit, folder = git.commit_of("HEAD"), git.place_in_the_repository()
            if git.is_shallow():
                say("The clone is shallow, so contradicted games that were replaced may not show.")
            return with_history(entries, commit, folder)
    return entries


def with_history(entries: Sequence[Entry], commit: str, root: str) -> list[Entry]:
    touched = {path.rpartition("/")[0] for path in git.paths_ever_changed(commit, root)}
    folders = {entry.id: f"{root}/{entry.id}/{FRESH_FOLDER}".lstrip("/") for entry in entries}
    return [
        replace(entry, replaced=_replaced(entry, git.commits_changing(commit, fresh), root))
        if (fresh := folders[entry.id]) in touched
        else entry
        for entry in entries
    ]


def _replaced(entry: Entry, commits: list[str], root: str) -> tuple[Replaced, ...]:
    """The latest first. Each is read where its fresh games came in, before any later change."""
    found, seen = [], {fingerprint(ending.digest for ending in entry.endings.values())}
    for commit in commits:
        then = Snapshot(commit, root, only=entry.id)
        note = then.note(entry.id)
        if isinstance(note, FreshNote) and note.entry not in seen:
            with suppress(BrokenEntryError):
                old = then.rival(entry.id, {})
                if old.check and old.is_contradicted:
                    found.append(Replaced(fmean(old.scores), old.check))
                    seen.add(note.entry)
    return tuple(found)
