"""`export --per`: writes flat rows as CSV or JSON Lines, one at a time."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

import orjson

from pacbench._util.console import remark
from pacbench._util.options import option
from pacbench._util.text import count
from pacbench.errors import UsageError
from pacbench.jobs.reporting.rows import FlatRow, rows
from pacbench.jobs.reporting.sources import sources_in
from pacbench.jobs.saving import export_stream
from pacbench.ranking.formats import csv_cell

CSV, JSON_LINES = FORMATS = ("csv", "jsonl")


def export_rows(
    runs: Sequence[str], out: Path, per: str, *, judge: bool, form: str | None, force: bool
) -> None:
    """An `out` of `-` is stdout. Without a `form`, a file's ending decides."""
    ending = out.suffix.lower().removeprefix(".")
    if not form and ending and ending not in FORMATS:
        raise UsageError(f"{out} must end in .csv or .jsonl, or else give {option('format')}")
    found = rows(runs, per, judge=judge)
    with export_stream(out, [each.path for each in sources_in(runs)], force=force) as stream:
        if (form or ending) == CSV:
            written = write_csv(found, stream, is_for_excel=str(out) != "-")
        else:
            lines = (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in found)
            written = sum(1 for _ in map(stream.write, lines))
    remark(f"Wrote {count(written, 'row')} to {out}.")


def write_csv(found: Iterable[FlatRow], stream: IO[bytes], *, is_for_excel: bool = True) -> int:
    """Returns the number of rows. Excel takes a file for UTF-8 only if it starts with a mark."""
    text = codecs.getwriter("utf-8-sig" if is_for_excel else "utf-8")(stream)
    writer, remaining = csv.writer(text, lineterminator="\n"), iter(found)
    if (first := next(remaining, None)) is None:
        return 0
    writer.writerow(first)
    cells = (map(csv_cell, row.values()) for row in chain([first], remaining))
    return sum(1 for _ in map(writer.writerow, cells))
