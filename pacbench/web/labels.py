"""The labels on the site, each with the sentence that a tap or a key shows."""

from typing import NamedTuple

from pacbench.game.replay.fresh import FILES, PROVIDER, URL, WEIGHTS
from pacbench.game.replay.overrides import OVERRIDES
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.rulebook import RULEBOOKS, explained
from pacbench.player_settings import HISTORY, NOTES
from pacbench.ranking.board import AGENT_NOTE, TableKey
from pacbench.ranking.entries import MODEL, Entry
from pacbench.ranking.formats import VIA_LABELS


class Label(NamedTuple):
    text: str
    meaning: str

    @property
    def title(self) -> str:
        return self.text[0].upper() + self.text[1:]


_VIAS = {
    WEIGHTS: "A maintainer loaded the model's public weights, and ran them.",
    PROVIDER: "A maintainer called a named provider, at the provider's own address.",
    FILES: "A maintainer ran the model from files that may not be public.",
    URL: "A maintainer called an address that its author gave. Anything could be behind that, a "
    "search or a person included.",
}
_MEANINGS = {
    "trained": "Its author says that the model learnt from this game. Nothing can check that.",
    "training not stated": "Its author has not said whether the model learnt from this game.",
    "assisted": "The model had text or tools of its author's own, such as a system prompt. Its "
    "entry's page shows them in full.",
    "confirmed": "A maintainer had the model play at least 100 fresh games, on seeds that nobody "
    "could foresee. This score is theirs, and they do not contradict the author's own.",
    "self-reported": "The author's own games earn this score, but no maintainer has yet repeated "
    "it in 100 games on unseen seeds.",
    "contradicted": "On unseen seeds, the model scored clearly less than its author's games did. "
    "It has no rank.",
    "contradicted before": "Earlier games of this entry were contradicted, and then replaced.",
    "many retries": "More than 5% of its questions were asked again, off the clock. A server could "
    "use that to gain time.",
    "access unknown": "The audit of this entry does not say how the model was reached, so "
    "anything could have played its fresh games.",
    "baseline": "A player that ran inside the recorder. It is there for scale, and has no rank.",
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
        "The model is told what lies down each exit, with warnings. The full view adds the maze, "
        "and the routes view does not.",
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
    cautions = {
        "assisted": entry.assistance,
        "contradicted-before": entry.replaced,
        "many-retries": entry.totals.high_retry_rate,
    }
    applying = [key for key, applies in cautions.items() if applies]
    return memory_labels(entry.settings.player) + applying + entry.overrides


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
