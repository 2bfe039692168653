"""The baselines that see only the `fog` view. Both guess the whole game, and search in it.

`bot:fog` has only the open question to go by, and `bot:fog-map` has all the earlier ones too.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import DIRECTION_NAMES, tile_at
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import GHOST_NAMES, SEAT_X
from pacbench.game.referee import Decision, Referee
from pacbench.players.fog_maze import Tiles, maze_with, whole_floor
from pacbench.players.search_bot import best_way
from pacbench.prompts.questions import fog
from pacbench.prompts.questions.guessing import game_in
from pacbench.prompts.questions.observation import ghost_state, place

_Ghost = dict[str, Any]  # As a request has it.

_AT_HOME = {
    name: {"name": name, "x": x // 8, "y": 14, "dir": "up", "state": "house"}
    for name, x in zip(GHOST_NAMES, SEAT_X, strict=True)
}
_PELLETS_LEFT = 100
_MOST_MEMORIES_KEPT = 512


class _Memory(NamedTuple):
    floor: Tiles = frozenset()
    walls: Tiles = frozenset()
    last_seen: Mapping[int, str] = {}  # The symbol of each tile that was seen in this level.
    expected: tuple[_Ghost, ...] = ()  # Where the ghosts should be by now.
    level: int = 0
    lives: int = 0

    def after_seeing(self, request: Mapping[str, Any]) -> "_Memory":
        seen = {
            tile_at(x, y): symbol
            for y, row in enumerate(request["maze"])
            for x, symbol in enumerate(row.rstrip(fog.HIDDEN))
            if symbol != fog.HIDDEN
        }
        walls = {tile for tile, symbol in seen.items() if symbol in "#-"}
        level, lives = request["level"], request["lives"]
        expected = self.expected if (level, lives) == (self.level, self.lives) else ()
        return _Memory(
            self.floor.union(seen.keys() - walls),
            self.walls | walls,
            {**self.last_seen, **seen} if level == self.level else seen,
            tuple(ghost for ghost in expected if _tile_of(ghost) not in seen),
            level,
            lives,
        )


_memories: dict[Decision, _Memory] = {}  # A decision has one past, so clones can share these.


def _tile_of(ghost: _Ghost) -> int:
    return tile_at(ghost["x"], ghost["y"])


def _fits(maze: Maze, ghost: _Ghost) -> bool:
    axis = DIRECTION_NAMES.index(ghost["dir"]) % 2
    return ghost["state"] == "house" or any(way % 2 == axis for way in maze.exits[_tile_of(ghost)])


def _guess(referee: Referee, memory: _Memory) -> tuple[GameState, _Memory]:
    """Takes in the open question, and guesses the game. A ghost with no known place is at home."""
    request = fog.request(referee, is_shared=True)
    memory = memory.after_seeing(request)
    floor = whole_floor(memory.floor, memory.walls, is_arcade="hunting" not in request)
    maze = maze_with(floor, memory.last_seen)
    ghosts = [each for each in (*memory.expected, *request["ghosts"]) if _fits(maze, each)]
    if not request["frightened_ticks"]:
        ghosts = [
            each | {"state": "chase"} if each["state"] == "frightened" else each for each in ghosts
        ]
    named = _AT_HOME | {ghost["name"]: ghost for ghost in ghosts}
    uneaten = bytearray([1]) * len(maze.pellets)
    game = game_in(maze, uneaten, request | {"ghosts": list(named.values())})
    # Or the search would take the few pellets that are known for the last of their level.
    game.pellets_left, game.elroy = _PELLETS_LEFT, 0
    return game, memory


def _ghosts_after(guess: GameState, move: str) -> tuple[_Ghost, ...]:
    game = guess.clone()
    take_turn(game, DIRECTION_NAMES.index(move), 0)
    if game.rounds != guess.rounds:  # If he really dies, these are forgotten anyway.
        game = guess
    return tuple(
        {"name": name, "state": ghost_state(game, ghost), **place(ghost)}
        for name, ghost in zip(GHOST_NAMES, game.ghosts(), strict=True)
    )


def _memory_of_earlier_questions(referee: Referee) -> _Memory:
    if len(_memories) > _MOST_MEMORIES_KEPT:
        _memories.clear()
    decisions, memory, recalled = referee.decisions, _Memory(), 0
    for turn in reversed(range(len(decisions))):
        if kept := _memories.get(decisions[turn]):
            memory, recalled = kept, turn + 1
            break
    for turn in range(recalled, len(decisions)):
        asked = Referee(referee.position_at(turn), referee.clock, referee.deadline_ms)
        guess, memory = _guess(asked, memory)
        memory = memory._replace(expected=_ghosts_after(guess, decisions[turn].move))
        _memories[decisions[turn]] = memory
    return memory


def _move(referee: Referee, memory: _Memory) -> int:
    return best_way(_guess(referee, memory)[0])


FOG_BOTS: dict[str, Callable[[Referee], int]] = {
    "fog": lambda referee: _move(referee, _Memory()),
    "fog-map": lambda referee: _move(referee, _memory_of_earlier_questions(referee)),
}
