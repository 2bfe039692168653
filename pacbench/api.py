"""The public Python API."""

import math
import operator
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pacbench.analysis.judge import Judgement as Judgement
from pacbench.analysis.judge import judge
from pacbench.engine.geometry import DIRECTION_NAMES
from pacbench.errors import PacbenchError, UnusableAnswerError, UsageError
from pacbench.files import write_file
from pacbench.questions.messages import chat_messages
from pacbench.questions.prompts import DEFAULT_PROMPT, PROMPTS
from pacbench.questions.views import FULL, VIEWS, own_observation
from pacbench.reading import Writing, read_move
from pacbench.reading.answers import read_odds, stated_answer
from pacbench.recording.output import Credits, Output
from pacbench.recording.session import Session
from pacbench.referee import (
    ANSWER,
    DEFAULT_DEADLINE_MS,
    INVALID,
    MAX_SEED,
    REALTIME,
    TIMEOUT,
    Ending,
    Referee,
    Reply,
    choose_move,
)
from pacbench.replay import fields
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import MAX_DETAIL_LENGTH, Replay, Settings, decision_fields
from pacbench.replay.verification import load_replay
from pacbench.text import printable, shorten

Question = dict[str, Any]
Answer = str | Mapping[str, float]


@dataclass(frozen=True)
class Result:
    """A finished game. `end` is "lives" or "time"."""

    seed: int
    score: int
    ticks: int
    level: int
    lives: int
    end: str
    decisions: int
    backups: int
    digest: str

    @classmethod
    def _of(cls, seed: int, ending: Ending) -> Self:
        return cls(seed, **ending._asdict())


