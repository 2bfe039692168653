"""The baselines. Each plays the same games on every machine, at a latency of 0."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.players.fog_bots import FOG_BOTS
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.search_bot import best_way
from pacbench.prompts.questions.guessing import guessed_game
from pacbench.prompts.questions.routes import named_routes
from pacbench.prompts.questions.unhinted import maze_state
from pacbench.prompts.questions.views import FOG, MAZE, ROUTES, observe, view_in

_STEPS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
_WALLS = "#-H"
_WORTH = {".": 10, "o": 50, "F": 100} | dict.fromkeys("bkic", 200)
_SCALE = 10_000
_ENOUGH_SPACE = 6  # tiles
_SECONDS_BETWEEN_YIELDS = 0.05


def flood_move(state: dict[str, Any], legal: Sequence[str]) -> str:
    """Returns the move of `bot:flood`, from the `state` that the `maze` view sends.

    The ghosts and Pac-Man spread over the maze at one speed, and each tile goes to the first to
    reach it. He takes the exit that wins him enough space, and of those, the one with most to eat.
    """
    rows, pacman = state["maze"], state["pacman"]
    ghosts = [ghost for ghost in state["ghosts"].values() if ghost["state"] == "normal"]
    # Each has a tile, the exit that led there unless it is a ghost's, and the steps so far.
    front: deque[tuple[int, int, str | None, int]] = deque(
        (actor["x"], actor["y"], None, 0) for actor in [*ghosts, pacman]
    )
    taken = {(x, y) for x, y, _, _ in front}
    space, food = dict.fromkeys(legal, 0), dict.fromkeys(legal, 0)
    while front:
        x, y, first, steps = front.popleft()
        is_pacman = (x, y) == (pacman["x"], pacman["y"])
        for way, (across, down) in _STEPS.items():
            tile = column, row = (x + across) % len(rows[0]), y + down
            if tile in taken or rows[row][column] in _WALLS:
                continue
            taken.add(tile)
            origin = way if is_pacman else first
            front.append((column, row, origin, steps + 1))
            if origin in space:
                space[origin] += 1
                food[origin] += _SCALE * _WORTH.get(rows[row][column], 0) // (steps + 1) ** 2
    return max(legal, key=lambda way: (min(space[way], _ENOUGH_SPACE), food[way], space[way]))


def _random(referee: Referee) -> int:
    exits = referee.exits()
    return exits[draw(referee.game.seed, f"bot:random:{len(referee.decisions)}", len(exits))]


def _greedy(referee: Referee) -> int:
    drawbacks = {
        way: (bool(facts.ghosts_in_corridor), facts.nearest_pellet or 999)
        for way, facts in named_routes(referee.game).items()
    }
    return DIRECTION_NAMES.index(min(drawbacks, key=drawbacks.__getitem__))


def _hints(wording: int, referee: Referee) -> int:
    """Chooses from only the lines that a language model is given."""

    def drawbacks(line: str) -> tuple[bool, bool, int]:
        pellet = re.search(r"nearest pellet (\d+)", line)
        return "DANGER" in line, "TRAP" in line, int(pellet[1]) if pellet else 999

    lines = view_in(wording, ROUTES).criteria(referee.game)
    return DIRECTION_NAMES.index(min(lines, key=lambda way: drawbacks(lines[way])))


def _flood(referee: Referee) -> int:
    return DIRECTION_NAMES.index(flood_move(maze_state(referee.game), referee.legal()))


BOTS: dict[str, Callable[[Referee], int]] = {
    "backup": Referee.backup_move,
    "habit": lambda referee: min(referee.exits()),  # Up, or else left, down and right.
    "random": _random,
    "greedy": _greedy,
    "hints": partial(_hints, 1),
    "hints-2": partial(_hints, 2),
    "flood": _flood,
    **FOG_BOTS,
    "fair": lambda referee: best_way(guessed_game(observe(referee, MAZE)).referee.game),
    "search": lambda referee: best_way(referee.game),
}


def bot(name: str) -> Callable[[Referee], Reply]:
    if name not in BOTS:
        known = listing([f"bot:{each}" for each in BOTS])
        raise UsageError(f"there is no bot:{name}; the bots are {known}")
    choose = BOTS[name]
    return lambda referee: Reply(ANSWER, choice=DIRECTION_NAMES[choose(referee)])


class BotPlayer(Player):
    may_change_in_a_job = False

    def __init__(self, name: str) -> None:
        self.info = PlayerInfo(BOT, name, view=FOG if name in FOG_BOTS else None)
        self.answer = bot(name)

    def session(self, context: JobContext) -> PlayerSession:
        return _BotSession(self, context)


class _BotSession(PlayerSession):
    needs_journals = False

    def __init__(self, player: BotPlayer, context: JobContext) -> None:
        super().__init__(player.info, context._replace(at_once=1))
        self._answer, self._yield_at = player.answer, 0.0

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        if time.monotonic() > self._yield_at:  # A bot never waits, so Ctrl-C needs this chance.
            await asyncio.sleep(0)
            self._yield_at = time.monotonic() + _SECONDS_BETWEEN_YIELDS
        return self._answer(referee)
