"""Who stands where. An entry could hold any rank that its interval does not rule out."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Self

from pacbench.analysis.totals import errors_in_a_margin, standard_error_of
from pacbench.referee import DEFAULT_DEADLINE_MS
from pacbench.replay.records import Settings
from pacbench.submissions.entries import MODEL, Entry
from pacbench.text import shorten


def ranks(scores: Sequence[tuple[float, float]]) -> list[int]:
    """For each (mean, margin): 1 plus the number of intervals that lie wholly above its own."""
    return [
        1 + sum(other - other_margin > mean + margin for other, other_margin in scores)
        for mean, margin in scores
    ]


def worst_ranks(scores: Sequence[tuple[float, float]]) -> list[int]:
    """For each: the number of intervals, its own too, that do not lie wholly below it."""
    return [
        sum(other + other_margin >= mean - margin for other, other_margin in scores)
        for mean, margin in scores
    ]


class RankedScore(NamedTuple):
    """All that the ranking needs of a full entry that is not itself listed."""

    settings: Settings
    mean: float
    margin: float

    @classmethod
    def of(cls, settings: Settings, scores: list[int]) -> Self:
        return cls(
            settings,
            fmean(scores),
            (standard_error_of(scores) or 0) * errors_in_a_margin(len(scores)),
        )


class Standing(NamedTuple):
    entry: Entry
    rank: int | None = None
    worst_rank: int | None = None

    @property
    def rank_text(self) -> str:
        if self.rank is None:
            return "-"
        return (
            str(self.rank)
            if self.rank == self.worst_rank
            else f"{self.rank}\u2013{self.worst_rank}"
        )

    def fields(self) -> dict[str, Any]:
        entry, player = self.entry, self.entry.settings.player
        return {
            "id": entry.id,
            "name": entry.name,
            "kind": entry.kind,
            "rules": entry.settings.rules,
            "clock": entry.settings.clock,
            "rank": self.rank,
            **entry.totals.fields(),
            "protocol": _bounded(player.protocol),
            "model": _bounded(player.model),
            "view": _bounded(player.view),
            "prompt": player.prompt,
            "by": entry.by,
            "url": entry.url,
            "recorded": entry.manifest.recorded if entry.manifest else None,
            "worst_rank": self.worst_rank,
            "think": _bounded(player.think),
            "system": _bounded(player.system, 2000),
            "deadline_ms": entry.settings.deadline_ms,
        }


def _bounded(text: str | None, limit: int = 200) -> str | None:
    return text and shorten(text, limit)


class Table(NamedTuple):
    rules: str
    clock: str
    standings: list[Standing]

    @property
    def title(self) -> str:
        return f"{self.clock.capitalize()} clock, rules {self.rules}"


@dataclass(frozen=True)
class Board:
    tables: list[Table]
    unranked: list[Standing]

    @property
    def standings(self) -> list[Standing]:
        return [standing for table in self.tables for standing in table.standings]


def rank_entries(entries: list[Entry], unlisted: Sequence[RankedScore] = ()) -> Board:
    ordered = sorted(entries, key=lambda entry: (-entry.totals.mean, entry.id))
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in ordered:
        if not entry.shortfalls:
            groups.setdefault(_table_of(entry.settings), []).append(entry)
    keys = sorted(groups, key=lambda key: (key[0], list(DEFAULT_DEADLINE_MS).index(key[1])))
    return Board(
        [Table(*key, _standings(groups[key], unlisted)) for key in keys],
        [Standing(entry) for entry in ordered if entry.shortfalls],
    )


def _table_of(settings: Settings) -> tuple[str, str]:
    return settings.rules, settings.clock


def _standings(entries: list[Entry], unlisted: Sequence[RankedScore]) -> list[Standing]:
    models = [entry for entry in entries if entry.kind == MODEL]
    scores = [(entry.totals.mean, entry.totals.margin or 0) for entry in models]
    scores += [
        (mark.mean, mark.margin)
        for mark in unlisted
        if _table_of(mark.settings) == _table_of(entries[0].settings)
        and not mark.settings.player.is_in_process
    ]
    places = zip(ranks(scores), worst_ranks(scores), strict=True)
    place_of = {entry.id: place for entry, place in zip(models, places, strict=False)}
    return [Standing(entry, *place_of.get(entry.id, (None, None))) for entry in entries]
