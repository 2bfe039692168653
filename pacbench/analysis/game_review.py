"""A verified game with each move judged, and each death put down to its cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pacbench.analysis.decision_log import legal_shares, probabilities
from pacbench.analysis.judge import Judgement, better_exits, judge
from pacbench.analysis.lookahead import Search
from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite, row_of
from pacbench.game.engine.state import NOBODY, GameState
from pacbench.game.engine.tables import GHOST_NAMES, TICKS_PER_SECOND
from pacbench.game.referee import ANSWER, Decision
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.replay.verification import load_replay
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


WRONG_EXIT, WAITING, BACKUP, OTHER = CAUSES = ("wrong_exit", "waiting", "backup", "other")


class Move(NamedTuple):
    """One that the model itself made."""

    seed: int
    decision: int
    legal: tuple[str, ...]
    judgement: Judgement
    way: str | None  # None for an unusable answer in a quiz.
    odds: dict[str, float]  # Over the legal exits. Empty if it gave only its move.
    is_dithering: bool = False
    cost_a_life: bool = False
    is_too_late: bool = False  # It was wrong, but by then no right exit could have saved him.
    legal_mass: float | None = None
    heading: int | None = None  # A quiz leaves it out.
    sureness: float | None = None  # Of a wrong move, out of all the odds, as the viewer has it.

    @property
    def is_right(self) -> bool:
        return self.way in self.judgement.right


class JudgedGame(NamedTuple):
    file: str
    moves: list[Move]
    backups: int
    deaths: Counter[str]  # By cause.
    settings: Settings
    score: int


def judgements(replay: Replay) -> list[Judgement]:
    return [judge(referee.game) for referee, _ in replay.questions()]


def judge_file(file: str) -> JudgedGame:
    replay = load_replay(file)
    return judged_game(file, replay, judgements(replay), catches(replay))


def judged_game(
    file: str, replay: Replay, verdicts: Sequence[Judgement], deaths: Sequence[Catch]
) -> JudgedGame:
    starts = [0, *(death.decision + 1 for death in deaths)]
    moves = []
    was_turning_back, last_score = False, 0
    for index, (referee, decision) in enumerate(replay.questions()):
        game, is_answer = referee.game, decision.reply.outcome == ANSWER
        back = DIRECTION_NAMES[opposite(game.pacman.direction)]
        is_turning_back = is_answer and decision.move == back and index not in starts
        if is_answer:
            legal, is_wrong = referee.legal(), verdicts[index].is_wrong(decision.move)
            moves.append(
                Move(
                    replay.seed,
                    index,
                    tuple(legal),
                    verdicts[index],
                    decision.move,
                    legal_shares(decision.reply, legal),
                    is_dithering=is_turning_back and was_turning_back and game.score == last_score,
                    is_too_late=is_wrong and not better_exits(game, verdicts[index], decision),
                    legal_mass=decision.reply.legal_mass,
                    heading=game.pacman.direction,
                    sureness=probabilities(decision.reply).get(decision.move) if is_wrong else None,
                )
            )
        was_turning_back, last_score = is_turning_back, game.score
    too_late = {move.decision for move in moves if move.is_too_late}
    causes = [
        _cause(death, start, replay.decisions, verdicts, too_late)
        for death, start in zip(deaths, starts, strict=False)
    ]
    moves = [
        m._replace(cost_a_life=True) if (WRONG_EXIT, m.decision) in causes else m for m in moves
    ]
    by_cause = Counter(cause for cause, _ in causes)
    ending = replay.ending
    return JudgedGame(file, moves, ending.backups, by_cause, replay.settings, ending.score)


def _cause(
    death: Catch,
    start: int,
    decisions: Sequence[Decision],
    verdicts: Sequence[Judgement],
    too_late: set[int],
) -> tuple[str, int]:
    """By what happened at the last question of that life that had a safe exit."""
    for index in range(death.decision, start - 1, -1):
        decision, safe = decisions[index], verdicts[index].safe
        if not safe:
            continue
        is_wrong = decision.move not in safe and index not in too_late
        if decision.reply.outcome != ANSWER and (is_wrong or decision.wait):
            return BACKUP, index
        return WRONG_EXIT if is_wrong else WAITING if decision.wait else OTHER, index
    return OTHER, death.decision
