"""Entries as a commit holds them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from pacbench._util.text import as_utf8
from pacbench.errors import ManifestError, ReplayError
from pacbench.game.replay.batch import map_files, summarise_bytes
from pacbench.game.replay.claims import read_claims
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
from pacbench.ranking import git
from pacbench.ranking.board import TableKey
from pacbench.ranking.entries import (
    BrokenEntryError,
    Entry,
    Parsed,
    Problem,
    build_entry,
    require_room,
    shortfalls_of,
)
from pacbench.ranking.git import TreeFile
from pacbench.ranking.status import CONTRADICTED, Confirmation, Score, confirmation_of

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


def _small_blob(file: TreeFile | None) -> bytes | None:
    is_usable = file and file.mode == PLAIN_FILE and file.size <= MAX_MANIFEST_BYTES
    return git.read_blobs([file])[0] if file and is_usable else None


def _text_of(file: TreeFile | None) -> str:
    return as_utf8(_small_blob(file) or b"").decode(errors="replace")


def maintainers_in(commit: str) -> list[str]:
    """A fork's pull request gets no repository variables, so they are kept in a file."""
    text = _text_of(git.files_under(commit, MAINTAINERS_FILE).get(MAINTAINERS_FILE))
    return re.findall(r"[^\s,;@]+", re.sub(r"#[^\r\n]*", "", text))


def mode_problem(path: str, file: TreeFile) -> Problem:
    cause, remedy = _OTHER_MODES.get(file.mode, ("it is no plain file", "Commit a plain file."))
    return Problem(path, cause, remedy)


class BaseEntry(NamedTuple):
    """An entry on the base. It was verified when it came in, so it is not simulated again."""

    id: str
    by: str | None
    settings: Settings
    scores: list[int]
    digests: set[str]
    is_full: bool
    check: Confirmation | None
    lengths: dict[int, int]  # By seed: the questions of its game,
    openings: dict[int, int]  # and how many of them it shares with the submitted game.

    @property
    def is_contradicted(self) -> bool:
        return self.check is not None and self.check.status == CONTRADICTED

    @property
    def score(self) -> Score:
        """As it is ranked."""
        return self.check.score if self.check and self.check.is_ranked_on else Score.of(self.scores)


