"""Who stands where. An entry could hold any rank that its interval does not rule out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from pacbench._util.text import listing, shorten
from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import RULEBOOKS
from pacbench.prompts.questions.messages import shown_to
from pacbench.prompts.questions.views import HINTS, IMAGE, MAZE, SHOWN
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONTRADICTED, Score

# From the least to the most. The bots that are not here see only the exits, and their heading.
_SIGHTS = {
    IMAGE: "",
    MAZE: "the maze as text",
    HINTS: "the hints about each exit",
    "future": "copies of the game to try moves on",
}
_BOTS = {"flood": MAZE, "greedy": HINTS, "hints": HINTS, "search": "future"}


def saw_more(player: PlayerInfo, shown: str) -> str | None:
    """What a bot had that a model with that view did not."""
    sight = _BOTS.get(player.model or "") if player.protocol == BOT else None
    order = list(_SIGHTS)
    return _SIGHTS[sight] if sight and order.index(sight) > order.index(shown) else None


def sight_note(players: Iterable[PlayerInfo], shown: str) -> str:
    groups: dict[str, dict[str, None]] = {}
    for player in players:
        if sight := saw_more(player, shown):
            groups.setdefault(sight, {})[f"bot:{player.model}"] = None
    clauses = [f"{listing(list(names))} had {sight}" for sight, names in groups.items()]
    return f"Baselines that saw more than these models: {'; '.join(clauses)}." if groups else ""


AGENT_NOTE = "An agent remembers its game, and may use any prompts and tools of its author's."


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
    score: Score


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
            "fresh": entry.check and entry.check.fields(),
            "ranked_on": entry.ranked_on,
            "own_mean": entry.totals.mean,
            "own_margin": entry.totals.margin,
            "assisted": bool(entry.assistance),
            "replaced": [each.fields() for each in entry.replaced],
            "agent": bool(player.agent),
            "overrides": entry.overrides,
        }


def _bounded(text: str | None, limit: int = 200) -> str | None:
    return text and shorten(text, limit)


class TableKey(NamedTuple):
    """Entries are ranked against each other only if they share all four."""

    rules: str
    shown: str
    clock: str
    agent: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        player = settings.player
        return cls(settings.rules, shown_to(player) or HINTS, settings.clock, bool(player.agent))

    @property
    def title(self) -> str:
        clock = f"Agents, {self.clock}" if self.agent else self.clock.capitalize()
        return f"{clock} clock, rules {self.rules}, {SHOWN[self.shown]}"

    @property
    def order(self) -> tuple[int, int, int, int]:
        return (
            self.agent,
            list(RULEBOOKS).index(self.rules),
            list(SHOWN).index(self.shown),
            list(DEFAULT_DEADLINE_MS).index(self.clock),
        )


class Table(NamedTuple):
    contest: TableKey
    standings: list[Standing]

    @property
    def sight_note(self) -> str:
        return sight_note((row.entry.settings.player for row in self.standings), self.contest.shown)

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the figures."""
        entries = [row.entry for row in self.standings]
        traces = [f"{entry.name}: {each.text}" for entry in entries for each in entry.replaced]
        return list(filter(None, [AGENT_NOTE * self.contest.agent, self.sight_note, *traces]))


@dataclass(frozen=True)
class Board:
    standings: list[Standing]  # Each full entry once.
    unranked: list[Standing]

    @property
    def tables(self) -> list[Table]:
        """Those with a model come first. The bots join every table of their rules, for scale.

        A bot sees everything and answers at once, so no view or clock changes its games.
        """
        bots = [each for each in self.standings if each.entry.settings.player.protocol == BOT]
        groups: dict[TableKey, list[Standing]] = {}
        for standing in self.standings:
            if standing.entry.settings.player.protocol != BOT:
                groups.setdefault(TableKey.of(standing.entry.settings), []).append(standing)
        for contest in (TableKey.of(bot.entry.settings) for bot in bots):
            if not any(other.rules == contest.rules for other in groups):
                groups[contest] = []
        tables = []
        for contest, own in groups.items():
            rows = own + [bot for bot in bots if bot.entry.settings.rules == contest.rules]
            tables.append(Table(contest, sorted(rows, key=lambda row: _best_first(row.entry))))
        return sorted(tables, key=lambda table: not any(row.rank for row in table.standings))


def _best_first(entry: Entry) -> tuple[bool, float, str]:
    return entry.status == CONTRADICTED, -entry.score.mean, entry.id


def rank_entries(entries: list[Entry], unlisted: Sequence[RankedScore] = ()) -> Board:
    ordered = sorted(entries, key=_best_first)
    groups: dict[TableKey, list[Entry]] = {}
    for entry in ordered:
        if not entry.shortfalls:
            groups.setdefault(TableKey.of(entry.settings), []).append(entry)
    contests = sorted(groups, key=lambda contest: contest.order)
    return Board(
        [standing for contest in contests for standing in _standings(groups[contest], unlisted)],
        [Standing(entry) for entry in ordered if entry.shortfalls],
    )


def _standings(entries: list[Entry], unlisted: Sequence[RankedScore]) -> list[Standing]:
    models = [entry for entry in entries if entry.takes_a_rank]
    scores = [(entry.score.mean, entry.score.margin or 0) for entry in models]
    scores += [
        (mark.score.mean, mark.score.margin or 0)
        for mark in unlisted
        if TableKey.of(mark.settings) == TableKey.of(entries[0].settings)
        and not mark.settings.player.is_in_process
    ]
    places = zip(ranks(scores), worst_ranks(scores), strict=True)
    place_of = {entry.id: place for entry, place in zip(models, places, strict=False)}
    return [Standing(entry, *place_of.get(entry.id, (None, None))) for entry in entries]
