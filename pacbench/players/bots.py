"""The baselines. Each plays the same games on every machine, at a latency of 0."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial

from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.player_info import BOT, PlayerInfo
from pacbench.players.flood import flood_move
from pacbench.players.fog_bots import FOG_BOTS
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.search_bot import best_way
from pacbench.prompts.questions.guessing import guessed_game
from pacbench.prompts.questions.routes import named_routes
from pacbench.prompts.questions.unhinted import maze_state
from pacbench.prompts.questions.views import FOG, MAZE, ROUTES, observe, view_in

_SECONDS_BETWEEN_YIELDS = 0.05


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
