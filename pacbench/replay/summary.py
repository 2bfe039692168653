# Compiled with mypyc: annotations are checked at run time.
"""The few figures of a game that a run's statistics need."""

from __future__ import annotations

from typing import NamedTuple

from pacbench.referee import ANSWER, BACKUP_CAUSES, Ending
from pacbench.replay.records import Replay, Settings


class GameSummary(NamedTuple):
    seed: int
    settings: Settings
    ending: Ending
    pellets: int
    ghosts: int
    backups: dict[str, int]  # by cause
    retried: int  # questions
    waited: int  # questions
    latencies: list[int]
    cost_usd: float | None
    served_by: list[str]
    is_cost_estimated: bool
    tokens_in: int | None
    tokens_out: int | None


def summarise(replay: Replay) -> GameSummary:
    backups = dict.fromkeys(BACKUP_CAUSES, 0)
    retried = waited = 0
    cost: float | None = None
    is_cost_whole, is_cost_estimated = True, False
    tokens_in: int | None = None
    tokens_out: int | None = None
    served_by: list[str] = []
    for decision in replay.decisions:
        reply = decision.reply
        if reply.outcome != ANSWER:
            backups[reply.outcome] += 1
        if reply.retries > 0:
            retried += 1
        if decision.wait > 0:
            waited += 1
        if reply.cost_usd is not None:
            cost = (cost or 0.0) + reply.cost_usd
            is_cost_estimated = is_cost_estimated or reply.is_cost_estimated
        elif reply.outcome == ANSWER:
            is_cost_whole = False
        if reply.tokens_in is not None:
            tokens_in = (tokens_in or 0) + reply.tokens_in
        if reply.tokens_out is not None:
            tokens_out = (tokens_out or 0) + reply.tokens_out
        if reply.served_by is not None and reply.served_by not in served_by:
            served_by.append(reply.served_by)
    return GameSummary(
        replay.seed,
        replay.settings,
        replay.ending,
        replay.pellets_eaten,
        replay.ghosts_eaten,
        backups,
        retried,
        waited,
        [decision.reply.latency_ms for decision in replay.decisions],
        cost if is_cost_whole else None,
        served_by,
        is_cost_estimated,
        tokens_in,
        tokens_out,
    )
