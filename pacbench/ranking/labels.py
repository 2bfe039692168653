"""The labels on entries and conditions, each with the sentence that explains it."""

from typing import NamedTuple

from pacbench._util.text import count
from pacbench.game.replay.fresh import FILES, PROVIDER, URL, WEIGHTS
from pacbench.game.replay.overrides import OVERRIDES
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.rulebook import RULEBOOKS, explained
from pacbench.player_settings import HISTORY, NOTES
from pacbench.ranking.board import AGENT_NOTE, TableKey
from pacbench.ranking.entries import MODEL, Entry
from pacbench.ranking.status import CONFIRMED


class Label(NamedTuple):
    text: str
    meaning: str

    @property
    def title(self) -> str:
        return self.text[0].upper() + self.text[1:]


_MOST_MARKS = 2
VIA_LABELS = {
    WEIGHTS: "public weights",
    PROVIDER: "provider's API",
    FILES: "local files",
    URL: "author's URL",
}
_VIAS = {
    WEIGHTS: "A maintainer loaded the model's public weights, and ran them.",
    PROVIDER: "A maintainer called a named provider, at the provider's own address.",
    FILES: "A maintainer ran the model from files that may not be public.",
    URL: "A maintainer called an address that its author gave. Anything could be behind that, a "
    "search or a person included.",
}
_MEANINGS = {
    "trained": "Its author says that the model learnt from this game. It has had practice that a "
    "general model has not, so its score says nothing of its skill at anything else.",
    "training not stated": "Its author has not said whether the model learnt from this game.",
    "assisted": "The model had text or tools of its author's own, such as a system prompt. The "
    "others had no such help, so some of the score may be the author's.",
    "confirmed": "A maintainer had the model play at least 100 fresh games, on seeds that nobody "
    "could foresee. The score is the mean of those games.",
    "self-reported": "The score is from the author's own games, and no maintainer has confirmed "
    "it on unseen seeds. So it changes the rank of no confirmed entry.",
    "contradicted": "On unseen seeds, the model scored clearly less than its author's games did. "
    "It has no rank.",
    "many retries": "More than 5% of its questions were asked again, off the clock. A server could "
    "use that to gain time.",
    "memory lost": "Its server lost an agent's memory during a game, and a new agent went on from "
    "where Pac-Man stood.",
    "saw more": "This baseline had something that the models here did not, such as hints, or "
    "copies of the game to try moves on.",
    "access unknown": "The audit of this entry does not say how the model was reached, so "
    "anything could have played its fresh games.",
    "baseline": "A simple program that is there for scale. It has no rank.",
    "human": "A person played. Such games are never ranked.",
    "among agents": AGENT_NOTE,
    "agent": "Its author's own program, which remembers its game, and may use any prompts and "
    "tools.",
    "with history": "pacbench sent the model its last 4 to 8 questions and moves, and what "
    "followed them, before each new question.",
    "with notes": "The model wrote a note of up to 2,000 bytes before each move, and pacbench gave "
    "it back at the next turn.",
}
LABELS = {
    **{label.replace(" ", "-"): Label(label, meaning) for label, meaning in _MEANINGS.items()},
    **{via: Label(VIA_LABELS[via], meaning) for via, meaning in _VIAS.items()},
    **{name: Label(*override) for name, override in OVERRIDES.items()},
    **{rules: Label(row.label, explained(rules)) for rules, row in RULEBOOKS.items()},
    "hints": Label(
        "with hints",
        "The model is told what lies down each exit, with warnings. It may also get the maze.",
    ),
    "maze": Label(
        "bare text",
        "The model gets the maze as text, with no hints, and must find the paths and the dangers.",
    ),
    "image": Label(
        "a picture", "The model gets one picture of the maze, and must find everything in it."
    ),
    "fog": Label(
        "in fog",
        "The model gets the maze as text, but only the tiles within seven columns and rows of "
        "Pac-Man. It must explore, and a memory helps.",
    ),
    "realtime": Label(
        "realtime clock",
        "The ghosts move while a model thinks, once the time of the corridor before is used up. "
        "After two seconds a weak backup rule moves for it. So speed counts.",
    ),
    "paused": Label(
        "paused clock",
        "The ghosts wait for each answer, for 30 seconds to 10 minutes as the entry chose. This "
        "scores judgement alone.",
    ),
}
SHADE = "The grey shade covers what Pac-Man could not see."


def origin_labels(entry: Entry) -> list[str]:
    """Returns the labels that say what kind of player this is."""
    if entry.kind != MODEL:
        return [entry.kind, *["trained"] * bool(entry.trained)]
    return {True: ["trained"], False: [], None: ["training-not-stated"]}[entry.trained]


def memory_labels(player: PlayerInfo) -> list[str]:
    """Returns the label that says how a player remembers its game, if it does."""
    memories = [f"with-{kind}" for kind in (HISTORY, NOTES) if kind == player.memory]
    return ["agent"] if player.agent else memories


def caution_labels(entry: Entry) -> list[str]:
    fresh = entry.confirmation
    cautions = {
        "assisted": entry.assistance,
        "memory-lost": entry.totals.new_agents,
        "many-retries": entry.totals.high_retry_rate or (fresh and fresh.has_many_retries),
    }
    return [key for key, applies in cautions.items() if applies] + entry.totals.overrides


def marks_of(entry: Entry, table: TableKey | None = None) -> list[str]:
    """Returns the labels that matter most, for its row in a ranking. Its own page has them all."""
    if entry.kind != MODEL:
        return ["saw-more"] if table and entry.bot and entry.bot.saw_more(table.shown) else []
    marks = [entry.status] if entry.status != CONFIRMED else []
    marks += ["trained"] if entry.trained else []
    marks += caution_labels(entry)
    is_at_a_url = entry.confirmation and entry.confirmation.note.via == URL
    marks += (
        [URL] if is_at_a_url and entry.status == CONFIRMED and not entry.is_the_projects_own else []
    )
    marks += ["training-not-stated"] if entry.trained is None else []
    return marks[:_MOST_MARKS]


def text_of(key: str, entry: Entry | None = None) -> str:
    """Returns a label's text, with how often it applies to the entry, where that is counted."""
    if entry and key == "memory-lost":
        return f"{LABELS[key].text} {count(entry.totals.new_agents, 'time')}"
    return LABELS[key].text


def status_labels(entry: Entry) -> list[str]:
    if entry.kind != MODEL and not entry.confirmation:
        return []
    return [
        entry.status,
        *([entry.confirmation.note.via or "access-unknown"] if entry.confirmation else []),
    ]


def condition_labels(key: TableKey) -> list[str]:
    return [*["among-agents"] * key.agent, key.rules, key.shown, key.clock]


def condition_name(key: TableKey) -> str:
    first, *others = (LABELS[name] for name in condition_labels(key))
    return ", ".join([first.title, *(label.text for label in others)])
