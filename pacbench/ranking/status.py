"""What an entry's score is worth, judging by its fresh games."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from pacbench._util.text import count
from pacbench.analysis.inflation import ENOUGH_FRESH_GAMES, FALSE_ALARM_RATE, inflation_p
from pacbench.analysis.totals import errors_in_a_margin, standard_error_of
from pacbench.game.replay.fresh import FreshNote, fingerprint
from pacbench.game.replay.records import Settings

SELF_REPORTED, CONFIRMED, CONTRADICTED = "self-reported", "confirmed", "contradicted"

_CLOSE_ENOUGH = 3 / 4  # The lesser mean, as a share of the greater.


class Scored(Protocol):
    @property
    def seed(self) -> int: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def score(self) -> int: ...
    @property
    def digest(self) -> str: ...


class Check(NamedTuple):
    """An entry's kept games, and what they come to."""

    status: str
    reason: str
    note: FreshNote
    scores: dict[int, int]  # By seed.

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    @property
    def text(self) -> str:
        return f"{self.mean:,.0f} in {count(len(self.scores), 'fresh game')}"

    def fields(self) -> dict[str, Any]:
        error, games = standard_error_of(list(self.scores.values())), len(self.scores)
        return {
            "games": games,
            "mean": self.mean,
            "margin": None if error is None else error * errors_in_a_margin(games),
            "by": self.note.by,
            "recorded": self.note.recorded,
            "reason": self.reason,
        }


def check_of(games: Sequence[Scored], fresh: Sequence[Scored], note: FreshNote) -> Check | None:
    if not fresh:
        return None
    scores = {game.seed: game.score for game in fresh}
    if note.entry != fingerprint(game.digest for game in games):
        return Check(
            SELF_REPORTED, "they were played for games that it no longer has", note, scores
        )
    for game in fresh:
        if difference := _difference(game.settings, games[0].settings):
            return Check(SELF_REPORTED, f"they had other settings: {difference}", note, scores)
    return Check(*status_of([game.score for game in games], list(scores.values())), note, scores)


def _difference(asked: Settings, recorded: Settings) -> str | None:
    """The way to the model may differ, and an older header may lack what is now settled."""
    player = replace(asked.player, provider=recorded.player.provider)
    if recorded.player.parameters is None and recorded.player.revision is None:
        player = player.settled_like(recorded.player)
    return asked._replace(player=player).difference(recorded)


def status_of(recorded: Sequence[int], fresh: Sequence[int]) -> tuple[str, str]:
    """With the reason."""
    if inflation_p(recorded, fresh) < FALSE_ALARM_RATE:
        return CONTRADICTED, "they score clearly less"
    if len(fresh) < ENOUGH_FRESH_GAMES:
        return SELF_REPORTED, f"they are fewer than {ENOUGH_FRESH_GAMES}"
    lesser, greater = sorted(map(fmean, (recorded, fresh)))
    if lesser < _CLOSE_ENOUGH * greater:
        return SELF_REPORTED, "their mean is too far from its own to confirm it"
    return CONFIRMED, "they agree with its score"
