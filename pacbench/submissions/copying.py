"""Is an entry made of other authors' games?"""

from collections import Counter
from typing import NamedTuple

from pacbench.submissions.committed import Rival
from pacbench.submissions.entries import Entry
from pacbench.text import listing

_REFUSED_SHARE = 0.9
_REMARKED_SHARE = 0.5


class Likeness(NamedTuple):
    text: str
    is_copy: bool


def likeness(entry: Entry, others: list[Rival]) -> Likeness | None:
    """A copy on the other clock is only remarked on: one model may well be entered on both."""
    same_clock = [other for other in others if other.settings.clock == entry.settings.clock]
    digests = {ending.digest for ending in entry.endings.values()}
    for other in same_clock:
        if 2 * (shared := len(digests & other.digests)) > len(digests):
            text = f"{shared} of its games have the same digests as the entry {other.id}"
            return Likeness(text, is_copy=True)
        # A copy that plays on past the other's last death has more decisions of its own.
        if (
            other.is_full
            and (taken := sum(other.openings.values())) > _REFUSED_SHARE * other.questions
        ):
            text = (
                f"its games open with {taken:,} of the {other.questions:,} decisions of {other.id}"
            )
            return Likeness(text, is_copy=True)
    share, text = _shared_openings(entry, same_clock)
    if share > _REFUSED_SHARE:
        return Likeness(text, is_copy=True)
    share, text = _shared_openings(entry, others)
    return Likeness(text, is_copy=False) if share > _REMARKED_SHARE else None


def _shared_openings(entry: Entry, others: list[Rival]) -> tuple[float, str]:
    """Each game counts its longest opening, so that copying from several entries hides nothing."""
    sources: Counter[str] = Counter()
    for seed in entry.endings if others else ():
        length, source = max((other.openings.get(seed, 0), other.id) for other in others)
        sources[source] += length
    share = sources.total() / entry.totals.questions
    names = [name for name, length in sources.most_common(3) if 5 * length > sources.total()]
    whose = listing(names) or "several others"
    return share, f"{share:.0%} of its decisions lie in openings that it shares with {whose}"
