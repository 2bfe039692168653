"""Finds the runs and quiz files that a user means, and the name of each one's player."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.text import path_text
from pacbench.errors import ManifestError, ReplayError, UsageError
from pacbench.game.replay.batch import replays_in, run_files
from pacbench.game.replay.manifest import MANIFEST_NAME, read_manifest
from pacbench.game.seeds import file_name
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
    # A suite may count only a quiz file's first positions, or only some of a folder's games.
    questions: int | None = None
    seeds: Sequence[int] | None = None

    def files(self) -> list[str]:
        if self.seeds is None:
            return run_files(self.path)
        return [os.path.join(self.path, file_name(seed)) for seed in self.seeds]

    @property
    def id(self) -> str:
        return path_text(self.path)


def names_file(sources: Iterable[Source]) -> bytes:
    listed = {
        Path(each.path).name: [
            each.name,
            each.trained,
            each.questions,
            each.seeds and list(each.seeds),
        ]
        for each in sources
    }
    return orjson.dumps(listed)


def sources_in(runs: Run | Iterable[Run]) -> list[Source]:
    """Returns each run once. A folder that holds runs, as a suite's does, stands for them all."""
    given = [runs] if isinstance(runs, str | os.PathLike) else runs
    if not isinstance(given, Iterable):
        raise options.wrong_type("runs", runs, "a path, or a list of paths")
    by_place: dict[str, Source] = {}
    for source in (each for run in given for each in _sources_at(os.fsdecode(run))):
        by_place.setdefault(os.path.realpath(source.path), source)
    if not by_place:
        raise UsageError("name at least one run")
    return list(by_place.values())


def _sources_at(path: str) -> list[Source]:
    if not os.path.exists(path):
        raise ReplayError(f"{path}: cannot read it: there is no such file or folder")
    if not os.path.isdir(path) or _is_a_run(path):
        return [_source(path)]
    if listed := listed_by_a_suite(path):
        return listed
    inside = sorted(_runs_inside(path), key=in_natural_order)
    return list(map(_source, inside or [path]))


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
    for each in listed_by_a_suite(str(whole.parent)):
        if each.path == str(whole):
            return Source(path, each.name, each.trained, each.is_quiz)
    return Source(
        path, path_text(whole.name if whole.is_dir() else whole.stem), None, is_quiz_file(path)
    )


def listed_by_a_suite(folder: str) -> list[Source]:
    """Returns what the last report of a suite's folder had, as far as that is still there."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = orjson.loads(Path(folder, NAMES_FILE).read_bytes())
        listed = (
            Source(
                os.path.join(folder, os.path.basename(file)),
                str(name),
                trained,
                bool(size),
                size,
                seeds,
            )
            for file, (name, trained, size, seeds) in stored.items()
        )
        return [each for each in listed if os.path.exists(each.path)]
    return []
