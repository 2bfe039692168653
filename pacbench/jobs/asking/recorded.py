"""Recorded answers, and the statistical test of whether a live model could have given them.

If it did, a recorded answer and a live one are draws from the same source, and so each is the odd
one out equally often. That holds for a model that samples, and for one that never varies.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, islice
from statistics import fmean
from typing import NamedTuple, Self

from pacbench.analysis.game_review import legal_shares
from pacbench.analysis.judge import fatal_exits
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, INVALID, Decision, Referee, Reply, choose_move

MOST_ROUNDS = 10
PROOF = 0.002  # The p-value limit of each of two tests, which may be looked at in every round.
SECOND_OPINIONS = 2

_NO_SUSPICION = 0.1
_ENOUGH_TO_BEAT_CHANCE = 250  # questions
_MOST_DISPUTES = 40  # In one round. More would cost requests, and add nothing.
_EARLIEST = 20  # answers
_SAME_ODDS = 0.1  # As a share of the whole. Caches and hardware move about 0.01.

Ask = Callable[[Referee], Awaitable[Reply]]


class Recorded(NamedTuple):
    """A question of a game, and the decision that was made there."""

    referee: Referee
    decision: Decision

    @classmethod
    def of(cls, referee: Referee, reply: Reply) -> Self:
        """Pairs a question with a reply that no game was played on."""
        return cls(referee, referee.clone().play(reply))


class StoredAnswers(NamedTuple):
    """Answers to check a model against."""

    groups: tuple[list[Recorded], ...] = ()  # Of single questions. Each group gets equal weight.
    agent_games: tuple[list[Recorded], ...] = ()  # Whole, as a turn depends on all before it.
    unfinished: tuple[Recorded, ...] = ()  # One more group, from games that are under way.
    unfinished_agent_game: tuple[Recorded, ...] = ()

    @classmethod
    def in_order(cls, answers: list[Recorded]) -> Self:
        """Gives the earliest answers their own group, as they best reveal a change of model."""
        return cls((answers[:_EARLIEST], answers[_EARLIEST:]))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Joins outputs' answers. An agent's games are dear, so the first output's stand in."""
        each = list(parts)
        games = next((part.agent_games for part in each if part.agent_games), ())
        groups = tuple(group for part in each for group in part.groups)
        begun = max((part.unfinished_agent_game for part in each), key=len, default=())
        return cls(groups, games, tuple(chain(*(part.unfinished for part in each))), begun)

    def replies(self) -> list[Reply]:
        answers = chain(
            *self.groups, *self.agent_games, self.unfinished, self.unfinished_agent_game
        )
        return [each.decision.reply for each in answers]


def names_in(replies: Iterable[Reply]) -> set[str]:
    return {reply.served_by for reply in replies if reply.served_by}


def providers_in(replies: Iterable[Reply]) -> set[str]:
    return {reply.provider for reply in replies if reply.provider}


def move_of(reply: Reply, referee: Referee) -> str:
    return DIRECTION_NAMES[choose_move(reply, referee.exits())]


def have_the_same_odds(first: Reply, second: Reply, referee: Referee) -> bool | None:
    """Tells whether two replies' odds differ only by rounding. None means that one has no odds."""
    one, other = (legal_shares(reply, referee.legal()) for reply in (first, second))
    return sum(abs(one[w] - other[w]) for w in one) / 2 <= _SAME_ODDS if one and other else None


def answers_differ(first: Reply, second: Reply, referee: Referee) -> bool:
    """Tells whether two replies differ in their odds or their move by more than rounding."""
    if ANSWER not in (first.outcome, second.outcome) or first.outcome != second.outcome:
        return first.outcome != second.outcome
    if have_the_same_odds(first, second, referee) is False:
        return True
    odds = [shares for reply in (first, second) if (shares := legal_shares(reply, referee.legal()))]
    one, other = move_of(first, referee), move_of(second, referee)
    is_near_tie = odds and all(abs(each[one] - each[other]) <= 2 * _SAME_ODDS for each in odds)
    return one != other and not is_near_tie


