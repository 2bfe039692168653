"""Is an entry made of other entries' games?"""

from collections import Counter
from typing import NamedTuple

from pacbench._util.text import listing
from pacbench.game.seeds import format_seeds
from pacbench.ranking.committed import BaseEntry
from pacbench.ranking.entries import Entry

_REFUSED_SHARE = 0.9
_REMARKED_SHARE = 0.5
_LONG_GAME = 50  # In decisions. Two honest models may well share a shorter one.
_LONG_OPENING = 150  # It is a copy, however the game goes on.
_MOST_LONG_GAMES = 2


class Likeness(NamedTuple):
    text: str
    is_copy: bool


def likeness(entry: Entry, rivals: list[BaseEntry]) -> Likeness | None:
    """The clock makes no difference: quick answers give the same games on both."""
    others = [each for each in rivals if each.settings.rules == entry.settings.rules]
    digests = {ending.digest for ending in entry.endings.values()}
    for other in others:
        if 2 * (shared := len(digests & other.digests)) > len(digests):
            text = f"{shared} of its games have the same digests as the entry {other.id}"
            return Likeness(text, is_copy=True)
        # A copy that plays on past the other's last death has more decisions of its own.
        taken, questions = sum(other.openings.values()), sum(other.lengths.values())
        if other.is_full and taken > _REFUSED_SHARE * questions:
            text = f"its games open with {taken:,} of the {questions:,} decisions of {other.id}"
            return Likeness(text, is_copy=True)
    share, text = _shared_openings(entry, others)
    if share > _REFUSED_SHARE:
        return Likeness(text, is_copy=True)
    sources = {seed: other.id for other in others for seed in _long_games_taken_from(other)}
    if len(sources) > _MOST_LONG_GAMES:
        whose = listing(sorted(set(sources.values())))
        text = f"{len(sources)} long games are those of {whose}, move for move"
        return Likeness(f"{text} (seeds {format_seeds(sources)})", is_copy=True)
    return Likeness(text, is_copy=False) if share > _REMARKED_SHARE else None


def _long_games_taken_from(other: BaseEntry) -> list[int]:
    return [
        seed
        for seed, shared in other.openings.items()
        if shared >= min(_LONG_OPENING, max(_LONG_GAME, _REFUSED_SHARE * other.lengths[seed]))
    ]


def _shared_openings(entry: Entry, others: list[BaseEntry]) -> tuple[float, str]:
    """Each game counts its longest opening, so that copying from several entries hides nothing."""
    sources: Counter[str] = Counter()
    for seed in entry.endings if others else ():
        length, source = max((other.openings.get(seed, 0), other.id) for other in others)
        sources[source] += length
    share = sources.total() / entry.totals.questions
    names = [name for name, length in sources.most_common(3) if 5 * length > sources.total()]
    whose = listing(names) or "several others"
    return share, f"{share:.0%} of its decisions lie in openings that it shares with {whose}"