class Snapshot:
    """The entries' folder in one commit."""

    def __init__(self, commit: str, root: str, only: str = "") -> None:
        """`only` names the one entry to list."""
        self.commit = commit
        self.root = root
        self.files = git.files_under(commit, posixpath.join(root, only))
        self.folders: dict[str, dict[str, TreeFile]] = {}
        for path, file in self.files.items():
            if entry_id := self.entry_of(path):
                name = path.removeprefix(posixpath.join(root, entry_id, ""))
                self.folders.setdefault(entry_id, {})[name] = file
        self.manifest = cache(
            lambda entry_id: self._parsed(entry_id, MANIFEST_NAME, parse_manifest)
        )

    def entry_of(self, path: str) -> str | None:
        start = posixpath.join(self.root, "")
        entry_id, slash, _ = path.removeprefix(start).partition("/")
        return entry_id if slash and path.startswith(start) else None

    def games(self, entry_id: str) -> dict[str, TreeFile]:
        files = self.folders.get(entry_id, {}).items()
        return {
            name: f for name, f in files if name != MANIFEST_NAME and not name.startswith(_FRESH)
        }

    def fresh(self, entry_id: str) -> dict[str, TreeFile]:
        files = self.folders.get(entry_id, {}).items()
        return {name.removeprefix(_FRESH): f for name, f in files if name.startswith(_FRESH)}

    def _parsed(
        self, entry_id: str, name: str, parse: Callable[[bytes], Parsed]
    ) -> Parsed | ManifestError | None:
        data = _small_blob(self.folders.get(entry_id, {}).get(name))
        try:
            return None if data is None else parse(data)
        except ManifestError as error:
            return error

    def note(self, entry_id: str) -> FreshNote | ManifestError | None:
        return self._parsed(entry_id, _FRESH + NOTE_NAME, parse_note)

    def owner(self, entry_id: str) -> str | None:
        """If its submission.json is damaged, by the last version of that which still names one."""
        if isinstance(manifest := self.manifest(entry_id), Manifest):
            return manifest.by
        path = f"{self.root}/{entry_id}/{MANIFEST_NAME}"
        for commit in git.commits_changing(self.commit, path):
            if found := _OWNER.search(_text_of(git.files_under(commit, path).get(path))):
                return found[1]
        return None

    def entry(self, entry_id: str) -> Entry:
        """Re-simulates its games. Raises BrokenEntryError."""
        folder = f"{self.root}/{entry_id}"
        require_room(folder, sum(file.size for file in self.games(entry_id).values()), 0)
        games, fresh = (
            dict(zip(replays, map_files(summarise_bytes, replays.values()), strict=True))
            for replays in self._replays(entry_id)
        )
        summaries = {
            f"{folder}/{prefix}{name}": game
            for prefix, verdicts in [("", games), (_FRESH, fresh)]
            for name, game in verdicts.items()
            if isinstance(game, GameSummary)
        }
        remedy = "Commit the file as `pacbench record` wrote it."
        if problems := [
            Problem(path, f"it holds {game.excess}, which no recorder writes", remedy)
            for path, game in summaries.items()
            if game.excess
        ]:
            raise BrokenEntryError(problems)
        manifest, note = self.manifest(entry_id), self.note(entry_id)
        return build_entry(entry_id, folder, games, manifest, fresh, note)

    def contest(self, entry_id: str) -> TableKey | None:
        """By its first game's word. None if that cannot be read."""
        with suppress(BrokenEntryError, ReplayError):
            for data in self._replays(entry_id)[0].values():
                return TableKey.of(read_claims(data).settings)
        return None

    def states(self, entry_id: str) -> dict[int, list[object]]:
        games = map(read_claims, self._replays(entry_id)[0].values())
        return {game.seed: list(game.states) for game in games}

    def rival(self, entry_id: str, submitted: dict[int, list[object]]) -> BaseEntry:
        """Takes its games at their word. Raises BrokenEntryError if they cannot be read."""
        folder, manifest = f"{self.root}/{entry_id}", self.manifest(entry_id)
        try:
            games, fresh = (
                list(map(read_claims, each.values())) for each in self._replays(entry_id)
            )
            openings = {g.seed: _shared_start(submitted.get(g.seed, []), g.states) for g in games}
            if not games:
                raise ReplayError("it holds no replay")
        except ReplayError as error:
            raise BrokenEntryError([Problem(folder, str(error), "Mend or remove it.")]) from None
        settings, seeds = games[0].settings, {game.seed for game in games}
        note = self.note(entry_id)
        check = confirmation_of(games, fresh, note) if isinstance(note, FreshNote) else None
        whole = manifest if isinstance(manifest, Manifest) else None
        return BaseEntry(
            entry_id,
            self.owner(entry_id),
            settings,
            [game.score for game in games],
            {game.digest for game in games},
            not any(shortfalls_of(entry_id, settings, seeds, whole)),
            check,
            {game.seed: game.decisions for game in games},
            openings,
        )

    def past_contradictions(self, submitted: dict[int, list[object]]) -> Iterator[BaseEntry]:
        """The entries that were contradicted before their fresh games were removed.

        Each is read where those games came in, as a later commit may have changed it first.
        """
        for path in git.paths_ever_changed(self.commit, self.root, "D"):
            if not path.endswith(f"/{_FRESH}{NOTE_NAME}"):
                continue
            for commit in git.commits_changing(self.commit, path.removesuffix(NOTE_NAME)):
                with suppress(BrokenEntryError):
                    rival = Snapshot(commit, self.root).rival(self.entry_of(path) or "", submitted)
                    if rival.is_contradicted:
                        yield rival

    def _replays(self, entry_id: str) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """Its own, and the fresh ones."""
        folder, fresh = f"{self.root}/{entry_id}", self.fresh(entry_id)
        own = {n: f for n, f in self.folders.get(entry_id, {}).items() if not n.startswith(_FRESH)}
        if problems := [
            *_file_problems(folder, own, MANIFEST_NAME, _MOST_FILES),
            *_file_problems(f"{folder}/{FRESH_FOLDER}", fresh, NOTE_NAME, MOST_FRESH_GAMES + 1),
        ]:
            raise BrokenEntryError(problems)
        fresh.pop(NOTE_NAME, None)
        return _blobs(self.games(entry_id)), _blobs(fresh)


def _blobs(files: dict[str, TreeFile]) -> dict[str, bytes]:
    return dict(zip(files, git.read_blobs(list(files.values())), strict=True)) if files else {}


def _shared_start(first: Iterable[object], second: Iterable[object]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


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