@dataclass
class Evidence:
    """Counts how live answers compare with the record. A dispute asks one that differs again."""

    questions: int = 0  # That got a usable answer.
    draws: int = 0  # Those answers, and later repeats of them.
    odd_records: int = 0  # Disputes in which the model stood by its answer,
    odd_answers: int = 0  # and in which it went back on it.
    has_wavered: bool = False  # In some dispute, a second opinion differed from its answer.
    saves: int = 0  # The record lives where the live move dies,
    falls: int = 0  # and the other way round.
    usual: dict[int, Reply] = field(default_factory=dict)  # By a question's place in the pool.
    first_answers: dict[int, tuple[Recorded, Reply]] = field(default_factory=dict)

    def add(self, place: int, recorded: Recorded, reply: Reply) -> bool:
        """Counts a live answer, and tells whether it is a first one that disputes the record."""
        referee, decision = recorded
        self.draws += 1
        if place in self.usual:
            self.odd_answers += answers_differ(reply, self.usual[place], referee)
            return False
        self.questions += 1
        self.usual[place], self.first_answers[place] = reply, (recorded, reply)
        are_moves = reply.outcome == decision.reply.outcome == ANSWER
        if are_moves and (move := move_of(reply, referee)) != decision.move:
            fatal = fatal_exits(referee, decision)
            self.saves += move in fatal and decision.move not in fatal
            self.falls += decision.move in fatal and move not in fatal
        return answers_differ(reply, decision.reply, referee)

    def settle_dispute(self, place: int, second_opinions: list[Reply]) -> None:
        (referee, decision), reply = self.first_answers[place]
        against_record = sum(answers_differ(e, decision.reply, referee) for e in second_opinions)
        against_answer = sum(answers_differ(e, reply, referee) for e in second_opinions)
        self.has_wavered |= against_answer > 0
        self.odd_records += against_record > against_answer
        if against_answer > against_record:
            self.odd_answers += 1
            self.usual[place] = decision.reply

    @property
    def is_like_chance(self) -> bool:
        """Whether its answers vary, and fit the record no better than they fit similar questions.

        A model that answers at random can never be contradicted, and so it proves nothing. Nor
        do its habits, such as seldom turning back, which a record may well share. Its odds do, even
        if it samples its moves from them.
        """
        if not self.odd_answers:
            return False
        similar: defaultdict[object, list[tuple[Recorded, Reply]]] = defaultdict(list)
        for recorded, reply in self.first_answers.values():
            game = recorded.referee.game
            similar[game.pacman.direction, *game.exits()].append((recorded, reply))
        fits, chances = 0, []
        for group in similar.values():
            moves = Counter(move_of(reply, recorded.referee) for recorded, reply in group)
            for (referee, decision), reply in group:
                others = moves[decision.move] - (move_of(reply, referee) == decision.move)
                chances.append((others + 1 / len(referee.exits())) / len(group))
                pair = reply, decision.reply, referee
                fits += have_the_same_odds(*pair) or not answers_differ(*pair)
        return chance_of_at_least(fits, len(chances) - fits, fmean(chances)) > PROOF

    @property
    def odd_records_p(self) -> float:
        share = self.questions / max(1, self.questions + self.draws)
        return chance_of_at_least(self.odd_records, self.odd_answers, share)

    @property
    def has_too_many_odd_records(self) -> bool:
        return self.odd_records_p < PROOF

    @property
    def has_too_many_saves(self) -> bool:
        return chance_of_at_least(self.saves, self.falls, 0.5) < PROOF

    @property
    def is_contradicted(self) -> bool:
        return self.has_too_many_odd_records or self.has_too_many_saves

    @property
    def is_unsettled(self) -> bool:
        # With no noise of its own, nothing explains even one odd record.
        is_explained = self.odd_answers > 0 and self.odd_records_p > _NO_SUSPICION
        return self.odd_records > 0 and not is_explained and not self.is_contradicted


def chance_of_at_least(hits: int, misses: int, share: float) -> float:
    """Returns the binomial chance of so many hits or more, if each trial hits with this share."""
    if not hits:
        return 1
    from scipy.special import bdtrc

    return float(bdtrc(hits - 1, hits + misses, share))


async def examine(
    ask: Ask,
    pool: Sequence[Recorded],
    first_replies: Sequence[Reply],
    *,
    is_resume: bool = False,
    glitches: int = 0,
) -> Evidence:
    """Asks rounds of the pool's questions. `first_replies` answer its first ones, and size a round.

    The first round adds half as many in which some exit is fatal, where a cheat gains most. While
    the evidence is unsettled, later rounds take new questions, and then repeat old ones.

    A resume adds nothing to the first round, and ends at the very question that settles it. To a
    resume, an unusable reply is an answer like any other: mending those makes another model.
    If the whole pool has no more odd records than `glitches`, nothing is repeated.
    """
    evidence, size = Evidence(), len(first_replies)
    counted = (ANSWER, INVALID) if is_resume else (ANSWER,)  # A failure is no disagreement.
    disputes = 0

    async def weigh(place: int, reply: Reply) -> None:
        nonlocal disputes
        is_disputed = reply.outcome in counted and evidence.add(place, pool[place], reply)
        if is_disputed and disputes < _MOST_DISPUTES:
            disputes += 1
            again = [await ask(pool[place].referee) for _ in range(SECOND_OPINIONS)]
            evidence.settle_dispute(place, [each for each in again if each.outcome in counted])

    async def ask_round(places: Iterable[int]) -> None:
        nonlocal disputes
        disputes = 0
        for place in places:
            if is_resume and not evidence.is_unsettled:
                return
            await weigh(place, await ask(pool[place].referee))

    for place, reply in enumerate(first_replies):
        await weigh(place, reply)
        if is_resume and not evidence.odd_answers and evidence.has_too_many_odd_records:
            return evidence
    others = range(size, len(pool))
    fatal = (each for each in others if fatal_exits(*pool[each]))
    await ask_round(risky := [] if is_resume else list(islice(fatal, size // 2)))
    later = chain(sorted(set(others) - set(risky)), cycle(range(len(pool))))
    enough = 0 if is_resume else min(len(pool), _ENOUGH_TO_BEAT_CHANCE)
    for _ in range(MOST_ROUNDS - 1):
        if evidence.questions == len(pool) and 0 < evidence.odd_records <= glitches:
            break
        if evidence.is_unsettled or (evidence.questions < enough and evidence.is_like_chance):
            await ask_round(islice(later, max(size, _MOST_DISPUTES // 2)))
    return evidence
