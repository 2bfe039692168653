"""Games and replays for tests."""

import json
import os
import sys
from pathlib import Path

import pytest
import zstandard

from pacbench.game.engine.actors import ROAMING, Ghost, PacMan
from pacbench.game.engine.arcade import ARCADE_MAZE, ARCADE_POLICY
from pacbench.game.engine.geometry import (
    DIRECTION_NAMES,
    LEFT,
    column_of,
    opposite,
    row_of,
    tile_at,
)
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import GHOST_NAMES, Level
from pacbench.game.referee import ANSWER, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.seeds import file_name
from pacbench.jobs.asking.same_model import QUESTIONS

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
KNOWN = DATA / "known-games"
# A fixed list, so that a new entry makes no test slower. The gate verifies each as it comes.
RELEASED_ENTRIES = [
    *(
        f"bot-{n}{w}"
        for n in ("backup", "greedy", "hints", "random", "search")
        for w in ("", "-wild")
    ),
    *("board-policy-classic", "board-policy-classic-on-wild", "board-policy-wild-on-wild"),
    *("distilgpt2-maze", "flan-t5-small", "ms-marco-minilm-l12-v2", "ms-marco-minilm-l6-v2"),
    *("ppo", "search-imitator", "smollm2-135m-instruct"),
]
PACBENCH = [sys.executable, "-m", "pacbench"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")
ODDS_PLAYER = {"protocol": "odds", "model": None, "view": "full", "prompt": 1}
COUNT_TONES = """
window.tones = 0;
const { start } = AudioScheduledSourceNode.prototype;
OscillatorNode.prototype.start = function (when) { tones++; start.call(this, when); };
"""


def settings_of(clock="realtime", deadline_ms=2000, **player):
    return Settings(clock, deadline_ms, PlayerInfo.from_header(ODDS_PLAYER | player))


STANDARD = settings_of()


def cycling_way(game, exits, question):
    """The test player of docs/rules.md."""
    ways = [way for way in exits if way != opposite(game.pacman.direction)]
    return ways[question % len(ways)]


def cycling(latency_ms):
    def ask(referee):
        way = cycling_way(referee.game, referee.exits(), len(referee.decisions))
        return Reply(ANSWER, latency_ms, {DIRECTION_NAMES[way]: 1.0})

    return ask


def play(seed, ask, settings=STANDARD):
    referee = settings.referee(seed)
    while not referee.game.is_over():
        referee.play(ask(referee))
    return Replay(settings, referee)


def write_games(folder, seeds, ask, settings=STANDARD):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / file_name(seed)).write_bytes(play(seed, ask, settings).to_bytes())
    return folder


def write_manifest(folder, name, by, url=None, **more):
    fields = {"name": name, "by": by, "url": url, "recorded": "2026-12-25", "trained": False} | more
    (folder / "submission.json").write_text(json.dumps(fields), encoding="utf-8")


def write_entry(folder, name, by, latency_ms):
    write_games(folder, range(100), cycling(latency_ms))
    write_manifest(folder, name, by)


def lines_of(source):
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    text = data if data.startswith(b"{") else zstandard.decompress(data)
    return [json.loads(line) for line in text.splitlines()]


def games_of(entry):
    return sorted((ROOT / "replays" / entry).rglob("*.zst"))


def as_text(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def rewrite(path, change):
    lines = lines_of(path)
    change(lines)
    path.write_bytes(zstandard.compress(as_text(lines)))


def relabel(folder, **header):
    for path in folder.glob("*.zst"):
        rewrite(path, lambda lines: lines[0].update(header))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def position(column=1, row=29, facing=LEFT, level=1, seed=0):
    """A fresh round, with Pac-Man standing on a tile."""
    game = GameState(seed, ARCADE_MAZE, ARCADE_POLICY, Level(level))
    game.pacman = PacMan(8 * column + 3, 8 * row + 4)
    game.pacman.direction = facing
    return game


def put_ghost(game, who, column, row, heading, state=ROAMING):
    """On a tile's centre, about to go on the way it is heading."""
    ghost = Ghost(who, 8 * column + 3, 8 * row + 4, heading, state)
    ghost.plan = heading
    ghost.next_tile = tile_at(column, row)
    setattr(game, GHOST_NAMES[who], ghost)
    return ghost


def spot(tile):
    return column_of(tile), row_of(tile)


def first_legal_ending(seed):
    """How a game ends in which every answer is the first legal direction, and none is late."""
    return play(seed, lambda referee: Reply(ANSWER, choice=referee.legal()[0])).ending._asdict()


def played(server, game="game.zst"):
    """The requests of a game's own questions: after the warm-up, and before the last check."""
    decisions = lines_of(game)[-1]["decisions"]
    end = len(server.requests) - min(decisions, QUESTIONS)
    return server.requests[end - decisions : end]
