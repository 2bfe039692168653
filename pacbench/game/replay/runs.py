"""A run, as jobs take one: a folder of games under one header, or a single game."""

import os
from collections.abc import Iterable

from pacbench.errors import ReplayError
from pacbench.game.replay.batch import map_files, replays_in, summarise_file
from pacbench.game.replay.records import Replay
from pacbench.game.replay.summary import GameSummary
from pacbench.game.replay.verification import load_replay


def run_paths(runs: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [os.fsdecode(run) for run in runs]


def load_one_game(path: str) -> Replay:
    if os.path.isdir(path):
        raise ReplayError(f"{path} is a folder: name one game in it, as in {run_files(path)[0]}")
    return load_replay(path)


def run_files(path: str) -> list[str]:
    files = replays_in(path) if os.path.isdir(path) else [path]
    if not files:
        raise ReplayError(f"{path} holds no replay: name one run's folder, or one game")
    return files


def load_run(path: str) -> dict[str, GameSummary]:
    """Each file's verified game."""
    files = run_files(path)
    games: dict[str, GameSummary] = {}
    file_of_seed: dict[int, str] = {}
    for file, game in zip(files, map_files(summarise_file, files), strict=True):
        if isinstance(game, ReplayError):
            raise ReplayError(f"{file}: {game}")
        games[file] = game
        if file_of_seed.setdefault(game.seed, file) != file:
            raise ReplayError(f"{file} repeats seed {game.seed} of {file_of_seed[game.seed]}")
        if difference := game.settings.difference(games[files[0]].settings):
            raise ReplayError(f"{path} mixes settings: in {file}, {difference}")
    return games
