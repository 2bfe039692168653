"""Is the model behind the endpoint still the one that played the games so far?"""

from collections.abc import Callable, Sequence
from typing import Any

from pacbench.analysis.asking import Recorded, answers_differ, sample_questions
from pacbench.analysis.consistency import Ask, Consistency, Evidence, examine
from pacbench.analysis.decision_log import probabilities
from pacbench.errors import PacbenchError
from pacbench.recording.journal import UnfinishedGame
from pacbench.recording.output import Output
from pacbench.referee import ANSWER, Reply

_QUESTIONS = 5
_QUESTIONS_BEFORE_RENAMING = 30
_POOL = 100
_ROUNDS = 4


class ChangedModelError(PacbenchError):
    """Running the same command again will not help."""


async def recheck_finished(
    ask: Ask, output: Output, has_more_to_play: bool, say: Callable[[str], None]
) -> None:
    """Raises ChangedModelError rather than mix two models' games, or rename the old one's."""
    some = list(output.existing.items())[:_QUESTIONS]
    pool = sample_questions({str(output.path_of(seed)): game for seed, game in some}, _POOL, 0)
    size = _QUESTIONS_BEFORE_RENAMING if output.would_rename else _QUESTIONS
    changed, evidence = await _recheck(ask, pool, size)
    finding = evidence.finding
    if finding is Consistency.CONSISTENT:
        return
    news = (
        f"the endpoint now answers {changed} of {min(size, len(pool))} recorded questions "
        f"differently, so the games in {output.path} seem to be another model's. To replace them, "
        f"delete {output.path} and run the same command; to keep both, use another --out and --name"
    )
    if output.would_rename or (has_more_to_play and finding is Consistency.CONTRADICTED):
        raise ChangedModelError(news)
    say(f"Warning: {news}.")


def signature(warm_up: Sequence[Reply]) -> list[Any]:
    """The warm-up's answers, which are bought on every start anyway."""
    return [
        [reply.choice, {way: round(odds, 1) for way, odds in probabilities(reply).items()}]
        for reply in warm_up
    ]


async def are_its_own(ask: Ask, games: Sequence[UnfinishedGame], warm_up: Sequence[Reply]) -> bool:
    """Their questions are asked again only if the warm-up's answers have changed."""
    if all(game.warm_up == signature(warm_up) for game in games):
        return True
    pool = []
    for game in games:
        referee = game.settings.referee(game.referee.game.seed)
        for decision in game.referee.decisions:
            if decision.reply.outcome == ANSWER:
                pool.append(Recorded(referee.clone(), decision))
            referee.play(decision.reply)
    return await gave_these_answers(ask, pool[-_POOL:])


async def gave_these_answers(ask: Ask, pool: Sequence[Recorded]) -> bool:
    _, evidence = await _recheck(ask, pool, _QUESTIONS)
    may_be_noise = evidence.finding is Consistency.UNSETTLED and evidence.odd_answers > 0
    return evidence.finding is Consistency.CONSISTENT or may_be_noise


async def _recheck(ask: Ask, pool: Sequence[Recorded], size: int) -> tuple[int, Evidence]:
    """A difference is looked into, as it may be only the noise of a model that samples."""
    replies = [await ask(question.referee) for question in pool[:size]]
    changed = sum(
        reply.outcome == ANSWER and answers_differ(reply, decision.reply, referee)
        for (referee, decision), reply in zip(pool, replies, strict=False)
    )
    if not changed:
        return 0, Evidence()
    return changed, await examine(ask, pool, replies, _ROUNDS)
