"""The one check that a job is resumed with the model that gave its stored answers."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from pacbench._util.options import job, option
from pacbench._util.text import count, listing, money, shorten
from pacbench.errors import BudgetError, EndpointError
from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite
from pacbench.game.referee import ANSWER, INVALID, Referee, Reply
from pacbench.jobs.asking.consistency import Consistency, chance_of_at_least, examine
from pacbench.jobs.asking.loop import Asker, OneQuestion
from pacbench.jobs.asking.recorded import Recorded, answers_differ, move_of
from pacbench.players.bots import BOTS
from pacbench.players.player import PlayerSession

# A steady model that differs at one question in ten gets past this many 1.5% of the time.
QUESTIONS = 40

_ROUNDS = 4
POOL = QUESTIONS * _ROUNDS  # More stored answers than this add nothing.
_PROOF_OF_A_HABIT = 0.0002  # For each of fourteen tests.


def names_in(replies: Iterable[Reply]) -> set[str]:
    return {reply.served_by for reply in replies if reply.served_by}


async def change_of_model(
    session: PlayerSession, warm_replies: Sequence[Reply], stores: Sequence[Sequence[Recorded]]
) -> str | None:
    """What shows that another model gave the stored answers. The stores get equal weight."""
    if not (pool := _drawn_from(stores)):
        return None
    if change := change_of_name(session, warm_replies, pool):
        return change
    first, asker = pool[:QUESTIONS], Asker(session)
    announce_check(session, warm_replies, len(first))
    await asker.ask_all(asked := [OneQuestion(each.referee) for each in first])
    replies = [each.reply for each in asked if each.reply]
    heard = [pair for pair in zip(first, replies, strict=True) if is_its_own(pair[1])]
    if 2 * len(heard) < len(first):
        raise EndpointError(
            f"only {len(heard)} of those questions were answered, so the model cannot be checked "
            f"(the last failure: {asker.failures.last_detail})"
        )
    changed = [(old, new) for old, new in heard if answers_differ(new, old.decision.reply, old[0])]
    if not changed or (not has_other_habits(changed) and await _is_noise(session, pool, replies)):
        return None
    return f"the model now answers {len(changed)} of {len(heard)} recorded questions differently"


def change_of_name(
    session: PlayerSession, warm_replies: Sequence[Reply], stored: Sequence[Recorded]
) -> str | None:
    then, now = names_in(each.decision.reply for each in stored), names_in(warm_replies)
    if then and now and not then & now:
        new, old = (shorten(listing(sorted(names)), 200) for names in (now, then))
        return f"the server now names its model {new}, and not {old}"
    session.served_by |= then
    return None


def announce_check(session: PlayerSession, warm_replies: Sequence[Reply], questions: int) -> None:
    _require_budget(session, warm_replies, questions)
    session.notifier.say(
        f"Asking {count(questions, 'stored question')} again, to check that the model is the same."
    )


def is_its_own(reply: Reply) -> bool:
    return reply.outcome in (ANSWER, INVALID)


def _drawn_from(stores: Sequence[Sequence[Recorded]]) -> list[Recorded]:
    usable = [[each for each in store if is_its_own(each.decision.reply)] for store in stores]
    dice = random.Random(sum(map(len, usable)))  # So that each resume asks others.
    shuffled = [_new_places_first(dice.sample(store, len(store))) for store in usable]
    return [each for row in itertools.zip_longest(*shuffled) for each in row if each][:POOL]


def _new_places_first(questions: list[Recorded]) -> list[Recorded]:
    """A poor player goes round in circles, and the same question twice shows no more than once."""
    visits: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    return sorted(questions, key=lambda each: next(visits[each.referee.game.pacman.tile]))


def _require_budget(session: PlayerSession, warm_replies: Sequence[Reply], questions: int) -> None:
    """A check that is cut short proves nothing, and would be bought again on every resume."""
    limit_usd = session.meter.limit_usd
    costs = [reply.cost_usd for reply in warm_replies if reply.cost_usd is not None]
    if limit_usd is None or not costs:
        return
    needed = (session.meter.spent.usd or 0) + questions * fmean(costs)
    if needed >= limit_usd * (1 - 1e-9):
        raise BudgetError(
            f"checking that the model is the same takes about {money(needed)}, which leaves "
            f"nothing of {option('max_cost', limit_usd)}: give this {job()} a larger budget"
        )


async def _is_noise(
    session: PlayerSession, pool: Sequence[Recorded], replies: Sequence[Reply]
) -> bool:
    """Only a model that is seen to go back on its own answers may differ from its record."""

    async def ask(referee: Referee) -> Reply:
        return await Asker(session)(referee)  # One mistake, repeated, is no streak of failures.

    evidence = await examine(ask, pool, replies, _ROUNDS, is_of_a_resume=True)
    if evidence.finding is Consistency.UNSETTLED:
        return evidence.odd_answers > 0
    return evidence.finding is Consistency.CONSISTENT


def has_other_habits(changed: Sequence[tuple[Recorded, Reply]]) -> bool:
    """A model that samples could have given any one answer, but noise leans no way."""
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
