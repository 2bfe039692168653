"""A verified game with each move judged, and each death put down to its cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pacbench.analysis.judge import Judgement, better_exits, judge
from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite, row_of
from pacbench.game.engine.state import NOBODY
from pacbench.game.engine.tables import GHOST_NAMES
from pacbench.game.referee import ANSWER, Decision, Reply
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.replay.verification import load_replay
from pacbench.prompts.questions.observation import shown_column

WRONG_EXIT, WAITING, BACKUP, OTHER = "wrong_exit", "waiting", "backup", "other"


@dataclass(frozen=True)
class Catch:
    """A death as the engine reports it, and the last decision before it."""

    tick: int
    ghost: str
    x: int
    y: int
    level: int
    decision: int


class Move(NamedTuple):
    """A judged move that the player made itself, and not the backup rule."""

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
    sureness: float | None = None  # A wrong move's share of all the odds, as the viewer shows it.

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


def probabilities(reply: Reply) -> dict[str, float]:
    """Returns a reply's odds, scaled to add up to 1."""
    odds = reply.odds
    if not odds or (largest := max(odds.values())) == 0:
        return {}
    whole = sum(value / largest for value in odds.values())  # Scaled first, so it cannot overflow.
    return {way: round(value / largest / whole, 6) for way, value in odds.items()}


def legal_shares(reply: Reply, legal: Sequence[str]) -> dict[str, float]:
    """Returns the odds of the legal exits alone, scaled to add up to 1."""
    shares = probabilities(reply)
    whole = sum(shares.get(way, 0) for way in legal)
    return {way: shares.get(way, 0) / whole for way in legal} if whole else {}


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


def judgements(replay: Replay) -> list[Judgement]:
    return [judge(referee.game) for referee, _ in replay.questions()]


def judge_file(file: str) -> JudgedGame:
    replay = load_replay(file)
    return judged_game(file, replay, judgements(replay), catches(replay))


def judged_game(
    file: str, replay: Replay, verdicts: Sequence[Judgement], deaths: Sequence[Catch]
) -> JudgedGame:
    starts = [0, *(death.decision + 1 for death in deaths)]
    moves: dict[int, Move] = {}
    was_turning_back, last_score = False, 0
    for index, (referee, decision) in enumerate(replay.questions()):
        game, reply, verdict = referee.game, decision.reply, verdicts[index]
        back = DIRECTION_NAMES[opposite(game.pacman.direction)]
        is_turning_back = reply.outcome == ANSWER and decision.move == back and index not in starts
        if reply.outcome == ANSWER:
            legal, is_wrong = referee.legal(), verdict.is_wrong(decision.move)
            moves[index] = Move(
                replay.seed,
                index,
                tuple(legal),
                verdict,
                decision.move,
                legal_shares(reply, legal),
                is_dithering=is_turning_back and was_turning_back and game.score == last_score,
                is_too_late=is_wrong and not better_exits(game, verdict, decision),
                legal_mass=reply.legal_mass,
                heading=game.pacman.direction,
                sureness=probabilities(reply).get(decision.move) if is_wrong else None,
            )
        was_turning_back, last_score = is_turning_back, game.score
    causes: Counter[str] = Counter()
    for start, death in zip(starts, deaths, strict=False):
        cause, index = _cause(range(start, death.decision + 1), replay.decisions, verdicts, moves)
        causes[cause] += 1
        if cause == WRONG_EXIT:
            moves[index] = moves[index]._replace(cost_a_life=True)
    backups, score = replay.ending.backups, replay.ending.score
    return JudgedGame(file, list(moves.values()), backups, causes, replay.settings, score)


def _cause(
    life: range, decisions: list[Decision], verdicts: Sequence[Judgement], moves: dict[int, Move]
) -> tuple[str, int]:
    """Returns the cause of a death, from the last question of that life that had a safe exit."""
    for index in reversed(life):
        decision, safe, move = decisions[index], verdicts[index].safe, moves.get(index)
        if not safe:
            continue
        is_wrong = decision.move not in safe and not (move and move.is_too_late)
        if move is None and (is_wrong or decision.wait):
            return BACKUP, index
        return WRONG_EXIT if is_wrong else WAITING if decision.wait else OTHER, index
    return OTHER, life[-1]
