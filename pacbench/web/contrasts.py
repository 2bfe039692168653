"""What two entries of one model show together: the worth of the hints, or a new maze's cost."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pacbench._util.text import listing
from pacbench.analysis.comparison import difference_of
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.prompts.questions.views import HINTS
from pacbench.ranking.board import TableKey
from pacbench.ranking.entries import Entry
from pacbench.ranking.status import CONFIRMED, CONTRADICTED

_WITHOUT_MEANING = ("view", "parameters")  # The warm-up settles the second anew for each view.


class Contrast(NamedTuple):
    easier: Entry
    harder: Entry
    text: str
    caveats: list[str]


class _Words(NamedTuple):
    helped: str
    hurt: str
    unsettled: str


def worth_of_hints(entries: Sequence[Entry]) -> list[Contrast]:
    def are_a_pair(one: TableKey, other: TableKey) -> bool:
        return one.shown == HINTS != other.shown and one.rules == other.rules

    words = _Words(
        "The hints were worth {} points a game to it.",
        "It scored {} points a game more without the hints.",
        "These games do not show that the hints made a difference. With them, it scored {} "
        "points {}.",
    )
    return [_contrast(*pair, words) for pair in _pairs(entries, are_a_pair)]


def cost_of_new_mazes(entries: Sequence[Entry]) -> list[Contrast]:
    def are_a_pair(one: TableKey, other: TableKey) -> bool:
        return one.rules == DEFAULT_RULES != other.rules and one.shown == other.shown

    words = _Words(
        "New mazes cost it {} points a game.",
        "It scored {} points a game more in new mazes.",
        "These games do not show that new mazes made a difference. In the arcade's, it scored {} "
        "points {}.",
    )
    return [_contrast(*pair, words) for pair in _pairs(entries, are_a_pair)]


def _pairs(
    entries: Sequence[Entry], are_a_pair: Callable[[TableKey, TableKey], bool]
) -> Iterator[tuple[Entry, Entry]]:
    """On one clock if it can be. A contradicted score would make any difference false."""
    sound = [(TableKey.of(each.settings), each) for each in entries if each.status != CONTRADICTED]
    for hard, harder in sound:
        found = [
            pair for pair in sound if pair[0].agent == hard.agent and are_a_pair(pair[0], hard)
        ]
        if found:
            yield min(found, key=lambda pair: pair[0].clock != hard.clock)[1], harder


def _ranked_scores(entry: Entry) -> dict[int, int]:
    if entry.check and entry.check.is_ranked_on:
        return entry.check.scores
    return {seed: ending.score for seed, ending in entry.endings.items()}


def _contrast(easier: Entry, harder: Entry, words: _Words) -> Contrast:
    may_pair = easier.settings.rules == harder.settings.rules
    found = difference_of(_ranked_scores(easier), _ranked_scores(harder), may_pair=may_pair)
    assert found.interval is not None
    gap = found.difference
    figure = f"{abs(gap):,.0f} ± {found.interval[1] - gap:,.0f}"
    if found.is_real:
        text = (words.helped if gap > 0 else words.hurt).format(figure)
    else:
        text = words.unsettled.format(figure, "more" if gap >= 0 else "less")
    return Contrast(easier, harder, text, list(_caveats(easier, harder)))


def _caveats(one: Entry, other: Entry) -> Iterator[str]:
    first, second = (
        each.settings.player.header() | {"clock": each.settings.clock, "training": each.trained}
        for each in (one, other)
    )
    keys = [key for key in first | second if first.get(key) != second.get(key)]
    if keys := [key.replace("_", " ")[:30] for key in keys if key not in _WITHOUT_MEANING][:8]:
        yield f"The two entries also differ in their {listing(keys)}, which may play a part."
    if any(each.status != CONFIRMED for each in (one, other)):
        yield "That rests on a self-reported score."
