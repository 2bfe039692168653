"""`report`: the tables and figures of any runs and quiz files. A suite ends by writing one."""

import os
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench._util.publishing import publish, require_own
from pacbench._util.report import Report
from pacbench.jobs.reporting.formats import TABLES, as_markdown, csv_rows
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.sources import Run, sources_in
from pacbench.jobs.reporting.study import Study

LEDGER = ".pacbench-report.json"
REPORT_FILES = [
    *TABLES,
    *(
        f"{name}.{kind}"
        for name in ("scores", "cost", "skills", "curves")
        for kind in ("pdf", "png")
    ),
]


class StudyReport(Report):
    """What `report` returns. `files` has the tables and the figures.

    `differences` has each setting in which the runs differ, with its value in each run.
    """

    def __init__(self, study: Study, path: Path, names: list[str]) -> None:
        self.path, self.files = path, [path / name for name in names]
        self.differences = study.differences()
        self._study = study

    def _fields(self) -> dict[str, Any]:
        runs = list(csv_rows(self._study))
        return {"runs": runs, "differences": self.differences, "files": list(map(str, self.files))}

    def _lines(self) -> Iterator[str]:
        width = max(len(each.source.id) for each in self._study.results)
        for each in self._study.results:
            yield f"{each.source.id:<{width}}  {each.score_text:>15}"
        yield from self.closing_lines()

    def closing_lines(self) -> Iterator[str]:
        if keys := dict(self._study.difference_lines()):
            yield f"Differ in   {', '.join(keys)}"
        yield f"Wrote       {', '.join(file.name for file in self.files)} in {self.path}"

    def _repr_markdown_(self) -> str:
        return as_markdown(self._study)


def report(*runs: Run, out: str | os.PathLike[str], verbose: bool = False) -> StudyReport:
    """Write the tables and figures for these runs into the folder `out`. No request is sent.

    Each run is a folder of games, one game, a quiz file, or a folder of those, such as a suite's.
    Runs with one name share a row. The figures need the extra `plots`.

    Raises ReplayError or ManifestError if a run cannot be read or does not verify, and
    PacbenchError if `out` cannot be written or has a file in the way. Raises UsageError or
    TypeError for a senseless argument.
    """
    results, folder = list(map(RunResult.read, sources_in(runs))), Path(out)
    with locked(folder, is_folder=True):
        require_own(REPORT_FILES, folder, LEDGER)
        return write_report(results, folder, Notifier(verbose))


def write_report(results: list[RunResult], folder: Path, notifier: Notifier) -> StudyReport:
    """The caller holds the folder's lock."""
    study = Study(results)
    files = {name: written(study).encode() for name, written in TABLES.items()}
    if find_spec("matplotlib"):
        from pacbench.jobs.reporting.figures import figures

        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "Glyph .* missing")
            files.update(figures(study))
        if any("Glyph" in str(each.message) for each in caught):
            notifier.warn("the figures' font lacks some letters of a name, which show as boxes.")
    else:
        notifier.say('No figures were drawn. For those, run `pip install ".[plots]"`.')
    publish(files, folder, LEDGER)
    return StudyReport(study, folder, list(files))
