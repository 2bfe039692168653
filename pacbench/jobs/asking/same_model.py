"""The one check that a player is the model, or the agent, that gave some stored answers."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from pacbench._util.text import count, listing, shorten
from pacbench.errors import EndpointError
from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite
from pacbench.game.referee import ANSWER, INVALID, Referee, Reply
from pacbench.jobs.asking.consistency import (
    MOST_ROUNDS,
    PROOF,
    SECOND_OPINIONS,
    Ask,
    Consistency,
    chance_of_at_least,
    examine,
)
from pacbench.jobs.asking.loop import Asker, OneQuestion
from pacbench.jobs.asking.recorded import (
    Recorded,
    answers_differ,
    is_from_the_model,
    move_of,
    names_in,
)
from pacbench.jobs.asking.work import StoredAnswers
from pacbench.players.bots import BOTS
from pacbench.players.player import ForgottenGameError, PlayerSession, place_in_a_game
from pacbench.prompts.questions.turns import with_new_id

_MOST_QUESTIONS = 80
_MOST_SHARE = 1 / 3  # Of the answers. Rounding changes only near-ties.
_PLAUSIBLE = 0.01


async def is_explained_by_caching(
    ask: Ask, stored: Sequence[Recorded], differing: int, asked: int
) -> bool:
    """Asks new questions twice, and tells whether as many of those differ as stored ones did."""
    if differing > _MOST_SHARE * asked:
        return False
    changes = 0
    for tried, question in enumerate(_new_questions(stored), 1):
        first, second = await ask(question), await ask(question)
        if is_from_the_model(first) and is_from_the_model(second):
            changes += answers_differ(second, first, question)
        chance = chance_of_at_least(differing, changes, asked / (asked + tried))
        if chance < PROOF or (changes and chance > _PLAUSIBLE):
            return chance > _PLAUSIBLE
    return False


def _new_questions(stored: Sequence[Recorded]) -> Iterator[Referee]:
    """Makes two random moves from each stored question, as an earlier check is cached too."""
    dice = random.Random()
    for referee, decision in islice(cycle(stored), _MOST_QUESTIONS):
        question = referee.clone()
        for avoided in (decision.move, None):
            if not question.game.is_over():
                way = dice.choice([each for each in question.legal() if each != avoided])
                question.play(Reply(ANSWER, choice=way))
        if not question.game.is_over():
            yield question


async def replay_opening(asker: Asker, games: Sequence[Sequence[Recorded]]) -> list[Reply]:
    """Returns a reply for each turn of each game, in order."""
    await asker.ask_all(led := [_LedGame(turns) for turns in games])
    return [reply for game in led for reply in game.replies]


class _LedGame:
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


# A steady model that differs at one question in ten gets past this many 1.5% of the time.
QUESTIONS = 40
POOL = 4 * QUESTIONS  # More stored answers than this add nothing.

_FIRST_QUESTIONS = 8  # They show whether the model samples, which makes the check dearer.
_MOST_REHEARSALS = 4
_MOST_GLITCHES = 2
_PROOF_OF_A_HABIT = 0.0002  # For each of fourteen tests.

Change = tuple[Recorded, Reply]  # A stored answer, and a live one that differs from it.


class Doubt(NamedTuple):
    """Why the player may not be the one that gave the stored answers."""

    cause: str
    is_certain: bool = True
    spares_results: bool = False  # True if only the unfinished games are another model's.
    could_be_luck: bool = False  # True if it rests on a statistical test, which errs now and then.


def change_of_name(then: set[str], now: set[str]) -> str | None:
    if not then or not now or then & now:
        return None
    new, old = (shorten(listing(sorted(names)), 200) for names in (now, then))
    return f"the server now names its model {new}, and not {old}"


class ModelCheck:
    """Asks stored questions again, to tell whether the model is the same.

    `afford(questions, times)` raises BudgetError if asking them so often would cost too much.
    At the end of a job, nothing suggests a change, and a false alarm would cost all its answers. So
    an unusable stored reply, or an odd answer or two, is put down to a glitch, and a statistical
    test has to fail twice.
    """

    def __init__(
        self,
        session: PlayerSession,
        afford: Callable[[Sequence[Recorded], float], None],
        *,
        is_at_the_end: bool,
    ) -> None:
        self._session, self._afford, self._is_at_the_end = session, afford, is_at_the_end
        self._outcomes = (ANSWER,) if is_at_the_end else (ANSWER, INVALID)
        self._glitches = _MOST_GLITCHES if is_at_the_end else 0

    async def doubt(self, outputs: Sequence[StoredAnswers], questions: int) -> Doubt | None:
        """None if it is the same. Raises EndpointError if it does not answer enough to tell."""
        names = [names_in(each.replies()) for each in outputs]
        for then in names:
            if change := change_of_name(then, self._session.served_by):
                return Doubt(change)
        self._session.served_by.update(*names)
        stored = StoredAnswers.joined(outputs)
        drawn = self._drawn([*stored.groups, stored.unfinished])
        doubt = await self._look(stored, drawn[:POOL], questions)
        if doubt and doubt.could_be_luck and self._is_at_the_end:
            # Luck in the record would fail the same questions again, so others come first.
            start = min(POOL, len(drawn) // 2)
            again = await self._look(stored, (drawn[start:] + drawn[:start])[:POOL], questions)
            return doubt._replace(is_certain=again is not None)
        return doubt

    async def _look(
        self, stored: StoredAnswers, pool: list[Recorded], questions: int
    ) -> Doubt | None:
        turns = [turn for game in stored.agent_games for turn in game]
        if not (asked := [*turns, *pool[:questions]]):
            return None
        self._afford(asked, 1)
        self._session.notifier.say(
            f"Asking {count(len(asked), 'stored question')} again, to check that the model is the "
            "same."
        )
        if turns and (doubt := await self._about_an_agent(stored.agent_games, turns)):
            return doubt
        doubt, changed = await self._about_a_model(pool, questions)
        if not (doubt and doubt.is_certain):
            return doubt
        finished, unfinished = self._drawn(stored.groups)[:POOL], set(map(id, stored.unfinished))
        if finished and all(id(e) in unfinished for e, _ in changed):
            self._afford(finished[:questions], 1)
            again, _ = await self._about_a_model(finished, questions)
            return again or doubt._replace(spares_results=True)
        return doubt

    def _drawn(self, groups: Iterable[Iterable[Recorded]]) -> list[Recorded]:
        return _drawn_from([list(filter(self._counts, group)) for group in groups])

    def _counts(self, stored: Recorded) -> bool:
        return stored.decision.reply.outcome in self._outcomes

    async def _about_a_model(
        self, pool: list[Recorded], questions: int
    ) -> tuple[Doubt | None, list[Change]]:
        """Returns any doubt, and the answers that differed in the first round."""
        if not pool:
            return None, []
        asker, first = Asker(self._session), pool[:questions]
        replies = await _ask_each(asker, first[:_FIRST_QUESTIONS])
        if share := len(_changes(first, replies)) / len(replies):
            self._afford(first, 1 - len(replies) / len(first) + share * SECOND_OPINIONS)
        replies += await _ask_each(asker, first[_FIRST_QUESTIONS:])
        heard = _require_most_answered(asker, replies)
        if not (changed := _changes(first, replies)):
            return None, []
        cause = f"the model now answers {len(changed)} of {heard} recorded questions differently"
        if _has_other_habits(changed):
            return Doubt(cause, could_be_luck=True), changed

        evidence = await examine(
            self._ask, pool, replies, MOST_ROUNDS, is_of_a_resume=True, glitches=self._glitches
        )
        is_certain = evidence.finding is Consistency.CONTRADICTED
        # Only a model that is seen to go back on its own answers may differ from its record.
        if evidence.odd_answers:
            return Doubt(cause, could_be_luck=True) if is_certain else None, changed
        if (
            evidence.odd_records <= self._glitches and not is_certain
        ) or await is_explained_by_caching(
            self._ask, pool, evidence.odd_records, evidence.questions
        ):
            return None, changed
        return Doubt(cause, is_certain, could_be_luck=is_certain and evidence.has_wavered), changed

    async def _ask(self, referee: Referee) -> Reply:
        return await Asker(self._session)(referee)  # One mistake, repeated, is no streak.

    async def _about_an_agent(
        self, games: Sequence[list[Recorded]], all_turns: list[Recorded]
    ) -> Doubt | None:
        """One odd answer can change a memory, and all that follows, so whole games are repeated."""

        async def replayed() -> list[Reply]:
            asker = Asker(self._session)
            _require_most_answered(asker, replies := await replay_opening(asker, games))
            return list(itertools.compress(replies, map(self._counts, all_turns)))

        turns, last = list(filter(self._counts, all_turns)), await replayed()
        if not (changed := _changes(turns, last)):
            return None
        cause = f"the agent now answers {len(changed)} of {len(turns)} recorded turns differently"
        if _has_other_habits(changed):
            return Doubt(cause, could_be_luck=True)
        has_varied = False
        for _ in range(_MOST_REHEARSALS - 1):
            self._afford(all_turns, 1)
            before, last = last, await replayed()
            odd_records, odd_answers = _odd_ones_out(turns, before, last)
            has_varied |= odd_answers > 0
            # If all three come from one agent, the record is the odd one out a third of the time.
            is_chance = chance_of_at_least(odd_records, odd_answers, 1 / 3) > PROOF
            if odd_records <= max(odd_answers, self._glitches) or (odd_answers and is_chance):
                return None
        # In each game, one changed answer may have caused all the others.
        if not has_varied and await is_explained_by_caching(
            self._ask, turns, len(games), len(turns)
        ):
            return None
        return Doubt(cause, is_certain=not has_varied and not is_chance)


async def _ask_each(asker: Asker, questions: Sequence[Recorded]) -> list[Reply]:
    await asker.ask_all(asked := [OneQuestion(each.referee) for each in questions])
    return [each.reply for each in asked if each.reply]


def _require_most_answered(asker: Asker, replies: Sequence[Reply]) -> int:
    """Returns how many replies are the model's. Raises EndpointError if under half are."""
    heard = sum(map(is_from_the_model, replies))
    if 2 * heard < len(replies):
        raise EndpointError(
            f"only {heard} of those questions were answered, so the model cannot be checked (the "
            f"last failure: {asker.failures.last_detail})"
        )
    return heard


