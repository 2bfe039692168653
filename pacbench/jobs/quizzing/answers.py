"""A player's answers to a quiz: a header, and then a line for each answer, in any order."""

from dataclasses import dataclass, field
from pathlib import Path

from pacbench.analysis.review import Review
from pacbench.errors import ReplayError, UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, MAX_DEADLINE_MS, PAUSED, Reply, choose_move
from pacbench.game.replay.fields import read_player, read_price, read_reply
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.overrides import read_overrides
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings, reply_fields, show
from pacbench.jobs.asking.answer_log import Line, read_log
from pacbench.jobs.quizzing.recognising import FORMAT_KEY
from pacbench.jobs.quizzing.sets import QUIZZES, positions, spelt_out
from pacbench.players.player import settings_of

FORMAT = 1


@dataclass
class Answers:
    quiz: str
    player: PlayerInfo
    price: tuple[float, ...] | None = None  # What its costs were estimated from.
    replies: dict[int, Reply] = field(default_factory=dict)  # By position.
    overrides: list[str] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        return settings_of(self.player, PAUSED, rules=QUIZZES[self.quiz])

    def header(self) -> Line:
        return {FORMAT_KEY: FORMAT, "quiz": self.quiz, "player": self.player.header()}

    def line(self, number: int) -> Line:
        """Returns a line of the file. Its verdict is for people, and is recomputed on reading."""
        move = positions(self.quiz)[number].move(number, self.way(number))
        verdict = {"skill": move.judgement.skill, "move": move.way, "right": move.is_right}
        return {"position": number, **verdict, **reply_fields(self.replies[number])}

    def way(self, number: int) -> str | None:
        reply, legal = self.replies[number], spelt_out(positions(self.quiz)[number].legal)
        if reply.outcome != ANSWER:
            return None
        return DIRECTION_NAMES[choose_move(reply, [DIRECTION_NAMES.index(way) for way in legal])]

    def review(self, run_id: str, questions: int | None = None) -> Review:
        """Returns a review of the answers to the first `questions` positions, or to all."""
        numbers = [n for n in sorted(self.replies) if questions is None or n < questions]
        asked = positions(self.quiz)
        moves = [asked[n].move(n, self.way(n), self.replies[n]) for n in numbers]
        return Review(run_id, moves, settings=self.settings)


def read_answers(path: str) -> Answers:
    try:
        return _parse(read_log(Path(path)))
    except ReplayError as error:
        raise ReplayError(f"{path}: {error}") from None


def _parse(lines: Lines) -> Answers:
    header = lines.next() or {}
    version, quiz = header.get(FORMAT_KEY), header.get("quiz")
    if type(version) is not int or version != FORMAT:
        raise ReplayError(f"its quiz format is {show(version)}, and this pacbench reads {FORMAT}")
    if not isinstance(quiz, str) or quiz not in QUIZZES:
        raise ReplayError(f"unknown quiz {show(quiz)}: a newer pacbench may know it")
    answers = Answers(quiz, read_player(header), read_price(header), {}, read_overrides(header))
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
