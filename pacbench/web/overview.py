"""The front page's grid: a row for each model, and a column for each condition."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pacbench.game.replay.manifest import name_key
from pacbench.game.replay.player_info import BOT
from pacbench.ranking.board import Standing, Table, TableKey
from pacbench.ranking.entries import Entry
from pacbench.web.labels import origin_marks


def identity(entry: Entry) -> tuple[str, str, str]:
    """The gate holds `by` to a pull request's author, so nobody can join another's model."""
    return entry.kind, (entry.by or "").lower(), name_key(entry.name)


class Model(NamedTuple):
    """The full entries that one author has made under one name."""

    cells: dict[TableKey, list[Standing]]

    @property
    def entries(self) -> list[Entry]:
        return list(
            {row.entry.id: row.entry for cell in self.cells.values() for row in cell}.values()
        )

    @property
    def first(self) -> Entry:
        return self.entries[0]

    @property
    def is_alike(self) -> bool:
        """Whether its entries agree on what it is, so that the row can say that once."""
        return all(origin_marks(entry) == origin_marks(self.first) for entry in self.entries)


def models_of(tables: Sequence[Table]) -> list[Model]:
    """In the order of the first column in which each stands, so that nothing is averaged."""
    models: dict[object, Model] = {}
    for table in tables:
        for standing in table.standings:
            model = models.setdefault(identity(standing.entry), Model({}))
            model.cells.setdefault(table.contest, []).append(standing)
    return list(models.values())


def bots_in(standings: Iterable[Standing]) -> list[Entry]:
    """The best first."""
    return [row.entry for row in standings if row.entry.settings.player.protocol == BOT]


def place_among(entry: Entry, bots: Sequence[Entry]) -> str:
    """By the means alone. The bar beside it shows the margin."""
    above = [bot.name for bot in bots if bot.score.mean > entry.score.mean][-1:]
    below = [bot.name for bot in bots if bot.score.mean < entry.score.mean][:1]
    if level := [bot.name for bot in bots if bot.score.mean == entry.score.mean]:
        return f"level with {level[0]}"
    if above and below:
        return f"between {below[0]} and {above[0]}"
    return "below every baseline" if above else "above every baseline" if below else ""
