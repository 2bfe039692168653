"""The decisions of a game, and for each death, the last chance to have avoided it."""

from dataclasses import dataclass
from typing import Any

from pacbench.engine.game import take_turn
from pacbench.engine.maze import DIRECTION_NAMES, EXITS, row_of
from pacbench.engine.state import DIED, Game
from pacbench.engine.tables import GHOST_NAMES, TICKS_PER_SECOND
from pacbench.questions.observation import place, shown_column
from pacbench.referee import ANSWER, Decision, Reply
from pacbench.replay.records import Replay, decision_fields
from pacbench.text import listing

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
    summary: str


def clock_text(tick: int) -> str:
    tenths = tick * 10 // TICKS_PER_SECOND
    return f"{tenths // 600}:{tenths % 600 / 10:04.1f}"


def probabilities(reply: Reply) -> dict[str, float]:
    """The odds, scaled to add up to 1."""
    odds = reply.odds or {}
    largest = max(odds.values(), default=0)
    if largest == 0:
        return {}
    whole = sum(value / largest for value in odds.values())  # Scaled first, so it cannot overflow.
    return {way: round(value / largest / whole, 6) for way, value in odds.items()}


def decision_log(replay: Replay) -> list[dict[str, Any]]:
    return [
        {
            "decision": index,
            **decision_fields(decision),
            **place(referee.game.pacman),
            "score": referee.game.score,
            "legal": referee.legal(),
            "probabilities": probabilities(decision.reply),
        }
        for index, (referee, decision) in enumerate(replay.questions())
    ]


def catches(replay: Replay) -> list[Catch]:
    found = []
    referee = replay.settings.referee(replay.seed)

    def note(game: Game, event: int, _points: int, ghost: int) -> None:
        if event == DIED:
            x, y = shown_column(game.pacman.tile), row_of(game.pacman.tile)
            last = len(referee.decisions) - 1
            found.append(Catch(game.tick, GHOST_NAMES[ghost], x, y, game.level.number, last))

    referee.game.on_event = note
    for decision in replay.decisions:
        referee.play(decision.reply)
    return found


def post_mortems(replay: Replay) -> list[Death]:
    games = [referee.game.clone() for referee, _ in replay.questions()]
    deaths = []
    for catch in catches(replay):
        last = replay.decisions[catch.decision]
        waiting = catch.tick <= last.tick + last.wait
        escape = _last_escape(games, replay.decisions, catch)
        summary = _summary(catch, last, waiting, escape)
        deaths.append(Death(**vars(catch), waiting=waiting, escape=escape, summary=summary))
    return deaths


def _last_escape(games: list[Game], decisions: list[Decision], catch: Catch) -> Escape | None:
    for index in range(catch.decision, -1, -1):
        game, decision = games[index], decisions[index]
        if game.rounds != games[catch.decision].rounds:
            break
        # From an early question, three seconds would not even reach the death.
        until = max(game.tick + _HORIZON_TICKS, catch.tick)
        exits = [
            DIRECTION_NAMES[way]
            for way in EXITS[game.pacman.tile]
            if DIRECTION_NAMES[way] != decision.move and survives(game, way, decision.wait, until)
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


def survives(before: Game, way: int, wait: int, until: int) -> bool:
    """Whether some run of instant answers after this turn is still alive at the end of `until`."""
    game = before.clone()
    take_turn(game, way, wait)
    if game.lives < before.lives:
        return game.tick > until
    if game.tick >= until or game.rounds != before.rounds or game.is_over():
        return True
    return any(survives(game, onward, 0, until) for onward in EXITS[game.pacman.tile])


def _summary(catch: Catch, last: Decision, waiting: bool, escape: Escape | None) -> str:
    text = f"{catch.ghost.title()} caught him at ({catch.x},{catch.y})"
    if waiting and last.reply.outcome == ANSWER:
        text += f" while he waited for an answer that took {last.reply.latency_ms:,} ms"
    elif waiting:
        text += f" while he waited for the backup move ({last.reply.outcome})"
    if escape is None:
        return f"{text}. With answers this late, no other exit would have saved him."
    mover = "he went" if escape.outcome == ANSWER else "the backup rule sent him"
    text += (
        f". Last chance: decision {escape.decision} at ({escape.x},{escape.y}), "
        f"{(catch.tick - escape.tick) / TICKS_PER_SECOND:.1f} s earlier, where {mover} "
        f"{escape.move}. He could have survived by going {listing(escape.exits, 'or')}"
    )
    if escape.probability is None:
        return f"{text}."
    return f"{text}; the model put {escape.probability:.0%} on {escape.exit}."
