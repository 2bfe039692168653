"""A cell's two pieces of work, its games and its quiz. Each does only what is not stored yet."""

from collections.abc import Callable
from pathlib import Path

from pacbench._util.locks import locked
from pacbench.analysis.totals import total
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.job import Job
from pacbench.jobs.quizzing.answers import Answers
from pacbench.jobs.quizzing.examiner import stored_answers
from pacbench.jobs.quizzing.job import give_quiz
from pacbench.jobs.recording.job import play_games
from pacbench.jobs.recording.output import Output
from pacbench.jobs.studies.cells import Cell

NewJob = Callable[[], Job]


def stored_games(cell: Cell, output: Output) -> list[GameSummary] | None:
    """If all are there. Raises PacbenchError if any has other settings or other weights."""
    for game in list(output.existing.values())[:1]:
        earlier = game.settings.player
        output.require_settings(
            cell.settings._replace(player=cell.player.info.settled_like(earlier))
        )
        cell.player.require_same_files(earlier)
    if all(seed in output.existing for seed in cell.seeds):
        return [output.existing[seed] for seed in cell.seeds]
    return None


def stored_quiz(cell: Cell, folder: Path) -> Answers | None:
    """If it is whole."""
    assert cell.quiz is not None
    answers = stored_answers(cell.quiz_path(folder), cell.player.info, cell.quiz.name)
    if answers:
        cell.player.require_same_files(answers.player)
    is_whole = answers and all(n in answers.replies for n in range(cell.quiz.questions))
    return answers if is_whole else None


def take_stored_games(cell: Cell, folder: Path) -> bool:
    output = cell.output(folder)
    with output.opened():
        if games := stored_games(cell, output):
            output.write_manifest()
            cell.totals = total(games)
    return games is not None


async def play(cell: Cell, folder: Path, new_job: NewJob) -> None:
    if not take_stored_games(cell, folder):
        cell.totals = total(await play_games(cell.output(folder), cell.settings, new_job()))


async def ask(cell: Cell, folder: Path, new_job: NewJob) -> None:
    assert cell.quiz is not None
    path = cell.quiz_path(folder)
    with locked(path):
        cell.answers = stored_quiz(cell, folder)
    if cell.answers is None:
        cell.answers = await give_quiz(path, cell.quiz.questions, cell.quiz.name, new_job())
