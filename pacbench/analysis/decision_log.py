"""A game's decisions, with where each was made."""

from collections.abc import Sequence
from typing import Any

from pacbench._util.text import last_part, shorten
from pacbench.game.referee import Reply
from pacbench.game.replay.records import MAX_DETAIL_LENGTH, MAX_SAID_LENGTH, Replay, decision_fields
from pacbench.prompts.questions.observation import place


def probabilities(reply: Reply) -> dict[str, float]:
    """The odds, scaled to add up to 1."""
    odds = reply.odds
    if not odds or (largest := max(odds.values())) == 0:
        return {}
    whole = sum(value / largest for value in odds.values())  # Scaled first, so it cannot overflow.
    return {way: round(value / largest / whole, 6) for way, value in odds.items()}


def legal_shares(reply: Reply, legal: Sequence[str]) -> dict[str, float]:
    """The odds of the legal exits alone, scaled to add up to 1."""
    shares = probabilities(reply)
    whole = sum(shares.get(way, 0) for way in legal)
    return {way: shares.get(way, 0) / whole for way in legal} if whole else {}


def decision_log(replay: Replay) -> list[dict[str, Any]]:
    """`waited` is less than `wait`, or `moved` false, where the life or the game ended first."""
    next_ticks = [*(decision.tick for decision in replay.decisions[1:]), replay.ending.ticks]
    return [
        {
            "decision": index,
            **decision_fields(decision),
            **_bounded_notes(decision.reply),
            **place(referee.game.pacman),
            "score": referee.game.score,
            "legal": referee.legal(),
            "probabilities": probabilities(decision.reply),
            "waited": min(decision.wait, next_ticks[index] - decision.tick),
            "moved": next_ticks[index] > decision.tick + decision.wait,
        }
        for index, (referee, decision) in enumerate(replay.questions())
    ]


def _bounded_notes(reply: Reply) -> dict[str, str]:
    """A replay may hold longer ones than any recorder writes."""
    notes = {
        "served_by": shorten(reply.served_by or "", MAX_DETAIL_LENGTH),
        "said": last_part(reply.said or "", MAX_SAID_LENGTH),
    }
    return {key: note for key, note in notes.items() if note}