class Game:
    """One game, played question by question. `name` goes in the replay's header."""

    def __init__(self, seed: int = 0, *, clock: str = REALTIME, name: str = "python") -> None:
        self._settings = _settings(clock, name)
        self._referee = self._settings.referee(_checked_seed(seed))

    @property
    def over(self) -> bool:
        return self._referee.game.is_over()

    @property
    def score(self) -> int:
        return self._referee.game.score

    def question(self, view: str = FULL) -> Question:
        """The open question, as the body of an `odds` request."""
        self._require(over=False)
        return own_observation(self._referee, _checked_view(view))

    def messages(
        self, *, prompt: int = DEFAULT_PROMPT, view: str = FULL, system: str | None = None
    ) -> list[dict[str, str]]:
        """The open question as chat messages, exactly as `pacbench record` sends them."""
        self._require(over=False)
        if prompt not in PROMPTS:
            raise UsageError(f"the prompt must be one of {list(PROMPTS)}, not {prompt!r}")
        player = PlayerInfo("python", view=_checked_view(view), prompt=prompt, system=system)
        return chat_messages(self._referee.game, player)

    def judge(self) -> Judgement:
        """The right exits at the open question, as `pacbench review` finds them."""
        self._require(over=False)
        return judge(self._referee.game)

    def answer(self, answer: Answer, latency_ms: int = 0) -> str:
        """Give a direction or probabilities, run to the next question, and return the move made.

        A latency past the deadline gets the backup move. An answer that names no legal direction
        raises UnusableAnswerError, and the question stays open.
        """
        self._require(over=False)
        if not 0 <= latency_ms < math.inf:
            raise UsageError("latency_ms must be a number that is not negative")
        return self._referee.play(_reply(self._referee, answer, math.ceil(latency_ms))).move

    def result(self) -> Result:
        self._require(over=True)
        return Result._of(self._referee.game.seed, self._referee.ending())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the finished game's replay. Raises PacbenchError if the file exists."""
        self._require(over=True)
        write_file(Path(path), Replay(self._settings, self._referee).to_bytes(), overwrite=False)

    def copy(self) -> Self:
        """An independent game at the same question. `copy` and `pickle` give one too."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _referee=self._referee.clone())
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        """The inputs stand for the referee, which the compiled engine cannot pickle."""
        inputs = [decision_fields(decision) for decision in self._referee.decisions]
        return vars(self) | {"_referee": (self._referee.game.seed, inputs)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        seed, inputs = state["_referee"]
        self._referee = self._settings.referee(seed)
        for line in inputs:
            self._referee.play(fields.read_reply(line, self._settings.deadline_ms))

    def _require(self, *, over: bool) -> None:
        if self._referee.game.is_over() != over:
            raise PacbenchError("the game is over" if self.over else "the game is not over yet")


def record(
    player: Callable[[Question], Answer],
    out: str | os.PathLike[str],
    *,
    seeds: Iterable[int] | None = None,
    clock: str = REALTIME,
    name: str | None = None,
) -> list[Result]:
    """Record a function's games as `pacbench record` does an endpoint's, resuming if it can.

    Each call is timed. An unusable answer gets the backup move, and ten in a row raise
    EndpointError. What the function raises comes through, and finished games are kept.
    """

    def ask(referee: Referee) -> Reply:
        question = own_observation(referee)
        started = time.perf_counter()
        answer = player(question)
        latency_ms = math.ceil((time.perf_counter() - started) * 1000)
        try:
            return _reply(referee, answer, latency_ms)
        except UnusableAnswerError as error:
            detail = shorten(printable(str(error)), MAX_DETAIL_LENGTH)
            return Reply(INVALID, latency_ms, detail=detail)

    settings = _settings(clock, name or getattr(player, "__name__", type(player).__name__))
    chosen = None if seeds is None else list(dict.fromkeys(map(_checked_seed, seeds)))
    output = Output(Path(out), chosen, Credits(name))
    with output.opened():
        session = Session(output, settings)
        session.record_in_process(ask)
    return [Result._of(seed, session.run.games[seed].ending) for seed in output.seeds]


def read_reply(text: str, legal: Iterable[str] = DIRECTION_NAMES, *, cut_off: bool = False) -> str:
    """The move in a written reply, as `pacbench record` reads it. Raises UnusableAnswerError."""
    ways = list(legal)
    move = read_move(Writing(text, is_cut_off=cut_off).without_tags(None), ways).choice
    if move not in ways:
        raise UnusableAnswerError(f"the choice {move!r} is not a legal direction")
    return move


def verify(path: str | os.PathLike[str]) -> Result:
    """Re-simulate a replay. Raises ReplayError, naming the first thing that is wrong."""
    replay = load_replay(os.fspath(path))
    return Result._of(replay.seed, replay.ending)


def _settings(clock: str, name: str) -> Settings:
    if clock not in DEFAULT_DEADLINE_MS:
        raise UsageError(f"the clock must be 'realtime' or 'paused', not {clock!r}")
    player = PlayerInfo("python", shorten(printable(name), MAX_DETAIL_LENGTH))
    return Settings(clock, DEFAULT_DEADLINE_MS[clock], player)


def _checked_view(view: str) -> str:
    if view not in VIEWS:
        raise UsageError(f"the view must be 'full' or 'routes', not {view!r}")
    return view


def _checked_seed(seed: int) -> int:
    number = int(operator.index(seed))
    if not 0 <= number <= MAX_SEED:
        raise UsageError(f"seeds go from 0 to {MAX_SEED}, so {number} is not one")
    return number


def _reply(referee: Referee, answer: Answer, latency_ms: int) -> Reply:
    if latency_ms > referee.deadline_ms:
        late = Reply(TIMEOUT, referee.deadline_ms)
        late.is_late = True
        return late
    if type(answer) is str and answer in referee.legal():  # The usual case, and much the quickest.
        return Reply(ANSWER, latency_ms, None, answer)
    reply = stated_answer(answer, {}) if isinstance(answer, str) else read_odds(answer)
    choose_move(reply, referee.exits())
    reply.latency_ms = latency_ms
    return reply
