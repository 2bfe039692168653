"""The check that an agent is the same, whose answers depend on its earlier turns.

New agents are led through the openings of stored games. Whatever they answer, the stored moves are
played, so each is told just what the recorded agent was.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise
from statistics import fmean

from pacbench.errors import EndpointError
from pacbench.game.referee import Referee, Reply
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, answers_differ
from pacbench.jobs.asking.same_model import (
    QUESTIONS,
    announce_check,
    change_of_name,
    has_other_habits,
    is_its_own,
)
from pacbench.players.player import ForgottenGameError, PlayerSession, place_in_a_game
from pacbench.prompts.questions.turns import with_new_id

_MOST_REHEARSALS = 5


async def change_of_agent(
    session: PlayerSession, warm_replies: Sequence[Reply], stored: Sequence[Recorded]
) -> str | None:
    """`stored` has whole games, each in the order of its turns."""
    if not (turns := stored[:QUESTIONS]):
        return None
    if change := change_of_name(session, warm_replies, stored):
        return change
    announce_check(session, warm_replies, len(turns))
    recorded = [turn.decision.reply for turn in turns]

    def differences(one: Sequence[Reply], other: Sequence[Reply]) -> list[tuple[Recorded, Reply]]:
        return [
            (turn, new)
            for turn, old, new in zip(turns, one, other, strict=True)
            if is_its_own(old) and is_its_own(new) and answers_differ(old, new, turn.referee)
        ]

    rehearsals = [await _rehearse(session, turns)]
    if not (changed := differences(recorded, rehearsals[0])):
        return None
    # One odd answer can change a memory, and so all that follows. Only whole rehearsals compare.
    while len(rehearsals) < _MOST_REHEARSALS and not has_other_habits(changed):
        rehearsals.append(await _rehearse(session, turns))
        noise = max(len(differences(*pair)) for pair in combinations(rehearsals, 2))
        if fmean(len(differences(recorded, each)) for each in rehearsals) <= 2 * noise:
            return None
    return f"the agent now answers {len(changed)} of {len(turns)} recorded turns differently"


async def _rehearse(session: PlayerSession, turns: Sequence[Recorded]) -> list[Reply]:
    starts = [index for index, turn in enumerate(turns) if not turn.referee.decisions]
    openings = [_Opening(turns[first:end]) for first, end in pairwise([*starts, len(turns)])]
    asker = Asker(session)
    await asker.ask_all(openings)
    replies = [reply for opening in openings for reply in opening.replies]
    if 2 * sum(map(is_its_own, replies)) < len(replies):
        raise EndpointError(
            "most of those questions were not answered, so the agent cannot be checked (the last "
            f"failure: {asker.failures.last_detail})"
        )
    return replies


class _Opening:
    def __init__(self, turns: Sequence[Recorded]) -> None:
        self.replies: list[Reply] = []
        self._turns, self._referee = turns, with_new_id(turns[0].referee.clone())

    @property
    def place(self) -> str:
        return place_in_a_game(self._referee)

    def question(self) -> Referee | None:
        return self._referee if len(self.replies) < len(self._turns) else None

    def take(self, reply: Reply) -> None:
        self._referee.play(self._turns[len(self.replies)].decision.reply)
        self.replies.append(reply)

    def keep(self) -> None:
        pass

    def start_again(self, cause: ForgottenGameError) -> None:
        raise cause
