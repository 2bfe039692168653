"""`rows`: runs as flat data, with a row for each run, game or move."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench.analysis import judge as judging
from pacbench.analysis.game_review import probabilities
from pacbench.analysis.judge import Judgement
from pacbench.analysis.totals import percentile
from pacbench.errors import UsageError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.state import NOBODY
from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.referee import ANSWER, Decision, Referee, Reply
from pacbench.game.replay.batch import RunCheck, games_in
from pacbench.game.replay.records import Settings
from pacbench.game.replay.verification import load_replay
from pacbench.jobs.quizzing.answers import read_answers
from pacbench.jobs.quizzing.sets import positions
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.settings import setting_fields
from pacbench.jobs.reporting.sources import Run, Source, sources_in
from pacbench.prompts.questions.observation import place

RUN, GAME, MOVE = UNITS = ("run", "game", "move")

FlatRow = dict[str, Any]

_OF_A_REPLY = (
    *("outcome", "detail", "latency_ms", "retries", "legal_mass"),
    *("tokens_in", "tokens_cached", "tokens_out", "cost_usd", "notes"),
)


def rows(runs: Run | Iterable[Run], per: str = RUN, *, judge: bool = False) -> Iterator[FlatRow]:
    """Yields a flat dict for each "run", "game" or "move", which `pandas.DataFrame` takes as it is.

    `runs` is a path or a list of them. Each is a folder of games, one game, a quiz file, or a
    folder of those, such as a suite's. All rows have the same keys, and each has its run's
    settings. A quiz has no games, and its answers count as moves. `judge` adds their judgement.

    Raises UsageError or TypeError at once for a senseless argument. Raises ReplayError when it
    comes to a file that cannot be read or does not verify.
    """
    per, sources = options.one_of("per", per, UNITS), sources_in(runs)
    if judge and per != MOVE:
        raise UsageError(f"{option('judge', True)} is for {option('per', MOVE)}")
    if per == RUN:
        return map(run_row, map(RunResult.read, sources))
    if per == MOVE:
        return (row for each in sources for row in _moves(each, judge))
    if all(each.is_quiz for each in sources):
        raise UsageError(f"a quiz has no games, so use {option('per', MOVE)}")
    return (row for each in sources if not each.is_quiz for row in _games(each))


def run_row(result: RunResult) -> FlatRow:
    return _about(result.source, result.settings, result.quiz) | result.figures()


def _about(source: Source, settings: Settings, quiz: str | None = None) -> FlatRow:
    """Returns what all the rows of a run start with. Nested settings become JSON text."""
    fields = {
        key: orjson.dumps(value).decode() if isinstance(value, Mapping) else value
        for key, value in setting_fields(settings).items()
    }
    return {
        "run": source.id,
        "player": source.name,
        "trained": source.trained,
        "quiz": quiz,
    } | fields


def _games(source: Source) -> Iterator[FlatRow]:
    for _, game in games_in(source.path, source.files()):
        yield _about(source, game.settings) | {
            "seed": game.seed,
            "score": game.score,
            "end": game.ending.end,
            "survival_seconds": game.ending.ticks / TICKS_PER_SECOND,
            "level": game.ending.level,
            "lives": game.ending.lives,
            "pellets": game.pellets,
            "ghosts_eaten": game.ghosts,
            "decisions": game.ending.decisions,
            "backups": game.ending.backups,
            "latency_median_ms": percentile(game.latencies, 50),
            "tokens_in": game.tokens_in,
            "tokens_out": game.tokens_out,
            "cost_usd": game.cost_usd,
        }


def _moves(source: Source, is_judged: bool) -> Iterator[FlatRow]:
    if source.is_quiz:
        yield from _answers(source, is_judged)
        return
    check = RunCheck(source.path)
    for file in source.files():
        check.admit(file, (replay := load_replay(file)).seed, replay.settings)
        about = _about(source, replay.settings)
        for referee, decision in replay.questions():
            row = about | _move(referee, None, decision.reply, decision.move) | _sequel(decision)
            yield row | _judged(judging.judge(referee.game), row) if is_judged else row


def _answers(source: Source, is_judged: bool) -> Iterator[FlatRow]:
    answers = read_answers(source.path)
    about = _about(source, answers.settings, answers.quiz)
    for number, reply in sorted(answers.replies.items()):
        if source.questions and number >= source.questions:
            return
        position, way = positions(answers.quiz)[number], answers.way(number)
        row = about | _move(position.referee(answers.quiz), number, reply, way) | _sequel(None)
        yield row | _judged(position.move(number, way).judgement, row) if is_judged else row


def _move(question: Referee, position: int | None, reply: Reply, move: str | None) -> FlatRow:
    game, odds = question.game, probabilities(reply)
    spot = place(game.pacman)
    return {
        "seed": game.seed,
        "decision": len(question.decisions),
        "position": position,
        "tick": game.tick,
        "x": spot["x"],
        "y": spot["y"],
        "heading": spot["dir"],
        "score": game.score,
        "lives": game.lives,
        "level": game.level.number,
        "legal": " ".join(question.legal()),
        "move": move,
        **{f"odds_{way}": odds.get(way, 0.0) if odds else None for way in DIRECTION_NAMES},
        **{key: getattr(reply, key) for key in _OF_A_REPLY},
    }


def _sequel(decision: Decision | None) -> FlatRow:
    """Returns what followed a move, which for an answer in a quiz is nothing."""
    return {
        "wait": decision and decision.wait,
        "points": decision and decision.events.points,
        "died": decision and decision.events.caught_by != NOBODY,
    }


def _judged(judgement: Judgement, row: FlatRow) -> FlatRow:
    """A backup move is not the player's, but an unusable answer in a quiz counts as wrong."""
    counts = judgement.skill and (row["outcome"] == ANSWER or row["quiz"])
    return {
        "skill": judgement.skill,
        "right": " ".join(judgement.right) or None,
        "is_right": row["move"] in judgement.right if counts else None,
    }
