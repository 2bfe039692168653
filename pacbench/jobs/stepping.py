"""One game at a time, from Python: stepping through it, reading a reply, and verifying a file."""

import math
import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pacbench._util import options
from pacbench._util.files import write_file
from pacbench.analysis.judge import Judgement, judge
from pacbench.errors import PacbenchError, UnusableAnswerError, UsageError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import MAX_SEED, REALTIME, TIMEOUT, Referee, Reply
from pacbench.game.replay import fields
from pacbench.game.replay.player_info import PYTHON, PlayerInfo
from pacbench.game.replay.records import Replay, decision_fields
from pacbench.game.replay.verification import load_replay
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import checked_seed
from pacbench.jobs.quizzing.sets import require_fit_for_a_quiz
from pacbench.jobs.recording.results import Result
from pacbench.player_settings import checked_wording
from pacbench.players.calling import Answer, Question, header_name, read_answer
from pacbench.players.chat import ChatReply, read_written
from pacbench.players.player import held_to_deadline, settings_of
from pacbench.prompts.questions.guessing import guessed_game
from pacbench.prompts.questions.messages import Message, chat_messages, with_prompt, with_wording
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.questions.views import FULL, VIEWS, own_observation
from pacbench.prompts.reading import Writing, read_move


class Game:
    """One game, played question by question. `name` goes in the replay's header.

    Raises UsageError for a seed, rules or a clock that does not exist. Here and in every method,
    an argument of the wrong type raises TypeError.
    """

    _next_luck = 0

    def __init__(
        self,
        seed: int = 0,
        *,
        rules: str = DEFAULT_RULES,
        clock: str = REALTIME,
        name: str = "python",
    ) -> None:
        player = PlayerInfo(PYTHON, header_name(options.text("name", name)))
        self._settings = settings_of(player, clock, rules=rules)
        self._referee = self._settings.referee(checked_seed(seed))

    @classmethod
    def from_question(cls, request: Question) -> Self:
        """Returns a game to look ahead in, from an `odds` request in the `full` or `maze` view.

        It guesses what the request hides, such as where a ghost stands within its tile, and when
        the mode will change. Like a blind copy, it cannot be saved or pickled. Raises UsageError
        for a request that has no maze, or that no game can be built from.
        """
        return cls._at(*guessed_game(request))

    @classmethod
    def _at(cls, referee: Referee, rules: str) -> Self:
        game = object.__new__(cls)
        game._settings = settings_of(PlayerInfo(PYTHON, "python"), referee.clock, rules=rules)
        game._referee = referee
        return game

    @property
    def seed(self) -> int:
        """The seed that the game started from. A blind copy's is negative, and tells nothing."""
        return self._referee.game.seed

    @property
    def rules(self) -> str:
        """The name of its rules, such as "classic-1"."""
        return self._settings.rules

    @property
    def over(self) -> bool:
        """Whether the lives or the five minutes have run out."""
        return self._referee.game.is_over()

    @property
    def score(self) -> int:
        """The points so far."""
        return self._referee.game.score

    def question(self, view: str = FULL, *, wording: int = 1) -> Question:
        """Returns the open question, as the body of an `odds` request.

        Raises PacbenchError if the game is over, and UsageError for an unknown view or wording.
        """
        self._require(over=False)
        view = options.one_of("view", view, VIEWS)
        self._require_fit(replace(self._settings.player, view=view))
        return own_observation(self._referee, view, checked_wording(wording))

    def messages(
        self,
        *,
        prompt: int | str = DEFAULT_PROMPT,
        view: str = FULL,
        wording: int | None = None,
        system: str | None = None,
    ) -> list[Message]:
        """Returns the open question as chat messages, exactly as `record` or `quiz` sends them.

        The `wording` is 2 by default, or 1 for a template. Raises PacbenchError if the game is
        over, and UsageError for an unknown prompt, view or wording.
        """
        self._require(over=False)
        player = with_wording(with_prompt(self._settings.player, view, prompt), wording)
        self._require_fit(player)
        system = None if system is None else options.text("system", system)
        return chat_messages(self._referee, replace(player, system=system))

    def _require_fit(self, player: PlayerInfo) -> None:
        if self._referee.is_quiz:
            require_fit_for_a_quiz(player)

    def judge(self) -> Judgement:
        """Judges the exits of the open question. Raises PacbenchError if the game is over."""
        self._require(over=False)
        return judge(self._referee.game)

    def answer(self, answer: Answer, latency_ms: float = 0) -> str:
        """Give a direction or probabilities, run to the next question, and return the move made.

        A latency past the deadline gets the backup move. An answer that names no legal direction
        raises UnusableAnswerError, and the question stays open. Raises PacbenchError if the game is
        over, and UsageError for a negative latency.
        """
        self._require(over=False)
        ms = whole_ms(latency_ms)
        is_late = ms > self._referee.deadline_ms
        return self._play(Reply(TIMEOUT) if is_late else read_answer(answer, self._referee), ms)

    def reply(self, text: str | ChatReply, latency_ms: float = 0, *, cut_off: bool = False) -> str:
        """Play a model's written reply exactly as `record` would, and return the move made.

        A reply that is unreadable, illegal or late gets the backup move. Set `cut_off` if the model
        ran out of tokens. Raises PacbenchError if the game is over, and UsageError for a negative
        latency.
        """
        self._require(over=False)
        return self._play(self._read(text, cut_off), whole_ms(latency_ms))

    def _read(self, text: str | ChatReply, cut_off: bool) -> Reply:
        written = text if isinstance(text, ChatReply) else ChatReply(text)
        return read_written(replace(written, cut_off=written.cut_off or cut_off), self._referee)

    def _play(self, reply: Reply, latency_ms: int) -> str:
        reply.latency_ms = latency_ms
        return self._referee.play(held_to_deadline(reply, self._referee.deadline_ms)).move

    def result(self) -> Result:
        """Returns the finished game's figures. Raises PacbenchError if it is not over yet."""
        self._require(over=True)
        return Result._of(self.seed, self._referee.ending())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the replay. Raises PacbenchError if the game is not over, or the file exists."""
        self._require(over=True)
        self._require_real("saved")
        write_file(Path(path), Replay(self._settings, self._referee).to_bytes(), overwrite=False)

    def __repr__(self) -> str:
        state = "over" if self.over else f"at question {len(self._referee.decisions)}"
        return f"<Game on seed {self.seed}, {state}, with {self.score:,} points>"

    def copy(self) -> Self:
        """Returns an independent game at the same question. `copy` and `pickle` give one too."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _referee=self._referee.clone())
        return twin

    def blind_copy(self, luck: int | None = None) -> Self:
        """Returns a copy that draws its own luck, so that looking ahead in it foresees nothing.

        Blue ghosts turn otherwise in it, and Pac-Man starts elsewhere after a death. Each call
        draws another future, in a fixed order, unless you give the same `luck`. It cannot be
        saved or pickled. Raises UsageError for a negative `luck`.
        """
        if luck is None:
            luck, self._next_luck = self._next_luck, self._next_luck + 1
        referee = self._referee.blind_clone(options.whole_number("luck", luck, 0, MAX_SEED))
        return self._at(referee, self.rules)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = self.copy()
        vars(twin).update(deepcopy(vars(self) | {"_referee": None}, memo), _referee=twin._referee)
        return twin

    def _require_real(self, done: str) -> None:
        if self.seed < 0:
            raise PacbenchError(
                f"a blind copy cannot be {done}, and nor can a game from a question, as no seed "
                "leads to either"
            )

    def __getstate__(self) -> dict[str, Any]:
        """Stores the game's inputs, as the compiled engine cannot pickle a referee."""
        self._require_real("pickled")
        inputs = [decision_fields(decision) for decision in self._referee.decisions]
        return vars(self) | {"_referee": (self.seed, inputs, self._referee.is_quiz)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        seed, inputs, is_quiz = state["_referee"]
        self._referee = self._settings.referee(seed)
        for line in inputs:
            self._referee.play(fields.read_reply(line, self._settings.deadline_ms))
        self._referee.is_quiz = is_quiz

    def _require(self, *, over: bool) -> None:
        if self._referee.game.is_over() != over:
            raise PacbenchError("the game is over" if self.over else "the game is not over yet")


def whole_ms(latency_ms: float) -> int:
    if not 0 <= latency_ms < math.inf:
        raise UsageError("latency_ms must be a number that is not negative")
    return math.ceil(latency_ms)


def read_reply(text: str, legal: Iterable[str] = DIRECTION_NAMES, *, cut_off: bool = False) -> str:
    """Returns the move in a written reply, as `record` reads it.

    Raises UnusableAnswerError unless the reply plainly means one of the `legal` directions, and
    TypeError if `text` is not a string.
    """
    ways, writing = list(legal), Writing(options.text("text", text), is_cut_off=cut_off)
    move = read_move(writing.without_tags(None), ways).choice
    if move not in ways:
        raise UnusableAnswerError(f"the choice {move!r} is not a legal direction")
    return move


def verify(path: str | os.PathLike[str]) -> Result:
    """Re-simulate a replay. Raises ReplayError, naming the first thing that is wrong."""
    replay = load_replay(os.fspath(path))
    return Result._of(replay.seed, replay.ending)
