"""The one check that a player is the model, or the agent, that gave some stored answers."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pacbench._util.text import count, listing, shorten
from pacbench.errors import EndpointError
from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite
from pacbench.game.referee import ANSWER, INVALID, Referee, Reply
from pacbench.jobs.asking.loop import Asker, OneQuestion, QuestionSource
from pacbench.jobs.asking.recorded import (
    PROOF,
    SECOND_OPINIONS,
    Recorded,
    StoredAnswers,
    answers_differ,
    chance_of_at_least,
    examine,
    move_of,
    names_in,
)
from pacbench.players.bots import BOTS
from pacbench.players.player import PlayerSession
from pacbench.prompts.questions.turns import hand_over, with_new_id

# A steady model that differs at one question in ten gets past this many 1.5% of the time.
QUESTIONS = 40
POOL = 4 * QUESTIONS  # More stored answers than this add nothing.

_FIRST_QUESTIONS = 8  # They show whether the model samples, which makes the check dearer.
_MOST_REPLAYS = 4  # Of an agent's games.
_MOST_GLITCHES = 2
_PROOF_OF_A_HABIT = 0.0002  # For each of fourteen tests.
_MOST_NEW_QUESTIONS = 80
_MOST_CHANGED_BY_A_CACHE = 1 / 3  # Of the answers. Rounding changes only near-ties.
_PLAUSIBLE = 0.01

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


@dataclass
class ModelCheck:
    """Asks stored questions again, to tell whether the model is the same.

    At the end of a job, nothing suggests a change, and a false alarm would cost all its answers. So
    an unusable stored reply, or an odd answer or two, is put down to a glitch, and a statistical
    test has to fail twice.
    """

    session: PlayerSession
    questions: int  # In the first round.
    # Raises BudgetError if asking these questions so many times would cost too much.
    afford: Callable[[Sequence[Recorded], float], None]
    is_at_the_end: bool

    async def doubt(self, outputs: Sequence[StoredAnswers]) -> Doubt | None:
        """Returns None for the same model. Raises EndpointError if too little is answered."""
        names = [names_in(each.replies()) for each in outputs]
        for then in names:
            if change := change_of_name(then, self.session.served_by):
                return Doubt(change)
        self.session.served_by.update(*names)
        stored = StoredAnswers.joined(outputs)
        drawn = self._drawn([*stored.groups, stored.unfinished])
        doubt = await self._check(stored, drawn[:POOL])
        if doubt and doubt.could_be_luck and self.is_at_the_end:
            # Luck in the record would fail the same questions again, so others come first.
            start = min(POOL, len(drawn) // 2)
            again = await self._check(stored, (drawn[start:] + drawn[:start])[:POOL])
            return doubt._replace(is_certain=again is not None)
        return doubt

    def _drawn(self, groups: Iterable[Iterable[Recorded]]) -> list[Recorded]:
        """Shuffles each group, and takes from them in turn."""
        usable = [list(filter(self._counts, group)) for group in groups]
        dice = random.Random(sum(map(len, usable)))  # Other answers are asked once there are more.
        shuffled = [dice.sample(group, len(group)) for group in usable]
        in_turn = [each for row in itertools.zip_longest(*shuffled) for each in row if each]
        # A poor player goes round in circles, and repeats show nothing, so new tiles come first.
        visits: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
        return sorted(in_turn, key=lambda each: next(visits[each.referee.game.pacman.tile]))

    def _counts(self, stored: Recorded) -> bool:
        outcome = stored.decision.reply.outcome
        return outcome == ANSWER or (outcome == INVALID and not self.is_at_the_end)

    @property
    def _glitches(self) -> int:
        return _MOST_GLITCHES if self.is_at_the_end else 0

    async def _check(self, stored: StoredAnswers, pool: list[Recorded]) -> Doubt | None:
        turns = [turn for game in stored.agent_games for turn in game]
        if not (asked := [*turns, *stored.unfinished_agent_game, *pool[: self.questions]]):
            return None
        self.afford(asked, 1)
        number = count(len(asked), "stored question")
        self.session.notifier.say(f"Asking {number} again, to check that the model is the same.")
        if turns and (doubt := await self._check_agent(stored.agent_games, turns)):
            return doubt
        begun = list(stored.unfinished_agent_game)
        if begun and (doubt := await self._check_agent([begun], begun)):
            return doubt._replace(spares_results=True)
        doubt, changed = await self._check_model(pool)
        if not (doubt and doubt.is_certain):
            return doubt
        finished, unfinished = self._drawn(stored.groups)[:POOL], set(map(id, stored.unfinished))
        if finished and all(id(recorded) in unfinished for recorded, _ in changed):
            self.afford(finished[: self.questions], 1)
            again, _ = await self._check_model(finished)
            return again or doubt._replace(spares_results=True)
        return doubt

    async def _check_model(self, pool: list[Recorded]) -> tuple[Doubt | None, list[Change]]:
        """Returns any doubt, and the answers that differed in the first round."""
        if not pool:
            return None, []
        asker, first = Asker(self.session), pool[: self.questions]
        replies = await asker.ask_each(each.referee for each in first[:_FIRST_QUESTIONS])
        if share := len(_changes(first, replies)) / len(replies):
            self.afford(first, 1 - len(replies) / len(first) + share * SECOND_OPINIONS)
        replies += await asker.ask_each(each.referee for each in first[_FIRST_QUESTIONS:])
        heard = _require_most_answered(asker, replies)
        if not (changed := _changes(first, replies)):
            return None, []
        cause = f"the model now answers {len(changed)} of {heard} recorded questions differently"
        if _has_other_habits(changed):
            return Doubt(cause, could_be_luck=True), changed

        evidence = await examine(self._ask, pool, replies, is_resume=True, glitches=self._glitches)
        odd_records, is_certain = evidence.odd_records, evidence.is_contradicted
        # Only a model that is seen to go back on its own answers may differ from its record.
        if evidence.odd_answers:
            return Doubt(cause, could_be_luck=True) if is_certain else None, changed
        is_a_glitch = odd_records <= self._glitches and not is_certain
        if is_a_glitch or await self._is_from_a_cache(pool, odd_records, evidence.questions):
            return None, changed
        return Doubt(cause, is_certain, could_be_luck=is_certain and evidence.has_wavered), changed

    async def _ask(self, referee: Referee) -> Reply:
        """Asks with a new Asker, as one mistake that is repeated is no streak of failures."""
        return await Asker(self.session).ask(OneQuestion(referee))

    async def _check_agent(
        self, games: Sequence[list[Recorded]], all_turns: list[Recorded]
    ) -> Doubt | None:
        """Repeats whole games, as one odd answer can change a memory and all that follows."""

        async def replayed() -> list[Reply]:
            asker, led = Asker(self.session), [_LedGame(turns) for turns in games]
            await asker.ask_all(led)
            _require_most_answered(asker, replies := [r for game in led for r in game.replies])
            return list(itertools.compress(replies, map(self._counts, all_turns)))

        turns, last = list(filter(self._counts, all_turns)), await replayed()
        if not (changed := _changes(turns, last)):
            return None
        cause = f"the agent now answers {len(changed)} of {len(turns)} recorded turns differently"
        if _has_other_habits(changed):
            return Doubt(cause, could_be_luck=True)
        has_varied = False
        for _ in range(_MOST_REPLAYS - 1):
            self.afford(all_turns, 1)
            before, last = last, await replayed()
            odd_records, odd_answers = _odd_ones_out(turns, before, last)
            has_varied |= odd_answers > 0
            # If all three come from one agent, the record is the odd one out a third of the time.
            is_chance = chance_of_at_least(odd_records, odd_answers, 1 / 3) > PROOF
            if odd_records <= max(odd_answers, self._glitches) or (odd_answers and is_chance):
                return None
        # In each game, one changed answer may have caused all the others.
        if not has_varied and await self._is_from_a_cache(turns, len(games), len(turns)):
            return None
        return Doubt(cause, is_certain=not has_varied and not is_chance)

    async def _is_from_a_cache(self, stored: list[Recorded], differing: int, asked: int) -> bool:
        """Asks new questions twice, and tells whether as many of those differ as stored ones did.

        llama.cpp rounds differently once a question is in its cache. It then stands by its second
        answer, and so would pass for another model.
        """
        if differing > _MOST_CHANGED_BY_A_CACHE * asked:
            return False
        changes = 0
        for tried, question in enumerate(_new_questions(stored), 1):
            first, second = await self._ask(question), await self._ask(question)
            if _is_from_the_model(first) and _is_from_the_model(second):
                changes += answers_differ(second, first, question)
            chance = chance_of_at_least(differing, changes, asked / (asked + tried))
            if chance < PROOF or (changes and chance > _PLAUSIBLE):
                return chance > _PLAUSIBLE
        return False


class _LedGame(QuestionSource):
    """Leads a new agent through a stored game. Whatever it answers, the stored move is played."""

    def __init__(self, turns: Sequence[Recorded]) -> None:
        self.replies: list[Reply] = []
        self._turns, self.referee = turns, with_new_id(turns[0].referee.clone())

    def is_finished(self) -> bool:
        return len(self.replies) == len(self._turns)

    def take(self, reply: Reply) -> None:
        self.referee.play(self._turns[len(self.replies)].decision.reply)
        self.replies.append(reply)
        if not self.is_finished() and self._turns[len(self.replies)].decision.reply.is_new_agent:
            hand_over(self.referee)


def _new_questions(stored: Sequence[Recorded]) -> Iterator[Referee]:
    """Makes two random moves from each stored question, as an earlier check is cached too."""
    dice = random.Random()
    for referee, decision in itertools.islice(itertools.cycle(stored), _MOST_NEW_QUESTIONS):
        question = referee.clone()
        for avoided in (decision.move, None):
            if not question.game.is_over():
                way = dice.choice([each for each in question.legal() if each != avoided])
                question.play(Reply(ANSWER, choice=way))
        if not question.game.is_over():
            yield question


def _is_from_the_model(reply: Reply) -> bool:
    return reply.outcome in (ANSWER, INVALID)


def _require_most_answered(asker: Asker, replies: Sequence[Reply]) -> int:
    """Returns how many replies are the model's. Raises EndpointError if under half are."""
    heard = sum(map(_is_from_the_model, replies))
    if 2 * heard < len(replies):
        raise EndpointError(
            f"only {heard} of those questions were answered, so the model cannot be checked (the "
            f"last failure: {asker.last_failure})"
        )
    return heard


