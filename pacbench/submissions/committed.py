"""Entries as a commit holds them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from pacbench.errors import ManifestError, ReplayError
from pacbench.replay.batch import map_files, summarise_bytes
from pacbench.replay.claims import read_claims
from pacbench.replay.container import MAX_FILE_BYTES
from pacbench.replay.manifest import MANIFEST_NAME, MAX_MANIFEST_BYTES, Manifest, parse_manifest
from pacbench.replay.records import Settings
from pacbench.replay.summary import GameSummary
from pacbench.submissions import git
from pacbench.submissions.entries import (
    BrokenEntryError,
    Entry,
    Problem,
    build_entry,
    shortfalls_of,
)
from pacbench.submissions.git import TreeFile
from pacbench.submissions.ranking import Contest
from pacbench.text import as_utf8

MAINTAINERS_FILE = ".github/pacbench-maintainers.txt"
PLAIN_FILE = "100644"
_MOST_FILES = 200  # Enough to name the extra seeds of an honest mistake.
_OTHER_MODES = {
    "120000": ("it is a symlink", "Commit the file itself."),
    "160000": ("it is a submodule", "Commit the files themselves."),
    "100755": ("it is executable", "Run `git update-index --chmod=-x` on it, and commit."),
}


def maintainers_in(commit: str) -> list[str]:
    """A fork's pull request gets no repository variables, so they are kept in a file."""
    file = git.files_under(commit, MAINTAINERS_FILE).get(MAINTAINERS_FILE)
    if file is None or file.mode != PLAIN_FILE or file.size > MAX_MANIFEST_BYTES:
        return []
    text = as_utf8(git.read_blobs([file])[0]).decode(errors="replace")
    return re.findall(r"[^\s,;@]+", re.sub("#.*", "", text))


def mode_problem(path: str, file: TreeFile) -> Problem:
    cause, remedy = _OTHER_MODES.get(file.mode, ("it is no plain file", "Commit a plain file."))
    return Problem(path, cause, remedy)


class Rival(NamedTuple):
    """An entry on the base. It was verified when it came in, so it is not simulated again."""

    id: str
    by: str | None
    settings: Settings
    scores: list[int]
    digests: set[str]
    is_full: bool
    questions: int
    openings: dict[int, int]  # By seed: the questions that it shares with the submitted game.


class Snapshot:
    """The entries' folder in one commit."""

    def __init__(self, commit: str, root: str) -> None:
        self.root = root
        self.files = git.files_under(commit, root)
        self.folders: dict[str, dict[str, TreeFile]] = {}
        for path, file in self.files.items():
            if entry_id := self.entry_of(path):
                name = path.removeprefix(f"{root}/{entry_id}/")
                self.folders.setdefault(entry_id, {})[name] = file
        self.manifest = cache(self._read_manifest)

    def entry_of(self, path: str) -> str | None:
        entry_id, slash, _ = path.removeprefix(f"{self.root}/").partition("/")
        return entry_id if slash and path.startswith(f"{self.root}/") else None

    def _read_manifest(self, entry_id: str) -> Manifest | ManifestError | None:
        file = self.folders.get(entry_id, {}).get(MANIFEST_NAME)
        if file is None or file.mode != PLAIN_FILE or file.size > MAX_MANIFEST_BYTES:
            return None
        try:
            return parse_manifest(git.read_blobs([file])[0])
        except ManifestError as error:
            return error

    def entry(self, entry_id: str) -> Entry:
        """Re-simulates its games. Raises BrokenEntryError."""
        replays = self._replays(entry_id)
        games = dict(zip(replays, map_files(summarise_bytes, replays.values()), strict=True))
        folder, remedy = f"{self.root}/{entry_id}", "Commit the file as `pacbench record` wrote it."
        if problems := [
            Problem(f"{folder}/{name}", f"it holds {game.excess}, which no recorder writes", remedy)
            for name, game in games.items()
            if isinstance(game, GameSummary) and game.excess
        ]:
            raise BrokenEntryError(problems)
        return build_entry(entry_id, folder, games, self.manifest(entry_id))

    def contest(self, entry_id: str) -> Contest | None:
        """By its first game's word. None if that cannot be read."""
        with suppress(BrokenEntryError, ReplayError):
            for data in self._replays(entry_id).values():
                return Contest.of(read_claims(data).settings)
        return None

    def states(self, entry_id: str) -> dict[int, list[object]]:
        games = map(read_claims, self._replays(entry_id).values())
        return {game.seed: list(game.states) for game in games}

    def rival(self, entry_id: str, submitted: dict[int, list[object]]) -> Rival:
        """Takes its games at their word. Raises BrokenEntryError if they cannot be read."""
        folder, manifest = f"{self.root}/{entry_id}", self.manifest(entry_id)
        try:
            games = [read_claims(data) for data in self._replays(entry_id).values()]
            openings = {g.seed: _shared_start(submitted.get(g.seed, []), g.states) for g in games}
            if isinstance(manifest, ManifestError):
                raise manifest
            if not games:
                raise ReplayError("it holds no replay")
        except (ReplayError, ManifestError) as error:
            raise BrokenEntryError([Problem(folder, str(error), "Mend or remove it.")]) from None
        settings, seeds = games[0].settings, {game.seed for game in games}
        return Rival(
            entry_id,
            manifest.by if manifest else None,
            settings,
            [game.score for game in games],
            {game.digest for game in games},
            not any(shortfalls_of(entry_id, settings, seeds, manifest)),
            sum(game.decisions for game in games),
            openings,
        )

    def _replays(self, entry_id: str) -> dict[str, bytes]:
        files = self.folders[entry_id]
        if problems := list(_file_problems(f"{self.root}/{entry_id}", files)):
            raise BrokenEntryError(problems)
        names = [name for name in files if name != MANIFEST_NAME]
        return dict(zip(names, git.read_blobs([files[name] for name in names]), strict=True))


def _shared_start(first: Iterable[object], second: Iterable[object]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _file_problems(folder: str, files: dict[str, TreeFile]) -> Iterator[Problem]:
    if len(files) > _MOST_FILES:
        remedy = f"Remove the extra ones: keep seeds 0-99 and {MANIFEST_NAME}."
        yield Problem(folder, f"it holds {len(files):,} files", remedy)
        return
    for name, file in files.items():
        path = f"{folder}/{name}"
        limit = MAX_MANIFEST_BYTES if name == MANIFEST_NAME else MAX_FILE_BYTES
        if file.mode != PLAIN_FILE:
            yield mode_problem(path, file)
        elif name.startswith("._") or name == ".DS_Store":
            yield Problem(path, "it is metadata that macOS left", "Remove it with `git rm`.")
        elif name != MANIFEST_NAME and ("/" in name or not name.endswith(".zst")):
            remedy = f"Remove it: an entry is seed-000.zst to seed-099.zst and {MANIFEST_NAME}."
            yield Problem(path, "it is a stray file", remedy)
        elif file.size > limit:
            cause = f"it is too large: {file.size:,} bytes, where the limit is {limit:,}"
            yield Problem(path, cause, "Commit the file as `pacbench record` wrote it.")
