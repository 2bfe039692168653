"""Writes the package's two files of baselines, from the bots and from their games in replays/.

later-baselines.json has the moves, in every quiz set, of the bots that its lines lack.
baselines.json has the scores that an assistant is told at the end of its games.
"""

import json
from pathlib import Path

from pacbench.analysis.totals import Score
from pacbench.game.replay.batch import load_run
from pacbench.jobs.quizzing.sets import QUIZZES, letters, positions
from pacbench.players.bots import bot

ROOT = Path(__file__).parents[1]
LATER_BASELINES = ("hints", "hints-2", "flood", "fair")
FOR_ASSISTANTS = ("random", "greedy", "hints-2", "flood", "fair", "fog", "fog-map")


def quiz_moves():
    moves = {}
    for quiz in QUIZZES:
        asked = [each.referee(quiz) for each in positions(quiz)]
        moves[quiz] = {
            name: letters(bot(name)(each).choice for each in asked) for name in LATER_BASELINES
        }
    return moves


def scores():
    found = {}
    for name in FOR_ASSISTANTS:
        folders = (ROOT / "replays" / each for each in (f"bot-{name}", f"bot-{name}-wild"))
        for folder in filter(Path.exists, folders):  # The bots in fog have only wild-1 entries.
            games = list(load_run(str(folder)).values())
            score = Score.of([game.score for game in games])
            found.setdefault(games[0].settings.rules, {})[f"bot:{name}"] = list(map(round, score))
    return found


if __name__ == "__main__":
    for path, figures in [
        ("quizzing/quizzes/later-baselines.json", quiz_moves()),
        ("agents/baselines.json", scores()),
    ]:
        (ROOT / "pacbench/jobs" / path).write_text(json.dumps(figures, indent=2) + "\n")
