"""For each death of a game, the last chance to have avoided it."""

from dataclasses import dataclass

from pacbench.analysis.decision_log import probabilities
from pacbench.analysis.lookahead import Search
from pacbench.game.engine.geometry import DIRECTION_NAMES, row_of
from pacbench.game.engine.state import NOBODY, GameState
from pacbench.game.engine.tables import GHOST_NAMES, TICKS_PER_SECOND
from pacbench.game.referee import Decision
from pacbench.game.replay.records import Replay
from pacbench.prompts.questions.observation import place, shown_column

_HORIZON_TICKS = 3 * TICKS_PER_SECOND


@dataclass(frozen=True)
class Catch:
    """A death as the engine reports it, and the last decision before it."""

    tick: int
    ghost: str
    x: int
    y: int
    level: int
    decision: int


@dataclass(frozen=True)
class Escape:
    decision: int
    tick: int
    x: int
    y: int
    move: str
    outcome: str
    exit: str
    probability: float | None
    exits: list[str]


@dataclass(frozen=True)
class Death(Catch):
    waiting: bool
    escape: Escape | None


def catches(replay: Replay) -> list[Catch]:
    found, level = [], 1
    for number, decision in enumerate(replay.decisions):
        events = decision.events
        level += events.has_cleared
        if events.caught_by != NOBODY:
            tick, ghost = decision.tick + events.ticks, GHOST_NAMES[events.caught_by]
            x, y = shown_column(events.caught_at), row_of(events.caught_at)
            found.append(Catch(tick, ghost, x, y, level, number))
    return found


def post_mortems(replay: Replay) -> list[Death]:
    games = [referee.game.clone() for referee, _ in replay.questions()]
    deaths = []
    for catch in catches(replay):
        last = replay.decisions[catch.decision]
        waiting = catch.tick <= last.tick + last.wait
        escape = _last_escape(games, replay.decisions, catch)
        deaths.append(Death(**vars(catch), waiting=waiting, escape=escape))
    return deaths


def _last_escape(games: list[GameState], decisions: list[Decision], catch: Catch) -> Escape | None:
    for index in range(catch.decision, -1, -1):
        game, decision = games[index], decisions[index]
        if game.rounds != games[catch.decision].rounds:
            break
        # From an early question, three seconds would not even reach the death.
        until = max(game.tick + _HORIZON_TICKS, catch.tick)
        exits = [
            DIRECTION_NAMES[way]
            for way in game.exits()
            if DIRECTION_NAMES[way] != decision.move
            and Search().survives(game, way, decision.wait, until)
        ]
        if exits:
            odds = probabilities(decision.reply)
            best = max(exits, key=lambda way: odds.get(way, 0))
            spot = place(game.pacman)
            played = (decision.move, decision.reply.outcome)
            return Escape(
                index, game.tick, spot["x"], spot["y"], *played, best, odds.get(best), exits
            )
    return None
