"""A suite's index, which says whose answers each folder and quiz file holds.

An output is known by its settings and its player's address. Its name is only a label.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import orjson

from pacbench._util.files import write_file
from pacbench._util.locks import locked
from pacbench.errors import PacbenchError, reason
from pacbench.jobs.suite.parts import Part, PartWork

INDEX_NAME = ".pacbench-suite.json"

_FORMAT = 1


@dataclass
class _Entry:
    settings: str | None  # A hash of them. None stops a renamed player from taking the output.
    source: str | None
    model: str | None = None  # Outputs that were checked against each other share this tag.
    contents: str | None = None  # A hash of what the output held at that check.
    overrides: list[str] = field(default_factory=list)


class Index:
    """Only the holder of the folder's lock may change it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        stored, present = _read(folder / INDEX_NAME), {path.name for path in folder.glob("*")}
        self._entries = {name: entry for name, entry in stored.items() if name in present}

    def model_of(self, part: Part, work: PartWork, name: str) -> str | None:
        """Returns None unless these very answers were checked at the player's present address."""
        entry = self._entries.get(name)
        is_checked = entry and (entry.source, entry.contents) == (_source(part), _hash(work))
        return entry.model if entry and is_checked else None

    def overrides_of(self, part: Part) -> list[str]:
        return entry.overrides if (entry := self._entries.get(part.name)) else []

    def begin(self, part: Part) -> None:
        """Notes whose output this is, before it has an answer."""
        self._entries[part.name] = _Entry(part.settings_tag, _source(part))
        self._write()

    def mark_checked(self, works: dict[Part, PartWork], model: str, overrides: list[str]) -> None:
        """Notes that one model, at the present address, gave all these answers."""
        for part, work in works.items():
            noted = sorted({*self.overrides_of(part), *overrides})
            entry = _Entry(part.settings_tag, _source(part), model, _hash(work), noted)
            self._entries[part.name] = entry
        self._write()

    def forbid_renaming(self, parts: Iterable[Part]) -> None:
        """Keeps these outputs under their present names, as their address has a new model."""
        for part in parts:
            if self._is_of(part, part.name):
                self._entries[part.name].settings = None
        self._write()

    def candidates(self, parts: list[Part]) -> dict[Part, list[str]]:
        """Finds the outputs under other names that have each part's address and settings."""
        settled = {part.name for part in parts if self._is_of(part, part.name)}
        spare = [name for name in self._entries if name not in settled]
        return {
            part: [name for name in spare if self._is_of(part, name) and self._fits(part, name)]
            for part in parts
            if part.name not in settled
        }

    def has_same_settings(self, part: Part) -> bool:
        """Whether the output under the part's own name would be its own, but for the address."""
        return part.name in self._entries and self._entries[part.name].settings == part.settings_tag

    def _is_of(self, part: Part, name: str) -> bool:
        entry, wanted = self._entries.get(name), (part.settings_tag, _source(part))
        return entry is not None and (entry.settings, entry.source) == wanted

    def _fits(self, part: Part, name: str) -> bool:
        """Whether the output can be read as the part's. New weights are a new player."""
        try:
            part.read(self.folder / name)
        except PacbenchError:
            return False
        return True

    def move(self, old: str, new: str) -> None:
        """Renames an output. The index has both names meanwhile, so a kill loses nothing."""
        with locked(path := self.folder / old, is_folder=path.is_dir()):
            self._entries[new] = self._entries.get(old) or _Entry(None, None)
            self._write()
        try:
            path.rename(self.folder / new)
        except OSError as error:
            raise PacbenchError(f"cannot rename {path}: {reason(error)}") from None
        self._entries.pop(old, None)
        self._write()

    def _write(self) -> None:
        outputs = {name: asdict(entry) for name, entry in self._entries.items()}
        index = {"format": _FORMAT, "outputs": outputs}
        write_file(self.folder / INDEX_NAME, orjson.dumps(index, option=orjson.OPT_INDENT_2))


def _source(part: Part) -> str | None:
    return part.cell.player.source_tag


def _hash(work: PartWork) -> str:
    return hashlib.sha256(orjson.dumps(work.contents())).hexdigest()


def _read(path: Path) -> dict[str, _Entry]:
    """With no index, or a damaged one, each output is adopted by its name after a check."""
    try:
        index = orjson.loads(path.read_bytes())
        outputs = index["outputs"] if index["format"] == _FORMAT else {}
        return {name: _Entry(**entry) for name, entry in outputs.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
