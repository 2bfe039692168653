"""An entry's status: whether its fresh games confirm or contradict its score."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

from pacbench._util.text import count
from pacbench.analysis.comparison import FALSE_ALARM_RATE, inflation_p
from pacbench.analysis.totals import HIGH_RETRY_RATE, Score
from pacbench.game.replay.batch import Claims
from pacbench.game.replay.fresh import FreshNote, fingerprint
from pacbench.game.replay.records import Settings
from pacbench.game.replay.summary import GameSummary

SELF_REPORTED, CONFIRMED, CONTRADICTED = "self-reported", "confirmed", "contradicted"
GAMES_TO_RANK_ON = 100

Games = Sequence[GameSummary | Claims]


class Confirmation(NamedTuple):
    """The scores of an entry's fresh games, and the status that they give it."""

    status: str
    reason: str
    note: FreshNote
    scores: dict[int, int]  # By seed.
    is_ranked_on: bool = False
    has_many_retries: bool = False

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


def confirmation_of(games: Games, fresh: Games, note: FreshNote) -> Confirmation | None:
    if not fresh:
        return None
    scores = {game.seed: game.score for game in fresh}
    if note.entry != fingerprint(game.digest for game in games):
        reason = "they were played for games that it no longer has"
        return Confirmation(SELF_REPORTED, reason, note, scores)
    for game in fresh:
        if difference := _difference(game.settings, games[0].settings):
            reason = f"they had other settings: {difference}"
            return Confirmation(SELF_REPORTED, reason, note, scores)
    # After a gap in the order of the draw, the games that are there may be just the short ones.
    in_order = [scores[seed] for seed in takewhile(scores.__contains__, note.seeds)]
    status, reason = status_of([game.score for game in games], in_order)
    is_complete = len(in_order) == len(scores)
    if status != CONTRADICTED and not is_complete:
        return Confirmation(SELF_REPORTED, "some of them are missing", note, scores)
    if status == CONFIRMED and (retry_rate := _retry_rate(fresh)) > HIGH_RETRY_RATE:
        reason = f"{retry_rate:.1%} of their questions were retried, which is too many"
        return Confirmation(SELF_REPORTED, reason, note, scores, has_many_retries=True)
    if status == CONFIRMED and note.model_changed:
        return Confirmation(SELF_REPORTED, "the model changed while it played them", note, scores)
    is_ranked_on = is_complete and len(scores) >= GAMES_TO_RANK_ON
    return Confirmation(status, reason, note, scores, is_ranked_on)


def _retry_rate(games: Games) -> float:
    return sum(game.retried for game in games) / sum(game.decisions for game in games)


def _difference(asked: Settings, recorded: Settings) -> str | None:
    """Names a setting that differs, except the provider and what an older header left out."""
    player = replace(asked.player, provider=recorded.player.provider)
    if recorded.player.parameters is None and recorded.player.revision is None:
        player = player.settled_like(recorded.player)
    return asked._replace(player=player).difference(recorded)


def status_of(recorded: Sequence[int], fresh: Sequence[int]) -> tuple[str, str]:
    """Returns the status that the fresh scores give, and the reason for it."""
    if fresh and inflation_p(recorded, fresh) < FALSE_ALARM_RATE:
        return CONTRADICTED, "they score clearly less"
    if len(fresh) < GAMES_TO_RANK_ON:
        return SELF_REPORTED, f"they are fewer than {GAMES_TO_RANK_ON}"
    return CONFIRMED, "they are enough to rank it on"
