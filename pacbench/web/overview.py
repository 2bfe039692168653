"""The front page's grid: a row for each model, and a column for each condition."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pacbench._util.text import count
from pacbench.game.replay.fresh import URL
from pacbench.game.replay.manifest import name_key
from pacbench.game.replay.player_info import BOT
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.prompts.questions.views import SHOWN
from pacbench.ranking.board import Standing, Table, TableKey, ranks
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONFIRMED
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


def _ranked(table: Table) -> list[Entry]:
    return [standing.entry for standing in table.standings if standing.rank]


def front_headline(tables: Sequence[Table]) -> str:
    def claim(table: Table) -> tuple[bool, bool]:
        claims = ((each.status == CONFIRMED, not each.trained) for each in _ranked(table))
        return max(claims, default=(False, False))

    if not (candidates := [table for table in tables if _ranked(table)]):
        return "No model is ranked yet."
    table = max(candidates, key=claim)
    if claim(table)[1]:
        return headline(table)
    has_general = any(not entry.trained for each in tables for entry in _ranked(each))
    return f"No general model is {'confirmed' if has_general else 'ranked'} yet. {headline(table)}"


def headline(table: Table) -> str:
    """Of that table alone."""
    ranked, contest = _ranked(table), table.contest
    where = "among agents, " * contest.agent
    where += f"on the {contest.clock} clock, {SHOWN[contest.shown]}"
    where += "" if contest.rules == DEFAULT_RULES else ", in new mazes"
    if not ranked:
        return "No model is ranked here."
    models = [entry for entry in ranked if entry.status == CONFIRMED] or ranked
    general = [entry for entry in models if not entry.trained]
    trained = [entry for entry in models if entry.trained]
    kind = "confirmed " if len(models) < len(ranked) else ""
    group = general or trained
    leader = group[0]
    if len(ranked) == 1:
        aside = ", which was trained on this game," if trained else ""
        first = f"{leader.name}{aside} is the only model ranked {where}, at {_score(group)}."
    elif not general:
        first = (
            f"The best {kind}policy that was trained on this game, {where}, is {leader.name}, at "
            f"{_score(group)}."
        )
    else:
        scope = " not trained on this game" if leader.trained is False else ""
        scope = scope or (" not marked as trained on this game" if trained else "")
        among = f"Among {kind}models{scope}, " if kind or scope else ""
        first = f"{among}{leader.name} leads {where}, at {_score(group)}."
    sentences = [first, *_against_chance(leader, table), *_caveats(leader)]
    if leader.trained is None:
        sentences.append("Its author has not said whether it was trained on this game.")
    if general and trained:
        best = f"{trained[0].name}, at {_score(trained)}"
        sentences += [
            f"The best {kind}policy that was trained on it is {best}.",
            *_caveats(trained[0]),
        ]
    return " ".join(sentences)


def _against_chance(entry: Entry, table: Table) -> list[str]:
    return [
        f"Random play scores more, at {bot.score.text}."
        for bot in bots_in(table.standings)
        if bot.settings.player.model == "random" and bot.score.mean > entry.score.mean
    ][:1]


def _caveats(entry: Entry) -> list[str]:
    caveats = ["It was assisted by its author."] if entry.assistance else []
    if entry.status != CONFIRMED:
        caveats.append("That score is self-reported.")
    elif entry.check and entry.check.note.via == URL:
        caveats.append("It was confirmed at its author's URL, and anything could be behind that.")
    return caveats


def _score(entries: list[Entry]) -> str:
    ties = ranks([(entry.score.mean, entry.score.margin or 0) for entry in entries]).count(1) - 1
    text = f"{entries[0].score.text} points a game"
    return text + (f", too close to call against {count(ties, 'other')}" if ties else "")