def _changes(stored: Sequence[Recorded], replies: Sequence[Reply]) -> list[Change]:
    return [
        (old, new)
        for old, new in zip(stored, replies, strict=False)
        if is_from_the_model(new) and answers_differ(new, old.decision.reply, old.referee)
    ]


def _odd_ones_out(
    turns: Sequence[Recorded], first: Sequence[Reply], second: Sequence[Reply]
) -> tuple[int, int]:
    """Counts the turns at which the record stands alone, and those at which a live answer does."""
    odd_records = odd_answers = 0
    for (referee, decision), *live in zip(turns, first, second, strict=True):
        if all(map(is_from_the_model, live)):
            differing = sum(answers_differ(each, decision.reply, referee) for each in live)
            odd_answers += differing == 1
            odd_records += differing == 2 and not answers_differ(live[0], live[1], referee)
    return odd_records, odd_answers


def _drawn_from(groups: Sequence[Sequence[Recorded]]) -> list[Recorded]:
    dice = random.Random(sum(map(len, groups)))  # Other answers are asked once there are more.
    shuffled = [dice.sample(group, len(group)) for group in groups]
    in_turn = [each for row in itertools.zip_longest(*shuffled) for each in row if each]
    return _new_places_first(in_turn)


def _new_places_first(questions: list[Recorded]) -> list[Recorded]:
    """A poor player goes round in circles, and the same question twice shows no more than once."""
    visits: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    return sorted(questions, key=lambda each: next(visits[each.referee.game.pacman.tile]))


def _has_other_habits(changed: Sequence[Change]) -> bool:
    """Tells whether the changed answers lean one way, which sampling alone would not cause."""
    lost: Counter[str] = Counter()
    gained: Counter[str] = Counter()
    for (referee, decision), reply in changed:
        if decision.reply.outcome == reply.outcome == ANSWER:
            then, now = _habits(referee, decision.move), _habits(referee, move_of(reply, referee))
            lost.update(then - now)
            gained.update(now - then)
    return any(
        chance_of_at_least(max(lost[habit], gained[habit]), min(lost[habit], gained[habit]), 0.5)
        < _PROOF_OF_A_HABIT
        for habit in lost | gained
    )


def _habits(referee: Referee, move: str) -> set[str]:
    heading = referee.game.pacman.direction
    ways = {"straight on": heading, "back": opposite(heading), "greedy": BOTS["greedy"](referee)}
    return {move, *(habit for habit, way in ways.items() if DIRECTION_NAMES[way] == move)}
