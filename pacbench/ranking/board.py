"""Sorts entries into tables, and gives each the range of ranks that its interval allows."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

from pacbench._util.text import listing, shorten
from pacbench.analysis.totals import Score
from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import RULEBOOKS
from pacbench.prompts.questions.messages import shown_to, wording_of
from pacbench.prompts.questions.views import FOG, HINTS, IMAGE, MAZE, SHOWN
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONTRADICTED

AGENT_NOTE = (
    "An agent remembers its game, and may use any prompts and tools of its author's. An entry "
    "with history or notes is a plain model that had that memory from pacbench."
)
MAP_NOTE = "bot:fog-map kept a map of what it had seen, and tracked the ghosts out of sight."

# What a player may see, from least to most. Other bots see only the exits and their heading.
_SIGHTS = {
    FOG: "",
    IMAGE: "",
    MAZE: "the maze as text",
    HINTS: "the hints about each exit",
    "future": "copies of the game to try moves on",
}
_BOTS = {
    **dict.fromkeys(["flood", "fair"], MAZE),
    **dict.fromkeys(["greedy", "hints", "hints-2"], HINTS),
    "search": "future",
}


def saw_more(player: PlayerInfo, shown: str) -> str | None:
    """Describes what a bot saw that a model with that view did not, if anything."""
    sight = _BOTS.get(player.model or "") if player.protocol == BOT else None
    order = list(_SIGHTS)
    return _SIGHTS[sight] if sight and order.index(sight) > order.index(shown) else None


def ranks(scores: Sequence[tuple[float, float]]) -> list[int]:
    """Returns the best rank of each (mean, margin): 1 plus the intervals wholly above its own."""
    return [
        1 + sum(other - other_margin > mean + margin for other, other_margin in scores)
        for mean, margin in scores
    ]


def worst_ranks(scores: Sequence[tuple[float, float]]) -> list[int]:
    """Returns the worst rank of each: the intervals, its own too, that are not wholly below it."""
    return [
        sum(other + other_margin >= mean - margin for other, other_margin in scores)
        for mean, margin in scores
    ]


class Standing(NamedTuple):
    entry: Entry
    rank: int | None = None
    worst_rank: int | None = None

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
            "own_mean": entry.totals.mean,
            "own_margin": entry.totals.margin,
            "assisted": bool(entry.assistance),
            "replaced": [each.fields() for each in entry.replaced],
            "agent": player.remembers,
            "overrides": entry.overrides,
            "wording": wording_of(player),
            "memory": _bounded(player.memory),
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
    def title(self) -> str:
        clock = f"Agents, {self.clock}" if self.agent else self.clock.capitalize()
        return f"{clock} clock, rules {self.rules}, {SHOWN[self.shown]}"

    @property
    def order(self) -> tuple[int, int, int, int]:
        rules, shown = list(RULEBOOKS).index(self.rules), list(SHOWN).index(self.shown)
        return self.agent, rules, shown, list(DEFAULT_DEADLINE_MS).index(self.clock)


class Table(NamedTuple):
    key: TableKey
    standings: list[Standing]

    @property
    def notes(self) -> list[str]:
        """The caveats that a reader must see beside the figures."""
        entries = [row.entry for row in self.standings]
        players = [entry.settings.player for entry in entries]
        bots: dict[str, dict[str, None]] = {}  # By what they saw.
        for player in players:
            if sight := saw_more(player, self.key.shown):
                bots.setdefault(sight, {})[f"bot:{player.model}"] = None
        notes = [AGENT_NOTE] if self.key.agent else []
        if clauses := [f"{listing(list(names))} had {sight}" for sight, names in bots.items()]:
            notes.append(f"Baselines that saw more than these models: {'; '.join(clauses)}.")
        if any((player.protocol, player.model) == (BOT, "fog-map") for player in players):
            notes.append(MAP_NOTE)
        return notes + [f"{entry.name}: {old.text}" for entry in entries for old in entry.replaced]


class Board(NamedTuple):
    standings: list[Standing]  # Each full entry once.
    unranked: list[Standing]

    @property
    def tables(self) -> list[Table]:
        """The tables, those with a ranked model first. Bots join every table of their rules.

        No table's view or clock changes a bot's games. But those that play in fog join only the
        tables for fog.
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
        return sorted(tables, key=lambda table: not any(row.rank for row in table.standings))


def _best_first(entry: Entry) -> tuple[bool, float, str]:
    return entry.status == CONTRADICTED, -entry.score.mean, entry.id


def rank_entries(entries: list[Entry], unlisted: Sequence[tuple[TableKey, Score]] = ()) -> Board:
    """Ranks the entries among themselves, and among the `unlisted` scores of other models."""
    ordered = sorted(entries, key=_best_first)
    full = [entry for entry in ordered if not entry.shortfalls]
    full.sort(key=lambda entry: TableKey.of(entry.settings).order)
    standings = []
    for key, table in groupby(full, lambda entry: TableKey.of(entry.settings)):
        standings += _standings(list(table), [score for other, score in unlisted if other == key])
    return Board(standings, [Standing(entry) for entry in ordered if entry.shortfalls])


def _standings(entries: list[Entry], unlisted: list[Score]) -> list[Standing]:
    models = {entry.id: entry.score for entry in entries if entry.takes_a_rank}
    scores = [(mean, margin or 0) for mean, margin in [*models.values(), *unlisted]]
    places = dict(zip(models, zip(ranks(scores), worst_ranks(scores), strict=True), strict=False))
    return [Standing(entry, *places.get(entry.id, ())) for entry in entries]
