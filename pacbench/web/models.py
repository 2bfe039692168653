"""What the site says of its models: their entries, their places and their contrasts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pacbench._util.text import count, listing
from pacbench.analysis.comparison import Difference, difference_of
from pacbench.game.replay.player_info import BOT
from pacbench.ranking.board import Standing, Table, TableKey, is_clearly_above
from pacbench.ranking.entries import Entry
from pacbench.ranking.labels import condition_name, marks_of, text_of
from pacbench.ranking.status import CONTRADICTED
from pacbench.web.addresses import identity


class Model(NamedTuple):
    """The full entries that one author has made under one name."""

    cells: dict[TableKey, list[Standing]]

    @property
    def entries(self) -> list[Entry]:
        by_id = {row.entry.id: row.entry for cell in self.cells.values() for row in cell}
        return list(by_id.values())

    @property
    def first(self) -> Entry:
        return self.entries[0]


def models_of(tables: Sequence[Table]) -> list[Model]:
    """Groups entries by model, in the order of the first table that each stands in."""
    models: dict[object, Model] = {}
    for table in tables:
        for standing in table.standings:
            model = models.setdefault(identity(standing.entry), Model({}))
            model.cells.setdefault(table.key, []).append(standing)
    return list(models.values())


def bots_in(standings: Iterable[Standing]) -> list[Entry]:
    """Returns the bots among the standings, the best first."""
    return [row.entry for row in standings if row.entry.settings.player.protocol == BOT]


def place_among(entry: Entry, bots: Sequence[Entry]) -> str:
    """Says where a score lies among the bots. It ties with any whose margin overlaps its own."""
    above = [bot for bot in bots if is_clearly_above(bot.score, entry.score)]
    below = [bot for bot in bots if is_clearly_above(entry.score, bot.score)]
    if tied := [f"“{bot.title}”" for bot in bots if bot not in above + below]:
        return f"tied with {listing(tied)}"
    if above and below:
        return f"between “{below[0].title}” and “{above[-1].title}”"
    return "below every baseline" if above else "above every baseline" if below else ""


def featured_seeds(entry: Entry) -> dict[str, int]:
    endings = entry.ranked.endings
    seeds = sorted(endings, key=lambda seed: (-endings[seed].score, seed))
    return {"best": seeds[0], "median": seeds[len(seeds) // 2], "worst": seeds[-1]}


def headline(table: Table) -> str:
    """Says who leads a table, for the preview of a link to it."""
    firsts = [row.entry for row in table.standings if row.rank == 1 and not row.is_provisional]
    if not firsts:
        return "No model is ranked here yet."
    leader, *tied = firsts
    marks = listing([text_of(key, leader) for key in marks_of(leader)])
    place = f"ties for the lead with {count(len(tied), 'other')}" if tied else "leads"
    name = f"{leader.name} ({marks})" if marks else leader.name
    return f"{condition_name(table.key)}: {name} {place}, at {leader.score.text} points a game."


class Contrast(NamedTuple):
    """The gap between two entries of one model, where one of the conditions differs."""

    easier: Entry
    harder: Entry
    gap: Difference
    other_differences: list[str]


def contrasts(entries: Sequence[Entry], **easier: Any) -> Iterator[Contrast]:
    """Pairs each entry with one whose TableKey has `easier` instead, on its own clock if it can."""
    # A contradicted score would make any difference false.
    sound = [(TableKey.of(each.settings), each) for each in entries if each.status != CONTRADICTED]
    for hard, harder in sound:
        wanted = hard._replace(**easier)
        found = [each for key, each in sound if key._replace(clock=hard.clock) == wanted]
        if found and wanted != hard:
            other = min(found, key=partial(_unlikeness, harder))
            may_pair = wanted.rules == hard.rules
            gap = difference_of(_ranked_scores(other), _ranked_scores(harder), may_pair=may_pair)
            yield Contrast(other, harder, gap, _other_differences(other, harder))


def _unlikeness(one: Entry, other: Entry) -> tuple[bool, bool]:
    first, second = one.settings, other.settings
    return first.player.memory != second.player.memory, first.clock != second.clock


def _ranked_scores(entry: Entry) -> dict[int, int]:
    return {seed: ending.score for seed, ending in entry.ranked.endings.items()}


def _other_differences(one: Entry, other: Entry) -> list[str]:
    first, second = (
        each.settings.player.header() | {"clock": each.settings.clock, "training": each.trained}
        for each in (one, other)
    )
    keys = [key for key in first | second if first.get(key) != second.get(key)]
    expected = ["view", "parameters"]  # The warm-up settles the parameters anew for each view.
    expected += ["memory"] * (one.settings.player.remembers != other.settings.player.remembers)
    return [key.replace("_", " ")[:30] for key in keys if key not in expected][:8]
