"""A verified game with each move judged, and each death put down to its cause."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pacbench.analysis.decision_log import legal_shares
from pacbench.analysis.judge import Judgement, judge
from pacbench.analysis.postmortem import Catch, catches
from pacbench.engine.geometry import DIRECTION_NAMES, opposite
from pacbench.referee import ANSWER, Decision
from pacbench.replay.records import Replay, Settings
from pacbench.replay.verification import load_replay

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
    verdicts, deaths = judgements(replay), catches(replay)
    starts = [0, *(death.decision + 1 for death in deaths)]
    causes = [
        _cause(d, start, replay.decisions, verdicts)
        for d, start in zip(deaths, starts, strict=False)
    ]
    moves = []
    was_turning_back, last_score = False, 0
    for index, (referee, decision) in enumerate(replay.questions()):
        game = referee.game
        is_turning_back = decision.move == DIRECTION_NAMES[opposite(game.pacman.direction)]
        is_turning_back = (
            is_turning_back and index not in starts and decision.reply.outcome == ANSWER
        )
        if decision.reply.outcome == ANSWER:
            moves.append(
                Move(
                    replay.seed,
                    index,
                    tuple(referee.legal()),
                    verdicts[index],
                    decision.move,
                    legal_shares(decision.reply, referee.legal()),
                    is_dithering=is_turning_back and was_turning_back and game.score == last_score,
                    cost_a_life=(WRONG_EXIT, index) in causes,
                )
            )
        was_turning_back, last_score = is_turning_back, game.score
    by_cause = Counter(cause for cause, _ in causes)
    return JudgedGame(
        file, moves, replay.ending.backups, by_cause, replay.settings, replay.ending.score
    )


def _cause(
    death: Catch, start: int, decisions: Sequence[Decision], verdicts: Sequence[Judgement]
) -> tuple[str, int]:
    """By what happened at the last question of that life that had a safe exit."""
    for index in range(death.decision, start - 1, -1):
        decision, safe = decisions[index], verdicts[index].safe
        if not safe:
            continue
        is_wrong = decision.move not in safe
        if decision.reply.outcome != ANSWER and (is_wrong or decision.wait):
            return BACKUP, index
        return WRONG_EXIT if is_wrong else WAITING if decision.wait else OTHER, index
    return OTHER, death.decision
