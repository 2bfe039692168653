"""What an entry's score is worth, judging by its fresh games."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, Protocol, Self

from pacbench._util.text import count
from pacbench.analysis.comparison import FALSE_ALARM_RATE, inflation_p
from pacbench.analysis.totals import errors_in_a_margin, standard_error_of
from pacbench.game.replay.fresh import FreshNote, fingerprint
from pacbench.game.replay.records import Settings

SELF_REPORTED, CONFIRMED, CONTRADICTED = "self-reported", "confirmed", "contradicted"
OWN, FRESH = "own", "fresh"  # The games that an entry is ranked on.
GAMES_TO_RANK_ON = 100


class Scored(Protocol):
    @property
    def seed(self) -> int: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def score(self) -> int: ...
    @property
    def digest(self) -> str: ...


class Score(NamedTuple):
    mean: float
    margin: float | None  # One game has none.

    @classmethod
    def of(cls, scores: Sequence[int]) -> Self:
        error = standard_error_of(scores)
        return cls(
            fmean(scores), None if error is None else error * errors_in_a_margin(len(scores))
        )

    @property
    def text(self) -> str:
        return f"{self.mean:,.0f}" + ("" if self.margin is None else f" ± {self.margin:,.0f}")


class Confirmation(NamedTuple):
    """An entry's kept games, and what they come to."""

    status: str
    reason: str
    note: FreshNote
    scores: dict[int, int]  # By seed.
    is_ranked_on: bool = False

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    @property
    def score(self) -> Score:
        return Score.of(list(self.scores.values()))

    @property
    def text(self) -> str:
        return f"{self.mean:,.0f} in {count(len(self.scores), 'fresh game')}"

    def fields(self) -> dict[str, Any]:
        return {
            "games": len(self.scores),
            **self.score._asdict(),
            "by": self.note.by,
            "recorded": self.note.recorded,
            "reason": self.reason,
            "via": self.note.via,
        }


class Replaced(NamedTuple):
    """Games that an entry once had, and the fresh ones that contradicted them."""

    own_mean: float
    check: Confirmation

    @property
    def text(self) -> str:
        note = self.check.note
        return (
            f"It once claimed {self.own_mean:,.0f}, and on {note.recorded} {note.by} got "
            f"{self.check.text}, which contradicted that. Those games were then replaced."
        )

    def fields(self) -> dict[str, Any]:
        return {"own_mean": self.own_mean, "fresh": self.check.fields()}


def confirmation_of(
    games: Sequence[Scored], fresh: Sequence[Scored], note: FreshNote
) -> Confirmation | None:
    if not fresh:
        return None
    scores = {game.seed: game.score for game in fresh}
    if note.entry != fingerprint(game.digest for game in games):
        return Confirmation(
            SELF_REPORTED, "they were played for games that it no longer has", note, scores
        )
    for game in fresh:
        if difference := _difference(game.settings, games[0].settings):
            return Confirmation(
                SELF_REPORTED, f"they had other settings: {difference}", note, scores
            )
    status, reason = status_of([game.score for game in games], list(scores.values()))
    # They are played in the order of the draw, so a gap means that a game was taken out.
    is_whole = set(scores) == set(note.seeds[: len(scores)])
    if status == CONFIRMED and not is_whole:
        return Confirmation(SELF_REPORTED, "some of them are missing", note, scores)
    return Confirmation(status, reason, note, scores, is_whole and len(scores) >= GAMES_TO_RANK_ON)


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
    if len(fresh) < GAMES_TO_RANK_ON:
        return SELF_REPORTED, f"they are fewer than {GAMES_TO_RANK_ON}"
    return CONFIRMED, "they are enough to rank it on"
