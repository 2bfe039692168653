"""The sentence that says who leads. A policy that was trained on the game is always called one."""

from pacbench._util.text import count
from pacbench.prompts.questions.views import SHOWN
from pacbench.ranking.board import Table, ranks
from pacbench.ranking.entries import Entry


def headline(table: Table) -> str:
    models = [standing.entry for standing in table.standings if standing.rank]
    general = [entry for entry in models if not entry.trained]
    trained = [entry for entry in models if entry.trained]
    where = f"on the {table.contest.clock} clock, {SHOWN[table.contest.shown]}"
    if not models:
        return "No model is ranked yet."
    if not general:
        return (
            "No general model is ranked yet. The best policy that was trained on this game, "
            f"{where}, is {_with_score(trained)}."
        )
    leader = general[0]
    among = "Among models not trained on this game, " if leader.trained is False else ""
    sentences = [f"{among}{leader.name} leads {where}, at {_score(general)}."]
    if leader.trained is None:
        sentences.append("Its author has not said whether it was trained on this game.")
    if trained:
        sentences.append(f"The best policy that was trained on it is {_with_score(trained)}.")
    return " ".join(sentences)


def _with_score(entries: list[Entry]) -> str:
    return f"{entries[0].name}, at {_score(entries)}"


def _score(entries: list[Entry]) -> str:
    ties = ranks([(entry.totals.mean, entry.totals.margin or 0) for entry in entries]).count(1) - 1
    text = f"{entries[0].totals.score_text} points a game"
    return text + (f", too close to call against {count(ties, 'other')}" if ties else "")
