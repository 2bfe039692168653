"""`inspect` for a quiz file: all its answers, or one position in full."""

import os
from collections.abc import Iterator
from typing import Any

from pacbench._util.console import command_line
from pacbench._util.options import option
from pacbench._util.report import Report
from pacbench._util.text import listing, share_text
from pacbench.analysis.answered import AnsweredPosition
from pacbench.analysis.outcomes import outcomes_of
from pacbench.analysis.review_text import SKILL_NOTES
from pacbench.errors import UsageError
from pacbench.game.replay.records import reply_fields
from pacbench.jobs.quizzing.answers import read_answers
from pacbench.jobs.quizzing.recognising import is_quiz_file
from pacbench.jobs.quizzing.sets import positions
from pacbench.players.requests import body_of, has_known_requests
from pacbench.prompts.questions import unhinted, wording_1, wording_2
from pacbench.prompts.questions.messages import view_of
from pacbench.prompts.questions.views import HINTS

_ROW = "{:>8}  {:<5}  {:<6}  {:<16}  {}"


def answered_position(file: str, number: int) -> AnsweredPosition:
    """Raises ReplayError for a damaged file, and UsageError for a position that its set lacks."""
    if os.path.exists(file) and not is_quiz_file(file):
        raise UsageError(f"{option('position')} is for a quiz file, and {file} is not one")
    answers = read_answers(file)
    if number >= (total := len(positions(answers.quiz))):
        last = f"{answers.quiz} goes from 0 to {total - 1}"
        raise UsageError(f"{option('position', number)} is past the end: {last}")
    position, reply = positions(answers.quiz)[number], answers.replies.get(number)
    referee, way = position.referee(answers.quiz), answers.way(number) if reply else None
    outcomes = outcomes_of(referee.game)
    return AnsweredPosition(
        answers.quiz, number, referee, position.skill, outcomes, answers.player, reply, way
    )


class AnswerList(Report):
    def __init__(self, file: str) -> None:
        self._file, self._answers = file, read_answers(file)
        self._moves = self._answers.review("").moves

    def _fields(self) -> dict[str, Any]:
        lines = [self._answers.line(move.decision) for move in self._moves]
        return {
            "quiz": self._answers.quiz,
            "player": self._answers.player.header(),
            "answers": lines,
        }

    def _lines(self) -> Iterator[str]:
        yield _ROW.format("position", "skill", "move", "right exits", "").rstrip()
        for move in self._moves:
            right = listing(list(move.judgement.right), "or")
            cells = (move.decision, move.judgement.skill, move.way or "-", right)
            yield _ROW.format(*cells, "" if move.is_right else "wrong").rstrip()
        first = next((move.decision for move in self._moves if not move.is_right), 0)
        yield from ["", f"Next        {command_line('inspect', self._file, '--position', first)}"]


class PositionInspection(Report):
    def __init__(self, position: AnsweredPosition) -> None:
        self._position = position

    def _fields(self) -> dict[str, Any]:
        at = self._position
        exits = {
            each.way: {
                "right": each.is_right,
                "safe": each.capture is None,
                "points": each.points,
                "caught": each.capture and each.capture._asdict(),
                "best_play": each.moves,
                "text": each.text,
            }
            for each in at.outcomes
        }
        return {
            "quiz": at.quiz,
            "position": at.number,
            "skill": at.skill,
            "move": at.way,
            "right": at.is_right,
            "probabilities": at.odds,
            "reply": at.reply and reply_fields(at.reply),
            "exits": exits,
            "player": at.player.header(),
            "request": body_of(at.referee, at.player) if has_known_requests(at.player) else None,
        }

    def _lines(self) -> Iterator[str]:
        at, game = self._position, self._position.referee.game
        skill = f"whether a player {SKILL_NOTES[at.skill]} ({at.skill})"
        yield f"Position {at.number} of {at.quiz} tests {skill}."
        actors = unhinted.actor_lines(unhinted.actors(game))
        yield from ["", *wording_1.maze_with_actors(game), "", *actors]
        yield from [*wording_2.MAZE.counter_lines(game), *self._hints(), "", at.verdict]
        for each in at.outcomes:
            odds = share_text(at.odds.get(each.way, 0)) if at.odds else ""
            mark = ">" if each.way == at.way else " "
            yield f"{mark} {each.way:<5} {odds:>4}  {each.verdict:<7}  {each.text}"
            if len(each.moves) > 1:
                yield f"{'':<23}The best play is {', '.join(each.moves)}."
        for kind, text in at.words.items():
            yield from [f"It {kind}:", *(f"  | {line}" for line in text.splitlines())]

    def _hints(self) -> list[str]:
        """Returns the lines about each exit, if the player was given them."""
        at = self._position
        if not has_known_requests(at.player) or (view := view_of(at.player)).shown != HINTS:
            return []
        return [
            "",
            f"The hints of wording {at.player.wording_number}:",
            *view.criteria(at.referee.game).values(),
        ]
