"""Keeps track of whose answers each folder and quiz file of a suite holds, and follows renames.

An output is known by its settings and its player's address. Its name is only a label.
"""

import hashlib
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import orjson

from pacbench._util.files import write_file
from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench.errors import EndpointError, PacbenchError, reason
from pacbench.game.replay.overrides import CHANGING_MODEL, REUSE
from pacbench.jobs.asking.forecast import Remaining
from pacbench.jobs.asking.job import Job, KnownModel
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.jobs.suite.cells import Cell, Part, PartWork, parts_of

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
    """The index file of a suite's folder. Only the holder of the folder's lock may change it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        stored, present = _read(folder / INDEX_NAME), {path.name for path in folder.glob("*")}
        self._entries = {name: entry for name, entry in stored.items() if name in present}

    def model_of(self, part: Part, work: PartWork, name: str) -> str | None:
        """Returns the model's tag if these very answers were checked at its present address."""
        entry, now = self._entries.get(name), (part.source_tag, _hash(work))
        return entry.model if entry and (entry.source, entry.contents) == now else None

    def overrides_of(self, part: Part) -> list[str]:
        return entry.overrides if (entry := self._entries.get(part.name)) else []

    def begin(self, part: Part) -> None:
        """Notes whose output this is, before it has an answer."""
        self._entries[part.name] = _Entry(part.settings_tag, part.source_tag)
        self._write()

    def mark_checked(self, works: dict[Part, PartWork], model: str, overrides: list[str]) -> None:
        """Notes that one model, at the present address, gave all these answers."""
        for part, work in works.items():
            noted = sorted({*self.overrides_of(part), *overrides})
            entry = _Entry(part.settings_tag, part.source_tag, model, _hash(work), noted)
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
        """Returns whether the output under the part's own name has the part's settings."""
        return part.name in self._entries and self._entries[part.name].settings == part.settings_tag

    def _is_of(self, part: Part, name: str) -> bool:
        entry, wanted = self._entries.get(name), (part.settings_tag, part.source_tag)
        return entry is not None and (entry.settings, entry.source) == wanted

    def _fits(self, part: Part, name: str) -> bool:
        """Returns whether the output can be read as the part's. New weights are a new player."""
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


def _hash(work: PartWork) -> str:
    return hashlib.sha256(orjson.dumps(work.contents())).hexdigest()


def _read(path: Path) -> dict[str, _Entry]:
    """Reads an index. If there is none to read, outputs are adopted by name after a check."""
    try:
        index = orjson.loads(path.read_bytes())
        outputs = index["outputs"] if index["format"] == _FORMAT else {}
        return {name: _Entry(**entry) for name, entry in outputs.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


async def follow_renames(index: Index, parts: list[Part], notifier: Notifier) -> list[Part]:
    """Moves outputs to their players' new names, and returns the parts that can go on.

    Two players that swap names look just like two that swap ports. There, and wherever else an
    output's owner is in doubt, the model is asked.
    """
    old_names: dict[Part, str] = {}
    errors: dict[str, PacbenchError] = {}  # By row.
    verdicts: dict[tuple[str, str], bool] = {}  # By row and model, so that each is asked once.
    listed = {part.name for part in parts}

    async def is_owner(part: Part, name: str) -> bool:
        row = part.cell.row
        if row in errors or not part.cell.player.may_change_in_a_job:
            return row not in errors
        work = part.read(index.folder / name)
        if (key := (row, index.model_of(part, work, name) or name)) not in verdicts:
            try:
                verdicts[key] = await _answers_alike(part, work)
            except EndpointError as cause:
                need = f"only the model can show whether {name} is this player's"
                errors[row] = type(cause)(f"{need}, but {cause}")
        return verdicts.get(key, False)

    for part, names in index.candidates(parts).items():
        is_plain = len(names) == 1 and names[0] not in listed and not index.has_same_settings(part)
        for name in [each for each in names if each not in old_names.values()]:
            if is_plain or await is_owner(part, name):
                old_names[part] = name
                break
    _move(index, old_names, notifier)
    for part in parts:
        if error := errors.get(part.cell.row):
            part.cell.fail(error)
    return [part for part in parts if part.cell.row not in errors]


def likely_names(index: Index, parts: list[Part]) -> dict[Part, str]:
    """Guesses where each output is stored, and leaves out a part whose folder is another's."""
    old = {part: names[0] for part, names in index.candidates(parts).items() if names}
    return {part: part.name for part in parts if part.name not in old.values()} | old


def keep_wording(index: Index, cells: list[Cell]) -> None:
    """Gives new cells the wording that the suite was begun in, unless their table chooses one."""
    infos = {cell: cell.player.info for cell in cells}
    unchosen = [cell for cell in cells if infos[cell].may_reword and infos[cell].wording]
    for part, name in likely_names(index, parts_of(cells)).items():
        with suppress(PacbenchError):  # It is reported when its own turn comes.
            if part.cell in unchosen and (work := part.read(index.folder / name)).has_answers:
                for cell in unchosen:
                    player = cell.settings.player.worded_like(work.settings.player)
                    cell.settings = cell.settings._replace(player=player)
                return


async def _answers_alike(part: Part, work: PartWork) -> bool:
    """Asks the part's player whether it gives an output's answers."""
    # These two would skip the check, and cannot say which output is this player's.
    terms = part.cell.terms._replace(allowed=part.cell.terms.allowed - {REUSE, CHANGING_MODEL})
    job = Job(part.cell.player, Notifier(False), terms, is_quiz=part.is_quiz, known=KnownModel())
    try:
        return await job.check(work, [work.stored()], Remaining((0, 0)), QUESTIONS, 0) is None
    finally:
        terms.budget.release()


def _move(index: Index, old_names: dict[Part, str], notifier: Notifier) -> None:
    places = dict(old_names)
    for part, old_name in old_names.items():
        if os.path.lexists(index.folder / part.name):
            index.move(part.name, aside := f"former-{secrets.token_hex(2)}-{part.name}")
            if owner := next((each for each in places if places[each] == part.name), None):
                places[owner] = aside
            else:
                notifier.say(f"{part.name} was another player's, and is now {aside}.")
        index.move(places.pop(part), part.name)
        notifier.say(f"{old_name} is now {part.name}, which has the same address and settings.")
