"""What the site says of its models: the overview's rows, the headline, and their contrasts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pacbench._util.text import count
from pacbench.analysis.comparison import Difference, difference_of
from pacbench.game.replay.fresh import URL
from pacbench.game.replay.player_info import BOT
from pacbench.game.rulebook import DEFAULT_RULES, RULEBOOKS
from pacbench.prompts.questions.views import SHOWN
from pacbench.ranking.board import Standing, Table, TableKey, ranks
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONFIRMED, CONTRADICTED
from pacbench.web.addresses import identity
from pacbench.web.labels import origin_labels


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

    @property
    def is_alike(self) -> bool:
        """Whether its entries agree on what it is, so that the row can say that once."""
        return all(origin_labels(entry) == origin_labels(self.first) for entry in self.entries)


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
    """Says where a mean score lies among the bots. The bar beside it shows the margin."""
    above = [bot.name for bot in bots if bot.score.mean > entry.score.mean][-1:]
    below = [bot.name for bot in bots if bot.score.mean < entry.score.mean][:1]
    if level := [bot.name for bot in bots if bot.score.mean == entry.score.mean]:
        return f"level with {level[0]}"
    if above and below:
        return f"between {below[0]} and {above[0]}"
    return "below every baseline" if above else "above every baseline" if below else ""


def featured_seeds(entry: Entry) -> dict[str, int]:
    seeds = sorted(entry.endings, key=lambda seed: (-entry.endings[seed].score, seed))
    return {"best": seeds[0], "median": seeds[len(seeds) // 2], "worst": seeds[-1]}


def _ranked(table: Table) -> list[Entry]:
    return [standing.entry for standing in table.standings if standing.rank]


def front_headline(tables: Sequence[Table]) -> str:
    """Returns the headline of the table that has the most trustworthy leader."""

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
    """Says who leads one table, with the caveats that a reader needs."""
    ranked, key = _ranked(table), table.key
    where = "among agents, " * key.agent
    where += f"on the {key.clock} clock, {SHOWN[key.shown]}"
    where += "" if key.rules == DEFAULT_RULES else f", in {RULEBOOKS[key.rules].label}"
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
        sentences.append(f"The best {kind}policy that was trained on it is {best}.")
        sentences += _caveats(trained[0])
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
    elif entry.confirmation and entry.confirmation.note.via == URL:
        caveats.append("It was confirmed at its author's URL, and anything could be behind that.")
    return caveats


def _score(entries: list[Entry]) -> str:
    ties = ranks([(entry.score.mean, entry.score.margin or 0) for entry in entries]).count(1) - 1
    text = f"{entries[0].score.text} points a game"
    return text + (f", too close to call against {count(ties, 'other')}" if ties else "")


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
    if entry.confirmation and entry.confirmation.is_ranked_on:
        return entry.confirmation.scores
    return {seed: ending.score for seed, ending in entry.endings.items()}


def _other_differences(one: Entry, other: Entry) -> list[str]:
    first, second = (
        each.settings.player.header() | {"clock": each.settings.clock, "training": each.trained}
        for each in (one, other)
    )
    keys = [key for key in first | second if first.get(key) != second.get(key)]
    expected = ["view", "parameters"]  # The warm-up settles the parameters anew for each view.
    expected += ["memory"] * (one.settings.player.remembers != other.settings.player.remembers)
    return [key.replace("_", " ")[:30] for key in keys if key not in expected][:8]
