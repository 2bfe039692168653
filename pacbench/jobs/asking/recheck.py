"""Is this still the player that gave the answers so far?"""

from collections.abc import Sequence

from pacbench.game.referee import ANSWER
from pacbench.jobs.asking.consistency import Ask, Consistency, Evidence, examine
from pacbench.jobs.asking.recorded import Recorded, answers_differ

QUESTIONS = 5
FEW_QUESTIONS = 2  # For a job on a budget, which may be resumed many times.

_ROUNDS = 4


async def gave_these_answers(ask: Ask, pool: Sequence[Recorded], size: int) -> bool:
    _, evidence = await recheck(ask, pool, size)
    may_be_noise = evidence.finding is Consistency.UNSETTLED and evidence.odd_answers > 0
    return evidence.finding is Consistency.CONSISTENT or may_be_noise


async def recheck(ask: Ask, pool: Sequence[Recorded], size: int) -> tuple[int, Evidence]:
    """How many of the first answers have changed. A change is looked into, as it may be noise."""
    replies = [await ask(question.referee) for question in pool[:size]]
    changed = sum(
        reply.outcome == ANSWER and answers_differ(reply, decision.reply, referee)
        for (referee, decision), reply in zip(pool, replies, strict=False)
    )
    if not changed:
        return 0, Evidence()
    return changed, await examine(ask, pool, replies, _ROUNDS, is_frugal=True)
