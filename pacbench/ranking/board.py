"""Sorts entries into tables, and gives each the range of ranks that its interval allows."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

from pacbench._util.text import listing, shorten
from pacbench.analysis.totals import Score
from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.player_info import BOT
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import RULEBOOKS
from pacbench.prompts.questions.messages import shown_to, wording_of
from pacbench.prompts.questions.views import FOG, HINTS, SHOWN
from pacbench.ranking.entries import MODEL, Entry
from pacbench.ranking.status import CONFIRMED, CONTRADICTED

AGENT_NOTE = (
    "An agent remembers its game, and may use any prompts and tools of its author's. An entry "
    "with history or notes is a plain model that had that memory from pacbench."
)


def is_clearly_above(one: Score, other: Score) -> bool:
    return one.mean - (one.margin or 0) > other.mean + (other.margin or 0)


def rank_range(score: Score, field: Sequence[Score]) -> tuple[int, int]:
    """Returns the best and the worst rank that the intervals allow. The field holds the score."""
    above = sum(is_clearly_above(other, score) for other in field)
    return 1 + above, len(field) - sum(is_clearly_above(score, other) for other in field)


class Standing(NamedTuple):
    entry: Entry
    rank: int | None = None
    worst_rank: int | None = None
    among: int = 0  # The number of models that it is ranked among, with itself.
    is_provisional: bool = False  # Then its rank is the one it would take among the confirmed.

    @property
    def rank_text(self) -> str:
        if self.rank == self.worst_rank:
            return str(self.rank or "-")
        return f"{self.rank}\u2013{self.worst_rank}"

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
            **entry.score._asdict(),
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
            "shown": shown_to(player),
            "revision": _bounded(player.revision),
            "trained": entry.trained,
            "status": entry.status,
            "fresh": entry.confirmation and entry.confirmation.fields(),
            "ranked_on": entry.ranked_on,
            "own_mean": entry.own.totals.mean,
            "own_margin": entry.own.totals.margin,
            "assisted": bool(entry.assistance),
            "replaced": [],  # Only a maintainer can replace contradicted games, which leaves none.
            "agent": player.remembers,
            "overrides": entry.totals.overrides,
            "wording": wording_of(player),
            "memory": _bounded(player.memory),
            "provisional": self.is_provisional,
        }


def _bounded(text: str | None, limit: int = 200) -> str | None:
    return text and shorten(text, limit)


class TableKey(NamedTuple):
    """The conditions that entries must share to be ranked against each other."""

    rules: str
    shown: str
    clock: str
    agent: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        player = settings.player
        return cls(settings.rules, shown_to(player) or HINTS, settings.clock, player.remembers)

    def bots_join(self, table: Self) -> bool:
        """Says whether a bot that played under these conditions stands in that table."""
        return self.rules == table.rules and (self.shown != FOG or table.shown == FOG)

    @property
    def order(self) -> tuple[int, int, int, int]:
        rules, shown = list(RULEBOOKS).index(self.rules), list(SHOWN).index(self.shown)
        return self.agent, rules, shown, list(DEFAULT_DEADLINE_MS).index(self.clock)


class Table(NamedTuple):
    key: TableKey
    standings: list[Standing]

    @property
    def models(self) -> list[Standing]:
        return [row for row in self.standings if row.entry.kind == MODEL]

    @property
    def leader(self) -> Entry:
        """The best entry whose rank is not provisional, or else the best that saw no more."""
        firm = [row.entry for row in self.standings if row.rank and not row.is_provisional]
        entries = [row.entry for row in self.standings]
        fair = [each for each in entries if not (each.bot and each.bot.saw_more(self.key.shown))]
        return (firm or fair or entries)[0]

    @property
    def notes(self) -> list[str]:
        """The caveats that belong beside all its figures."""
        bots: dict[str, dict[str, None]] = {}  # By what they saw.
        for row in self.standings:
            if row.entry.bot and (sight := row.entry.bot.saw_more(self.key.shown)):
                bots.setdefault(sight, {})[f'"{row.entry.title}"'] = None
        notes = [AGENT_NOTE] if self.key.agent else []
        if clauses := [f"{listing(list(names))} had {sight}" for sight, names in bots.items()]:
            notes.append(f"Baselines that saw more than these models: {'; '.join(clauses)}.")
        return notes


class Board(NamedTuple):
    standings: list[Standing]  # Each full entry once.
    unranked: list[Standing]

    @property
    def tables(self) -> list[Table]:
        """The tables: first those with a confirmed model, then with a ranked one. Bots join them.

        No table's view or clock changes a bot's games, so it joins every table of its rules. But
        those that play in fog join only the tables for fog.
        """
        bots = [each for each in self.standings if each.entry.settings.player.protocol == BOT]
        groups: dict[TableKey, list[Standing]] = {}
        for standing in self.standings:
            if standing.entry.settings.player.protocol != BOT:
                groups.setdefault(TableKey.of(standing.entry.settings), []).append(standing)
        # Those in fog come last, or their table would stand in for the others' own.
        keys = (TableKey.of(bot.entry.settings) for bot in bots)
        for key in sorted(keys, key=lambda key: key.shown == FOG):
            if not any(key.bots_join(other) for other in groups):
                groups[key] = []
        tables = []
        for key, own in groups.items():
            rows = own + [bot for bot in bots if TableKey.of(bot.entry.settings).bots_join(key)]
            tables.append(Table(key, sorted(rows, key=lambda row: _best_first(row.entry))))
        return sorted(
            tables, key=lambda t: (t.leader.status != CONFIRMED, not t.leader.takes_a_rank)
        )


def _best_first(entry: Entry) -> tuple[bool, float, str]:
    return entry.status == CONTRADICTED, -entry.score.mean, entry.id


class Rival(NamedTuple):
    """A model that takes a rank in a table."""

    key: TableKey
    score: Score
    is_confirmed: bool


def rank_entries(entries: list[Entry], unlisted: Sequence[Rival] = ()) -> Board:
    """Ranks the entries among themselves, and among the `unlisted` models."""
    ordered = sorted(entries, key=_best_first)
    full = [entry for entry in ordered if not entry.shortfalls]
    full.sort(key=lambda entry: TableKey.of(entry.settings).order)
    standings: list[Standing] = []
    for key, table in groupby(full, lambda entry: TableKey.of(entry.settings)):
        standings += _standings(key, list(table), [each for each in unlisted if each.key == key])
    return Board(standings, [Standing(entry) for entry in ordered if entry.shortfalls])


def _standings(key: TableKey, entries: list[Entry], unlisted: list[Rival]) -> Iterator[Standing]:
    """Where any entry is confirmed, only those count, so no author's claim can move their ranks."""
    listed = [Rival(key, e.score, e.status == CONFIRMED) for e in entries if e.takes_a_rank]
    confirmed = [each.score for each in [*listed, *unlisted] if each.is_confirmed]
    field = confirmed or [each.score for each in [*listed, *unlisted]]
    for entry in entries:
        if entry.takes_a_rank:
            is_provisional = bool(confirmed) and entry.status != CONFIRMED
            among = [*field, *[entry.score] * is_provisional]
            yield Standing(entry, *rank_range(entry.score, among), len(among), is_provisional)
        else:
            yield Standing(entry)
