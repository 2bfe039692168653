"""The untimed questions before a job, which show that a model can answer, and how quickly."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.errors import EndpointError
from pacbench.game.referee import ANSWER, INVALID, PAUSED, TIMEOUT, Referee, Reply
from pacbench.game.replay.records import LONGEST_RANKED_DEADLINE_MS, Settings
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.players.spending import Meter

_QUESTIONS = 3  # A model may refuse one question and still be worth recording.
_MOST_QUESTIONS = 8  # For one that writes, and has been unclear so far.


class WarmUp(NamedTuple):
    """It has no replies for a player that needs none."""

    replies: list[Reply]
    control: Referee | None = None  # The last question that was answered.
    questions: Sequence[Referee] = ()

    @property
    def latency_ms(self) -> int:
        """Of a warm answer."""
        return min((each.latency_ms for each in self.replies if each.outcome == ANSWER), default=0)

    @property
    def slowest_ms(self) -> int:
        """Without the first, which may have waited for the model to load."""
        return max(reply.latency_ms for reply in self.replies[1:] or self.replies)


async def ask_warm_up_questions(
    ask: Callable[[Referee], Awaitable[Reply]], settings: Settings, *, is_written: bool
) -> WarmUp:
    replies: list[Reply] = []
    control, questions = None, []
    # Each question is new, so that no cache flatters the latency, and none is from a ranked game.
    for seed in reversed(WARM_UP_SEEDS[-_MOST_QUESTIONS:]):
        question = settings.referee(seed)
        question.game.maze.survey()
        questions.append(question)
        replies.append(reply := await ask(question))
        control = question if reply.outcome == ANSWER else control
        is_unclear = is_written and all(each.outcome == INVALID for each in replies)
        if reply.outcome == TIMEOUT or (len(replies) >= _QUESTIONS and not is_unclear):
            break
    return WarmUp(replies, control, questions)


def check_cost(meter: Meter, notifier: Notifier) -> None:
    """Raises UsageError if there is a budget and no way to keep it."""
    meter.require_prices()
    if source := meter.estimated_from:
        notifier.say(f"The model reports no cost, so it is estimated from {source}.")


def _ample_deadline_ms(found: WarmUp) -> int:
    return min(LONGEST_RANKED_DEADLINE_MS, max(60_000, round(4 * found.slowest_ms, -4)))


def require_speed(found: WarmUp, settings: Settings) -> None:
    """Raises EndpointError rather than pay for games that the backup rule would play."""
    if found.slowest_ms > settings.deadline_ms:
        ample = f"{option('clock', PAUSED)} {option('deadline_ms', _ample_deadline_ms(found))}"
        raise EndpointError(
            f"a warm answer took {found.slowest_ms:,} ms, past the deadline of "
            f"{settings.deadline_ms:,} ms, so no game was bought. Add {ample} to let the ghosts "
            f"wait, or {option('clock', settings.clock)} to play at this speed anyway"
        )


def warn_if_slow(found: WarmUp, settings: Settings, notifier: Notifier) -> None:
    deadline_ms, slowest_ms = settings.deadline_ms, found.slowest_ms
    if settings.clock != PAUSED:
        paused = option("clock", PAUSED)
        remedy = f"For a longer deadline, and judgement scored apart from speed, use {paused}."
    elif deadline_ms >= LONGEST_RANKED_DEADLINE_MS:
        remedy = "No full entry has a longer one, so have the model think less."
    else:
        longer = option("deadline_ms", _ample_deadline_ms(found))
        remedy = f"Allow longer, as with {longer}, which still makes a full entry."
    if found.latency_ms > deadline_ms:
        notifier.warn(
            f"even a warm answer took {found.latency_ms} ms, past the deadline of "
            f"{deadline_ms} ms, so the backup rule will make most moves. {remedy}"
        )
    elif slowest_ms > 0.6 * deadline_ms:
        where = "past" if slowest_ms > deadline_ms else "near"
        notifier.warn(
            f"a warm answer took {slowest_ms} ms, {where} the deadline of {deadline_ms} "
            f"ms, so harder questions may miss it. {remedy}"
        )
