"""The sentences that say who leads.

The leader is a confirmed entry wherever there is one, and every mark on it is spelt out.
"""

from collections.abc import Sequence

from pacbench._util.text import count
from pacbench.game.replay.fresh import URL
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.prompts.questions.views import SHOWN
from pacbench.ranking.board import Table, ranks
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONFIRMED


def _contenders(table: Table) -> list[Entry]:
    models = [standing.entry for standing in table.standings if standing.rank]
    return [entry for entry in models if entry.status == CONFIRMED] or models


def front_headline(tables: Sequence[Table]) -> str:
    proven = (each for each in tables if any(e.status == CONFIRMED for e in _contenders(each)))
    return headline(next(proven, tables[0]))


def headline(table: Table) -> str:
    models, contest = _contenders(table), table.contest
    general = [entry for entry in models if not entry.trained]
    trained = [entry for entry in models if entry.trained]
    where = f"on the {contest.clock} clock, {SHOWN[contest.shown]}"
    where += "" if contest.rules == DEFAULT_RULES else ", in new mazes"
    if not models:
        return "No model is ranked yet."
    kind = "confirmed " if len(models) < sum(bool(row.rank) for row in table.standings) else ""
    if not general:
        return (
            f"No general model is {kind or 'ranked '}yet. The best {kind}policy that was trained "
            f"on this game, {where}, is {_with_score(trained)}.{_caveats(trained[0])}"
        )
    leader = general[0]
    among = f"Among {kind}models not trained on this game, " if leader.trained is False else ""
    among = among or (f"Among {kind}models, " if kind else "")
    sentences = [f"{among}{leader.name} leads {where}, at {_score(general)}.{_caveats(leader)}"]
    if leader.trained is None:
        sentences.append("Its author has not said whether it was trained on this game.")
    if trained:
        sentences.append(f"The best {kind}policy that was trained on it is {_with_score(trained)}.")
    return " ".join(sentences)


def leader_line(table: Table) -> str:
    """A shorter one, for a table that is folded away."""
    if not (models := _contenders(table)):
        return "No model is ranked here."
    best = models[0]
    aside = ", which was trained on this game," if best.trained else ""
    kind = "confirmed " if best.status == CONFIRMED else ""
    return f"{best.name}{aside} has the best {kind}score, {best.score.text}.{_caveats(best)}"


def _caveats(entry: Entry) -> str:
    text = " It was assisted by its author." if entry.assistance else ""
    if entry.status != CONFIRMED:
        return f"{text} That score is self-reported."
    if entry.check and entry.check.note.via == URL:
        return f"{text} It was confirmed at its author's URL, and anything could be behind that."
    return text


def _with_score(entries: list[Entry]) -> str:
    return f"{entries[0].name}, at {_score(entries)}"


def _score(entries: list[Entry]) -> str:
    ties = ranks([(entry.score.mean, entry.score.margin or 0) for entry in entries]).count(1) - 1
    text = f"{entries[0].score.text} points a game"
    return text + (f", too close to call against {count(ties, 'other')}" if ties else "")
