"""Reads entries from git, as a commit holds them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from pacbench._util.text import as_utf8
from pacbench.analysis.totals import Score
from pacbench.errors import ManifestError, ReplayError
from pacbench.game.replay.batch import map_files, read_claims, summarise_bytes
from pacbench.game.replay.container import MAX_FILE_BYTES
from pacbench.game.replay.fresh import (
    FRESH_FOLDER,
    MOST_FRESH_GAMES,
    NOTE_NAME,
    FreshNote,
    parse_note,
)
from pacbench.game.replay.manifest import (
    MANIFEST_NAME,
    MAX_MANIFEST_BYTES,
    Manifest,
    parse_manifest,
)
from pacbench.game.replay.records import Settings
from pacbench.game.replay.summary import GameSummary
from pacbench.ranking import entries, git
from pacbench.ranking.board import Rival, TableKey
from pacbench.ranking.entries import BrokenEntryError, Entry, Parsed, Problem
from pacbench.ranking.git import TreeFile
from pacbench.ranking.status import CONFIRMED, CONTRADICTED, Confirmation, confirmation_of

MAINTAINERS_FILE = ".github/pacbench-maintainers.txt"
PLAIN_FILE = "100644"
_MOST_FILES = 200  # Enough to name the extra seeds of an honest mistake.
_FRESH = f"{FRESH_FOLDER}/"
_OWNER = re.compile(r"""\bby\W{0,3}:\s*(?:null|["'\u201c]@?([\w-]+)["'\u201d])""")
_OTHER_MODES = {
    "120000": ("it is a symlink", "Commit the file itself."),
    "160000": ("it is a submodule", "Commit the files themselves."),
    "100755": ("it is executable", "Run `git update-index --chmod=-x` on it, and commit."),
}

States = dict[int, list[object]]  # By seed: the state at each question of a submitted game.


class BaseEntry(NamedTuple):
    """An entry on the base. It was verified when it came in, so it is not simulated again."""

    id: str
    by: str | None
    settings: Settings
    scores: list[int]
    digests: set[str]
    is_full: bool
    confirmation: Confirmation | None
    lengths: dict[int, int]  # By seed: the questions of its game,
    openings: dict[int, int]  # and how many of them it shares with the submitted game.

    @property
    def is_contradicted(self) -> bool:
        return self.confirmation is not None and self.confirmation.status == CONTRADICTED

    @property
    def as_a_rival(self) -> Rival:
        key, fresh = TableKey.of(self.settings), self.confirmation
        if fresh and fresh.status == CONFIRMED:
            return Rival(key, fresh.score, is_confirmed=True)
        return Rival(key, Score.of(self.scores), is_confirmed=False)


class Snapshot:
    """The entries' folder in one commit."""

    def __init__(self, commit: str, root: str) -> None:
        self.commit = commit
        self.root = root
        self.files = git.files_under(commit, posixpath.join(root, ""))
        self.folders: dict[str, dict[str, TreeFile]] = {}
        for path, file in self.files.items():
            if entry_id := entry_of(root, path):
                name = path.removeprefix(posixpath.join(root, entry_id, ""))
                self.folders.setdefault(entry_id, {})[name] = file
        self.manifest = cache(lambda entry: self._parsed(entry, MANIFEST_NAME, parse_manifest))

    def games(self, entry_id: str) -> dict[str, TreeFile]:
        files = self.folders.get(entry_id, {}).items()
        return {n: f for n, f in files if n != MANIFEST_NAME and not n.startswith(_FRESH)}

    def fresh(self, entry_id: str) -> dict[str, TreeFile]:
        files = self.folders.get(entry_id, {}).items()
        return {name.removeprefix(_FRESH): f for name, f in files if name.startswith(_FRESH)}

    def note(self, entry_id: str) -> FreshNote | ManifestError | None:
        return self._parsed(entry_id, _FRESH + NOTE_NAME, parse_note)

    def owner(self, entry_id: str) -> str | None:
        """Returns `by` from its manifest, or if that is damaged, from the last version with one."""
        if isinstance(manifest := self.manifest(entry_id), Manifest):
            return manifest.by
        path = posixpath.join(self.root, entry_id, MANIFEST_NAME)
        for commit in git.commits_changing(self.commit, path):
            if found := _OWNER.search(_text_at(commit, path)):
                return found[1]
        return None

    def entry(self, entry_id: str) -> Entry:
        """Re-simulates an entry's games. Raises BrokenEntryError."""
        folder = f"{self.root}/{entry_id}"
        entries.require_allowed_size(folder, sum(f.size for f in self.games(entry_id).values()), 0)
        games, fresh = (
            dict(zip(replays, map_files(summarise_bytes, replays.values()), strict=True))
            for replays in self._replays(entry_id)
        )
        remedy = "Commit the file as `pacbench record` wrote it."
        if problems := [
            Problem(f"{folder}/{name}", f"it holds {game.excess}, which no recorder writes", remedy)
            for name, game in (games | {_FRESH + n: each for n, each in fresh.items()}).items()
            if isinstance(game, GameSummary) and game.excess
        ]:
            raise BrokenEntryError(problems)
        manifest, note = self.manifest(entry_id), self.note(entry_id)
        return entries.build_entry(entry_id, folder, games, manifest, fresh, note)

    def settings(self, entry_id: str) -> Settings | None:
        """Returns those of its first game's header, or None if that cannot be read."""
        with suppress(BrokenEntryError, ReplayError):
            for data in self._replays(entry_id)[0].values():
                return read_claims(data).settings
        return None

    def states(self, entry_id: str) -> States:
        games = map(read_claims, self._replays(entry_id)[0].values())
        return {game.seed: list(game.states) for game in games}

    def base_entry(self, entry_id: str, submitted: States) -> BaseEntry:
        """Reads an entry without simulating it. Raises BrokenEntryError if it cannot be read."""
        folder, manifest = f"{self.root}/{entry_id}", self.manifest(entry_id)
        try:
            games, fresh = (list(map(read_claims, e.values())) for e in self._replays(entry_id))
            openings = {g.seed: _shared_start(submitted.get(g.seed, []), g.states) for g in games}
            if not games:
                raise ReplayError("it holds no replay")
        except ReplayError as error:
            raise BrokenEntryError([Problem(folder, str(error), "Mend or remove it.")]) from None
        settings, note = games[0].settings, self.note(entry_id)
        valid_manifest = manifest if isinstance(manifest, Manifest) else None
        return BaseEntry(
            entry_id,
            self.owner(entry_id),
            settings,
            [game.score for game in games],
            {game.digest for game in games},
            not any(entries.shortfalls_of(entry_id, settings, set(openings), valid_manifest)),
            confirmation_of(games, fresh, note) if isinstance(note, FreshNote) else None,
            {game.seed: game.decisions for game in games},
            openings,
        )

    def _parsed(
        self, entry_id: str, name: str, parse: Callable[[bytes], Parsed]
    ) -> Parsed | ManifestError | None:
        data = _small_blob(self.folders.get(entry_id, {}).get(name))
        try:
            return None if data is None else parse(data)
        except ManifestError as error:
            return error

    def _replays(self, entry_id: str) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """Returns the bytes of its own games and of its fresh ones, once every file is allowed."""
        folder, fresh = f"{self.root}/{entry_id}", self.fresh(entry_id)
        own = {n: f for n, f in self.folders.get(entry_id, {}).items() if not n.startswith(_FRESH)}
        if problems := [
            *_file_problems(folder, own, MANIFEST_NAME, _MOST_FILES),
            *_file_problems(f"{folder}/{FRESH_FOLDER}", fresh, NOTE_NAME, MOST_FRESH_GAMES + 1),
        ]:
            raise BrokenEntryError(problems)
        fresh.pop(NOTE_NAME, None)
        return _blobs(self.games(entry_id)), _blobs(fresh)


def entry_of(root: str, path: str) -> str | None:
    """Returns the id of the entry whose folder holds that path, if one does."""
    start = posixpath.join(root, "")
    entry_id, slash, _ = path.removeprefix(start).partition("/")
    return entry_id if slash and path.startswith(start) else None


def maintainers_in(commit: str) -> list[str]:
    """Reads the maintainers from a file, as a fork's pull request gets no repository variables."""
    return re.findall(r"[^\s,;@]+", re.sub(r"#[^\r\n]*", "", _text_at(commit, MAINTAINERS_FILE)))


def _text_at(commit: str, path: str) -> str:
    data = _small_blob(git.files_under(commit, path).get(path))
    return as_utf8(data or b"").decode(errors="replace")


def _small_blob(file: TreeFile | None) -> bytes | None:
    is_usable = file and file.mode == PLAIN_FILE and file.size <= MAX_MANIFEST_BYTES
    return git.read_blobs([file])[0] if file and is_usable else None


def _blobs(files: dict[str, TreeFile]) -> dict[str, bytes]:
    return dict(zip(files, git.read_blobs(list(files.values())), strict=True)) if files else {}


def _shared_start(first: Iterable[object], second: Iterable[object]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def mode_problem(path: str, file: TreeFile) -> Problem:
    cause, remedy = _OTHER_MODES.get(file.mode, ("it is no plain file", "Commit a plain file."))
    return Problem(path, cause, remedy)


def _file_problems(
    folder: str, files: dict[str, TreeFile], json_name: str, most_files: int
) -> Iterator[Problem]:
    if len(files) > most_files:
        remedy = f"Remove the extra ones: keep seeds 0-99 and {MANIFEST_NAME}."
        yield Problem(folder, f"it holds {len(files):,} files", remedy)
        return
    for name, file in files.items():
        path = f"{folder}/{name}"
        limit = MAX_MANIFEST_BYTES if name == json_name else MAX_FILE_BYTES
        if file.mode != PLAIN_FILE:
            yield mode_problem(path, file)
        elif name.startswith("._") or name == ".DS_Store":
            yield Problem(path, "it is metadata that macOS left", "Remove it with `git rm`.")
        elif name != json_name and ("/" in name or not name.endswith(".zst")):
            remedy = f"Remove it: an entry is seed-000.zst to seed-099.zst and {MANIFEST_NAME}."
            yield Problem(path, "it is a stray file", remedy)
        elif file.size > limit:
            cause = f"it is too large: {file.size:,} bytes, where the limit is {limit:,}"
            yield Problem(path, cause, "Commit the file as `pacbench record` wrote it.")