def _changes(stored: Sequence[Recorded], replies: Sequence[Reply]) -> list[Change]:
    return [
        (old, new)
        for old, new in zip(stored, replies, strict=False)
        if _is_from_the_model(new) and answers_differ(new, old.decision.reply, old.referee)
    ]


def _odd_ones_out(
    turns: Sequence[Recorded], first: Sequence[Reply], second: Sequence[Reply]
) -> tuple[int, int]:
    """Counts the turns at which the record stands alone, and those at which a live answer does."""
    odd_records = odd_answers = 0
    for (referee, decision), *live in zip(turns, first, second, strict=True):
        if all(map(_is_from_the_model, live)):
            differing = sum(answers_differ(each, decision.reply, referee) for each in live)
            odd_answers += differing == 1
            odd_records += differing == 2 and not answers_differ(live[0], live[1], referee)
    return odd_records, odd_answers


def _has_other_habits(changed: Sequence[Change]) -> bool:
    """Tells whether the changed answers lean one way, which sampling alone would not cause."""
    lost: Counter[str] = Counter()
    gained: Counter[str] = Counter()
    for (referee, decision), reply in changed:
        if decision.reply.outcome == reply.outcome == ANSWER:
            then, now = _habits(referee, decision.move), _habits(referee, move_of(reply, referee))
            lost.update(then - now)
            gained.update(now - then)
    counts = (sorted([lost[habit], gained[habit]]) for habit in lost | gained)
    return any(chance_of_at_least(more, fewer, 0.5) < _PROOF_OF_A_HABIT for fewer, more in counts)


def _habits(referee: Referee, move: str) -> set[str]:
    heading = referee.game.pacman.direction
    ways = {"straight on": heading, "back": opposite(heading), "greedy": BOTS["greedy"](referee)}
    return {move, *(habit for habit, way in ways.items() if DIRECTION_NAMES[way] == move)}
