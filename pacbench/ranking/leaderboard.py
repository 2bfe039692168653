"""`leaderboard`: the entries of a folder, ranked from their re-simulated games."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench.ranking.board import Board, Standing, rank_entries
from pacbench.ranking.entries import load_entries
from pacbench.ranking.formats import FORMATS, board_fields


class Row(NamedTuple):
    """One entry. A baseline has no rank. Nor has a contradicted entry, or an unfinished one.

    `games`, `mean` and `margin` are of the games that it is `ranked_on`, which are "fresh" or its
    "own". A `provisional` rank is the place that it would take among the confirmed entries.
    """

    id: str
    name: str
    kind: str
    rules: str
    clock: str
    rank: int | None
    worst_rank: int | None
    games: int
    mean: float
    margin: float | None
    shown: str | None
    trained: bool | None
    status: str
    ranked_on: str
    own_mean: float
    assisted: bool
    agent: bool
    memory: str | None
    provisional: bool


def _row(standing: Standing) -> Row:
    fields = standing.fields()
    return Row(*(fields[name] for name in Row._fields))


class Leaderboard(Report):
    """What `leaderboard` returns. `entries` has the best first, and `unranked` the other runs."""

    def __init__(self, board: Board) -> None:
        self.entries = list(map(_row, board.standings))
        self.unranked = list(map(_row, board.unranked))
        self._board = board

    def text(self, format: str = "table", *, details: bool = False) -> str:
        """Returns it as "table", "markdown", "csv", "json" or "latex", or raises UsageError.

        `details` adds the other figures to the tables. CSV and JSON always have them.
        """
        return FORMATS[options.one_of("format", format, FORMATS)](self._board, details)

    def _fields(self) -> dict[str, Any]:
        return board_fields(self._board)

    def _lines(self) -> list[str]:
        return self.text().splitlines()

    def _repr_markdown_(self) -> str:
        return self.text("markdown")


def leaderboard(
    folder: str | os.PathLike[str] = "replays", *, verbose: bool = False
) -> Leaderboard:
    """Verify every game in the entries that `folder` holds, and rank them.

    Raises PacbenchError if the folder cannot be read, or if any entry is broken. The error's notes
    then name each fault. Raises TypeError if `folder` is no path.
    """
    return Leaderboard(rank_entries(load_entries(Path(folder), Notifier(verbose).say)))
