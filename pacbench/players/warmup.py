"""The untimed questions before a job, which show that a model can answer, and how quickly."""

import random
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.game.referee import ANSWER, INVALID, PAUSED, TIMEOUT, Referee, Reply
from pacbench.game.replay.overrides import SLOW
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import LONGEST_RANKED_DEADLINE_MS, Settings
from pacbench.game.seeds import WARM_UP_SEEDS
from pacbench.player_settings import HISTORY, MAX_NOTE_BYTES, NOTES
from pacbench.players.overrides import Overrides
from pacbench.players.spending import Meter
from pacbench.prompts.questions.fog import HIDDEN
from pacbench.prompts.questions.memory import BLOCK, MOST_PAST_TURNS
from pacbench.prompts.questions.messages import chat_turns, picture_and_text
from pacbench.prompts.questions.views import IMAGE, OUTLINED

NEAR_THE_DEADLINE = 0.6  # As a share of it.

_GAMES_TO_FIND_A_LONG_ONE = 30  # For a history.
_QUESTIONS = 3  # A model may refuse one question and still be worth recording.
_MOST_QUESTIONS = 8  # For one that writes, and has been unclear so far.


class WarmUp(NamedTuple):
    """The questions and replies of a warm-up, which are empty for a player that needs none."""

    replies: list[Reply]
    control: Referee | None = None  # The last question that was answered.
    questions: Sequence[Referee] = ()
    starts_at_its_longest: bool = False  # As with a memory.

    @property
    def typical(self) -> list[Reply]:
        """The replies that a forecast may take for those of a game."""
        return (self.replies[1:] if self.starts_at_its_longest else None) or self.replies

    @property
    def latency_ms(self) -> int:
        """The latency of the quickest answer."""
        return min((each.latency_ms for each in self.replies if each.outcome == ANSWER), default=0)

    @property
    def slowest_ms(self) -> int:
        """The highest latency after the first, which may have waited for the model to load."""
        return max(reply.latency_ms for reply in self.replies[1:] or self.replies)


async def ask_warm_up_questions(
    ask: Callable[[Referee], Awaitable[Reply]], settings: Settings, *, is_written: bool
) -> WarmUp:
    replies: list[Reply] = []
    control, questions = None, []
    memory = settings.player.memory
    enough = 1 + BLOCK if memory == HISTORY else _QUESTIONS
    for question in islice(_questions(settings), _MOST_QUESTIONS):
        question.game.maze.survey()
        questions.append(question)
        replies.append(reply := await ask(question))
        control = question if reply.outcome == ANSWER else control
        is_unclear = is_written and all(each.outcome == INVALID for each in replies)
        if reply.outcome == TIMEOUT or (len(replies) >= enough and not is_unclear):
            break
    return WarmUp(replies, control, questions, bool(memory))


def longest_question(settings: Settings) -> Referee:
    """Returns an unranked question with as much in its memory as there is room for."""
    return next(iter(_questions(settings)))


def _questions(settings: Settings) -> Iterable[Referee]:
    """Returns new questions, so that no cache flatters the latency, and none from a ranked game.

    With a memory, the longest comes first. With a history, those after it are one whole block, so
    that a cache helps them as much as it will in a game.
    """
    if settings.player.memory == HISTORY:
        histories = (
            _random_game(settings)[MOST_PAST_TURNS] for _ in range(_GAMES_TO_FIND_A_LONG_ONE)
        )
        return [
            max(histories, key=partial(_wordiness, settings.player)),
            *_random_game(settings)[MOST_PAST_TURNS + 1 :],
        ]
    openings = map(settings.referee, reversed(WARM_UP_SEEDS))
    if settings.player.memory != NOTES:
        return openings
    noted = next(openings)
    reply = Reply(ANSWER, choice=noted.legal()[0])
    reply.notes = "".join(f"Turn {n}: pellets lie near ({n % 28},{n % 31}).\n" for n in range(99))
    reply.notes = reply.notes[:MAX_NOTE_BYTES]
    noted.play(reply)
    return chain([noted], openings)


def _wordiness(player: PlayerInfo, question: Referee) -> int:
    """Counts a request's characters, apart from fog, which takes few tokens."""
    asked = chat_turns(question, replace(player, view=OUTLINED) if player.view == IMAGE else player)
    texts = (picture_and_text(each)[1] for each in asked)
    return sum(len(text) - text.count(HIDDEN) for text in texts)


def _random_game(settings: Settings) -> list[Referee]:
    """Returns a game's first questions. They differ each time, or a dry run would fill a cache."""
    dice, wanted = random.Random(), MOST_PAST_TURNS + _MOST_QUESTIONS
    while True:
        referee, found = settings.referee(dice.choice(WARM_UP_SEEDS)), []
        while not referee.game.is_over():
            found.append(referee.clone())
            if len(found) == wanted:
                return found
            referee.play(Reply(ANSWER, choice=dice.choice(referee.legal())))


def questions_to_ask_at_once(settings: Settings, number: int) -> Iterable[Referee]:
    """Returns questions of different games, each as slow as the slowest of a warm-up."""
    if settings.player.memory == HISTORY:  # No cache has the one after a block is dropped.
        return [_random_game(settings)[MOST_PAST_TURNS + 1] for _ in range(number)]
    return map(settings.referee, islice(cycle(WARM_UP_SEEDS), number))


def check_cost(meter: Meter, notifier: Notifier) -> None:
    """Says if costs are estimated. Raises UsageError for a budget that cannot be kept."""
    meter.require_prices()
    if source := meter.estimated_from:
        notifier.say(f"The model reports no cost, so it is estimated from {source}.")


def _remedy_for_slowness(slowest_ms: int, clock: str, deadline_ms: int) -> str:
    ample_ms = min(LONGEST_RANKED_DEADLINE_MS, max(60_000, round(4 * slowest_ms, -4)))
    longer = option("deadline_ms", ample_ms)
    if clock != PAUSED:
        return f"Use {option('clock', PAUSED)} {longer} to let the ghosts wait"
    if deadline_ms >= LONGEST_RANKED_DEADLINE_MS:
        return "No full entry has a longer one, so have the model think less"
    return f"Allow longer, as with {longer}, which still makes a full entry"


def require_speed(slowest_ms: int, clock: str, deadline_ms: int, overrides: Overrides) -> None:
    """Raises EndpointError rather than pay for games that the backup rule would play."""
    if slowest_ms > deadline_ms:
        overrides.require(
            SLOW,
            f"a warm answer took {slowest_ms:,} ms, past the deadline of {deadline_ms:,} ms, so "
            "the backup rule would make many moves",
            _remedy_for_slowness(slowest_ms, clock, deadline_ms),
        )


def check_speed(
    found: WarmUp, settings: Settings, overrides: Overrides, notifier: Notifier
) -> None:
    """Stops the job if warm answers miss the deadline, and warns if they come near it."""
    slowest_ms, clock, deadline_ms = found.slowest_ms, settings.clock, settings.deadline_ms
    require_speed(slowest_ms, clock, deadline_ms, overrides)
    if NEAR_THE_DEADLINE * deadline_ms < slowest_ms <= deadline_ms:
        notifier.warn(
            f"a warm answer took {slowest_ms:,} ms, near the deadline of {deadline_ms:,} ms, so "
            f"harder questions may miss it. {_remedy_for_slowness(slowest_ms, clock, deadline_ms)}."
        )
