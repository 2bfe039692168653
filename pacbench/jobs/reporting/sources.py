"""Finds the runs and quiz files that a user means, and the name of each one's player."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.text import path_text
from pacbench.errors import ManifestError, ReplayError, UsageError
from pacbench.game.replay.batch import replays_in
from pacbench.game.replay.manifest import MANIFEST_NAME, read_manifest
from pacbench.jobs.quizzing.recognising import is_quiz_file

# A suite lists what its report has in this, as its folder may also hold players of the past.
NAMES_FILE = ".pacbench-names.json"

Run = str | os.PathLike[str]


class Source(NamedTuple):
    """A folder of games, one game, or a quiz file."""

    path: str
    name: str
    trained: bool | None
    is_quiz: bool
    questions: int | None = None  # Of a quiz file's first positions. None takes all that it has.

    @property
    def id(self) -> str:
        return path_text(self.path)


def names_file(sources: Iterable[Source]) -> bytes:
    return orjson.dumps(
        {Path(each.path).name: [each.name, each.trained, each.questions] for each in sources}
    )


def sources_in(runs: Run | Iterable[Run]) -> list[Source]:
    """Returns each run once. A folder that holds runs, as a suite's does, stands for them all."""
    given = [runs] if isinstance(runs, str | os.PathLike) else runs
    if not isinstance(given, Iterable):
        raise options.wrong_type("runs", runs, "a path, or a list of paths")
    paths = [path for run in given for path in _runs_at(os.fsdecode(run))]
    if not paths:
        raise UsageError("name at least one run")
    by_place: dict[str, str] = {}
    for path in paths:
        by_place.setdefault(os.path.realpath(path), path)
    return list(map(_source, by_place.values()))


def _runs_at(path: str) -> list[str]:
    if not os.path.exists(path):
        raise ReplayError(f"{path}: cannot read it: there is no such file or folder")
    if not os.path.isdir(path) or _is_a_run(path):
        return [path]
    listed = [os.path.join(path, name) for name in _listed_by_a_suite(Path(path))]
    found = list(filter(os.path.exists, listed)) or sorted(_runs_inside(path), key=in_natural_order)
    return found or [path]


def _is_a_run(folder: str) -> bool:
    return any(file.lower().endswith(".zst") for file in replays_in(folder))


def _runs_inside(folder: str) -> Iterator[str]:
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        is_run = _is_a_run(path) if os.path.isdir(path) else is_quiz_file(path)
        if is_run and not name.startswith("."):
            yield path


def in_natural_order(name: str) -> list[str | int]:
    """Returns a key that sorts step 900 before step 1000."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", name))]


def _source(path: str) -> Source:
    whole = Path(os.path.abspath(path))
    if (manifest := whole / MANIFEST_NAME).is_file():
        try:
            found = read_manifest(manifest)
        except ManifestError as error:
            raise ManifestError(f"{Path(path, MANIFEST_NAME)}: {error}") from None
        return Source(path, found.name, found.trained, is_quiz=False)
    own = path_text(whole.name if whole.is_dir() else whole.stem), None, None
    name, trained, questions = _listed_by_a_suite(whole.parent).get(whole.name, own)
    return Source(path, name, trained, is_quiz_file(path), questions)


def _listed_by_a_suite(folder: Path) -> dict[str, tuple[str, bool | None, int | None]]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = orjson.loads((folder / NAMES_FILE).read_bytes())
        return {
            os.path.basename(file): (str(name), trained, questions and int(questions))
            for file, (name, trained, questions) in stored.items()
        }
    return {}
