"""Could this endpoint have given the recorded answers?

If it did, a recorded answer and a live one are draws from the same source, and so are alike in how
often they are the odd one out. That holds for a model that samples, and for one that never varies.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, cycle, islice
from statistics import fmean

from pacbench.analysis.judge import fatal_exits
from pacbench.game.referee import ANSWER, INVALID, Referee, Reply
from pacbench.jobs.asking.recorded import Recorded, answers_differ, move_of

MOST_ROUNDS = 10
PROOF = 0.002  # For each of two tests, which may be looked at in every round.
SECOND_OPINIONS = 2

_NO_SUSPICION = 0.1
_ENOUGH_TO_BEAT_CHANCE = 250  # questions
_MOST_DISPUTES = 40  # In one round. More would cost requests, and add nothing.

Ask = Callable[[Referee], Awaitable[Reply]]


class Consistency(Enum):
    CONSISTENT = auto()
    CONTRADICTED = auto()
    UNSETTLED = auto()


@dataclass
class Evidence:
    questions: int = 0  # That got a usable answer.
    draws: int = 0  # Those answers, and later repeats of them.
    odd_records: int = 0  # Disputes in which the endpoint stood by its answer,
    odd_answers: int = 0  # and in which it went back on it.
    has_wavered: bool = False  # In some dispute, a second opinion differed from its answer.
    saves: int = 0  # The record lives where the endpoint's move dies,
    falls: int = 0  # and the other way round.
    usual: dict[int, Reply] = field(default_factory=dict)  # By a question's place in the pool.
    first_answers: list[tuple[Recorded, Reply]] = field(default_factory=list)

    @property
    def is_like_chance(self) -> bool:
        """Whether its answers vary, and fit the record no better than they fit similar questions.

        An endpoint that answers at random can never be contradicted, and so it proves nothing. Nor
        do its habits, such as seldom turning back, which a record may well share.
        """
        if not self.odd_answers:
            return False
        similar: defaultdict[object, list[tuple[Recorded, Reply]]] = defaultdict(list)
        for recorded, reply in self.first_answers:
            game = recorded.referee.game
            similar[game.pacman.direction, *game.exits()].append((recorded, reply))
        fits, chances = 0, []
        for group in similar.values():
            moves = Counter(move_of(reply, recorded.referee) for recorded, reply in group)
            for (referee, decision), reply in group:
                others = moves[decision.move] - (move_of(reply, referee) == decision.move)
                chances.append((others + 1 / len(referee.exits())) / len(group))
                fits += not answers_differ(reply, decision.reply, referee)
        return chance_of_at_least(fits, len(chances) - fits, fmean(chances)) > PROOF

    @property
    def odd_records_p(self) -> float:
        share = self.questions / max(1, self.questions + self.draws)
        return chance_of_at_least(self.odd_records, self.odd_answers, share)

    @property
    def saves_p(self) -> float:
        return chance_of_at_least(self.saves, self.falls, 0.5)

    @property
    def has_too_many_odd_records(self) -> bool:
        return self.odd_records_p < PROOF

    @property
    def has_too_many_saves(self) -> bool:
        return self.saves_p < PROOF

    @property
    def finding(self) -> Consistency:
        if self.has_too_many_odd_records or self.has_too_many_saves:
            return Consistency.CONTRADICTED
        # With no noise of its own, nothing explains even one odd record.
        is_explained = self.odd_answers > 0 and self.odd_records_p > _NO_SUSPICION
        return (
            Consistency.CONSISTENT
            if is_explained or not self.odd_records
            else Consistency.UNSETTLED
        )


def chance_of_at_least(hits: int, misses: int, share: float) -> float:
    if not hits:
        return 1
    from scipy.special import bdtrc

    return float(bdtrc(hits - 1, hits + misses, share))


async def examine(
    ask: Ask,
    pool: Sequence[Recorded],
    first_replies: Sequence[Reply],
    rounds: int = MOST_ROUNDS,
    *,
    is_of_a_resume: bool = False,
    glitches: int = 0,
) -> Evidence:
    """`first_replies` answer the first questions of the pool. Each round asks as many again.

    The first round adds half as many in which some exit is fatal, where a cheat gains most. While
    the evidence is unsettled, later rounds take new questions, and then repeat old ones.

    A resume adds nothing to the first round, and ends at the very question that settles it. To a
    resume, an unusable reply is an answer like any other: mending those makes another model.
    If the whole pool has no more odd records than `glitches`, nothing is repeated.
    """
    examination, size = _Examination(ask, pool, is_of_a_resume), len(first_replies)
    evidence = examination.evidence
    for place, reply in enumerate(first_replies):
        await examination.weigh(place, reply)
        if is_of_a_resume and not evidence.odd_answers and evidence.has_too_many_odd_records:
            return evidence
    others = range(size, len(pool))
    fatal = (each for each in others if fatal_exits(*pool[each]))
    risky = [] if is_of_a_resume else list(islice(fatal, size // 2))
    await examination.ask_round(iter(risky))
    later = chain(sorted(set(others) - set(risky)), cycle(range(len(pool))))
    enough = 0 if is_of_a_resume else min(len(pool), _ENOUGH_TO_BEAT_CHANCE)
    for _ in range(rounds - 1):
        if evidence.questions == len(pool) and 0 < evidence.odd_records <= glitches:
            break
        if evidence.finding is Consistency.UNSETTLED or (
            evidence.questions < enough and evidence.is_like_chance
        ):
            await examination.ask_round(islice(later, max(size, _MOST_DISPUTES // 2)))
    return evidence


class _Examination:
    def __init__(self, ask: Ask, pool: Sequence[Recorded], is_of_a_resume: bool) -> None:
        self._is_frugal = is_of_a_resume
        self._outcomes = (ANSWER, INVALID) if is_of_a_resume else (ANSWER,)
        self.evidence = Evidence()
        self._ask = ask
        self._pool = pool
        self._disputes = 0

    async def ask_round(self, places: Iterator[int]) -> None:
        self._disputes = 0
        for place in places:
            if self._is_frugal and self.evidence.finding is not Consistency.UNSETTLED:
                return
            await self.weigh(place, await self._ask(self._pool[place].referee))

    async def weigh(self, place: int, reply: Reply) -> None:
        """No answer is no disagreement."""
        if reply.outcome not in self._outcomes:
            return
        evidence, (referee, decision) = self.evidence, self._pool[place]
        evidence.draws += 1
        if place in evidence.usual:
            evidence.odd_answers += answers_differ(reply, evidence.usual[place], referee)
            return
        evidence.questions += 1
        evidence.usual[place] = reply
        evidence.first_answers.append((self._pool[place], reply))
        are_moves = reply.outcome == decision.reply.outcome == ANSWER
        if are_moves and (move := move_of(reply, referee)) != decision.move:
            fatal = fatal_exits(referee, decision)
            evidence.saves += move in fatal and decision.move not in fatal
            evidence.falls += decision.move in fatal and move not in fatal
        if answers_differ(reply, decision.reply, referee) and self._disputes < _MOST_DISPUTES:
            self._disputes += 1
            await self._dispute(place, reply)

    async def _dispute(self, place: int, reply: Reply) -> None:
        referee, decision = self._pool[place]
        lead = 0
        for _ in range(SECOND_OPINIONS):
            if (again := await self._ask(referee)).outcome in self._outcomes:
                wavers = answers_differ(again, reply, referee)
                lead += answers_differ(again, decision.reply, referee) - wavers
                self.evidence.has_wavered |= wavers
        self.evidence.odd_records += lead > 0
        self.evidence.odd_answers += lead < 0
        if lead < 0:
            self.evidence.usual[place] = decision.reply
