"""A player's answers to a quiz: a header, and then a line for each answer, in any order."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from pacbench._util.text import as_utf8
from pacbench.analysis.review import Review
from pacbench.errors import ReplayError, UnusableAnswerError, reason
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, MAX_DEADLINE_MS, PAUSED, Reply, choose_move
from pacbench.game.replay.fields import read_player, read_price, read_reply
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings, price_fields, reply_fields, show
from pacbench.jobs.quizzing.sets import QUIZZES, positions, spelt_out
from pacbench.players.clocks import settings_of

FORMAT = 1

_MARK = "pacbench_quiz"
_MAX_BYTES = 256 << 20  # Room for the longest thoughts on every position.


@dataclass
class Answers:
    quiz: str
    player: PlayerInfo
    warm_up: Any = None  # What the model answered to the warm-up, to know it again by.
    price: tuple[float, float] | None = None  # The user's, behind the estimated costs.
    replies: dict[int, Reply] = field(default_factory=dict)  # By position.

    @property
    def settings(self) -> Settings:
        return settings_of(self.player, PAUSED, rules=QUIZZES[self.quiz])

    def header_line(self) -> bytes:
        header = {_MARK: FORMAT, "quiz": self.quiz, "player": self.player.header()}
        return orjson.dumps(header | {"warm_up": self.warm_up} | price_fields(self.price)) + b"\n"

    def line(self, number: int) -> bytes:
        """The move and whether it is right are for people: they are worked out anew on reading."""
        move = positions(self.quiz)[number].move(number, self.way(number))
        verdict = {"skill": move.judgement.skill, "move": move.way, "right": move.is_right}
        return (
            orjson.dumps({"position": number, **verdict, **reply_fields(self.replies[number])})
            + b"\n"
        )

    def way(self, number: int) -> str | None:
        reply, legal = self.replies[number], spelt_out(positions(self.quiz)[number].legal)
        if reply.outcome != ANSWER:
            return None
        return DIRECTION_NAMES[choose_move(reply, [DIRECTION_NAMES.index(way) for way in legal])]

    def review(self, run_id: str, questions: int | None = None) -> Review:
        """Of the answers to the first so many positions."""
        numbers = [n for n in sorted(self.replies) if questions is None or n < questions]
        asked = positions(self.quiz)
        moves = [asked[n].move(n, self.way(n), self.replies[n]) for n in numbers]
        return Review(run_id, moves, settings=self.settings)


def is_quiz_file(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        start = as_utf8(file.read(1 << 18)).lstrip()
        return f'"{_MARK}"'.encode() in start.partition(b"\n")[0]
    return False


def read_answers(path: str) -> Answers:
    """A last line that a kill has torn is left out."""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ReplayError("it is larger than any quiz file")
        whole, _, last = as_utf8(data).rpartition(b"\n")
        return _parse(Lines(whole + b"\n" + last if _is_whole(last) else whole))
    except OSError as error:
        raise ReplayError(f"{path}: cannot read it: {reason(error)}") from None
    except ReplayError as error:
        raise ReplayError(f"{path}: {error}") from None


def _is_whole(line: bytes) -> bool:
    with suppress(orjson.JSONDecodeError):
        return isinstance(orjson.loads(line), dict)
    return False


def _parse(lines: Lines) -> Answers:
    header = lines.next() or {}
    version, quiz = header.get(_MARK), header.get("quiz")
    if type(version) is not int or version != FORMAT:
        raise ReplayError(f"its quiz format is {show(version)}, and this pacbench reads {FORMAT}")
    if not isinstance(quiz, str) or quiz not in QUIZZES:
        raise ReplayError(f"unknown quiz {show(quiz)}: a newer pacbench may know it")
    answers = Answers(quiz, read_player(header), header.get("warm_up"), read_price(header))
    while (line := lines.next()) is not None:
        number = line.get("position")
        if type(number) is not int or not 0 <= number < len(positions(quiz)):
            raise ReplayError(f"position is {show(number)}, which {quiz} does not have")
        if number in answers.replies:
            raise ReplayError(f"position {number} is answered twice: remove the later line")
        try:
            answers.replies[number] = read_reply(line, MAX_DEADLINE_MS)
            answers.way(number)
        except (ReplayError, UnusableAnswerError) as error:
            raise ReplayError(f"position {number}: {error}") from None
    return answers
