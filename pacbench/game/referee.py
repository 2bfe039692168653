# Compiled with mypyc: annotations are checked at run time.
"""The clock, the choice of move and the backup rule. Recording and verifying both drive this."""

from __future__ import annotations

from hashlib import sha256
from typing import Final, NamedTuple
from zlib import crc32

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.packing import TOTALS_SIZE, pack_state
from pacbench.game.engine.state import NOBODY, GameState
from pacbench.game.engine.tables import TICKS_PER_SECOND

REALTIME: Final = "realtime"
PAUSED: Final = "paused"
DEFAULT_DEADLINE_MS: Final = {REALTIME: 2000, PAUSED: 30_000}
MAX_DEADLINE_MS: Final = 86_400_000
MAX_SEED: Final = 0xFFFF_FFFF

ANSWER: Final = "answer"
TIMEOUT: Final = "timeout"
ERROR: Final = "error"
INVALID: Final = "invalid"
BACKUP_CAUSES: Final = [TIMEOUT, ERROR, INVALID]


class Reply:
    """What came of one question. The referee reads the first four fields; the rest are kept."""

    def __init__(
        self,
        outcome: str,
        latency_ms: int = 0,
        odds: dict[str, float] | None = None,
        choice: str | None = None,
        detail: str | None = None,
    ) -> None:
        self.outcome = outcome
        self.latency_ms = latency_ms
        self.odds = odds
        self.choice = choice
        self.detail = detail
        self.retries = 0
        self.tokens_in: int | None = None
        self.tokens_out: int | None = None
        self.cost_usd: float | None = None
        self.is_cost_estimated = False
        self.served_by: str | None = None
        self.provider: str | None = None  # To whom a router passed the request on.
        self.said: str | None = None
        self.thought: str | None = None
        self.legal_mass: float | None = None
        self.tokens_cached: int | None = None  # The part of `tokens_in` that a cache had.
        self.notes: str | None = None  # What the model wrote for its next turn.
        self.is_new_agent = False  # Whether an agent that has just taken over the game gave it.


class Events:
    """What happened between one question and the next."""

    def __init__(self) -> None:
        self.ticks = 0
        self.points = 0
        self.dots = 0
        self.energizers = 0
        self.ghosts = 0
        self.fruits = 0
        self.caught_by = NOBODY
        self.caught_at = 0  # The tile, if he was caught.
        self.has_cleared = False


class Decision:
    """A reply, what the referee made of it, and what followed."""

    def __init__(self, tick: int, state: int, reply: Reply, move: str, wait: int) -> None:
        self.tick = tick
        self.state = state
        self.reply = reply
        self.move = move
        self.wait = wait
        self.events = Events()
        self.position: GameState | None = None  # `Referee.position_at` fills it in.


class Ending(NamedTuple):
    end: str
    score: int
    ticks: int
    level: int
    lives: int
    decisions: int
    backups: int
    digest: str


def choose_move(reply: Reply, exits: list[int]) -> int:
    """Returns the direction that an answer asks for, or raises UnusableAnswerError."""
    if reply.choice is not None:
        for way in exits:
            if DIRECTION_NAMES[way] == reply.choice:
                return way
        raise UnusableAnswerError(f"the choice {reply.choice!r} is not a legal direction")
    best_way, best_odds = -1, 0.0
    if reply.odds is not None:
        for way in exits:
            odds = reply.odds.get(DIRECTION_NAMES[way], 0.0)
            if odds > best_odds:
                best_way, best_odds = way, odds
    if best_way < 0:
        raise UnusableAnswerError("no legal direction has a probability above 0")
    return best_way


def _play_turn(game: GameState, move: int, wait: int, events: Events) -> int:
    """Plays to the next question, fills in `events`, and returns the ticks that Pac-Man ran for."""
    tick, score, lives, pellets_left = game.tick, game.score, game.lives, game.pellets_left
    pellets, energizers = game.pellets_eaten, game.energizers_eaten
    ghosts, fruits = game.ghosts_eaten, game.fruits_eaten
    free_ticks = take_turn(game, move, wait)
    events.ticks = game.tick - tick
    events.points = game.score - score
    events.energizers = game.energizers_eaten - energizers
    events.dots = game.pellets_eaten - pellets - events.energizers
    events.ghosts = game.ghosts_eaten - ghosts
    events.fruits = game.fruits_eaten - fruits
    events.has_cleared = game.pellets_eaten - pellets == pellets_left
    if game.lives < lives:
        events.caught_by, events.caught_at = game.caught_by, game.caught_at
    return free_ticks


def _ticks_in(ms: int) -> int:
    """Counts a tick that has begun as a whole one."""
    return (ms * TICKS_PER_SECOND + 999) // 1000


class Referee:
    """One game, from question to question. A question is open until `game.is_over()`."""

    def __init__(self, game: GameState, clock: str, deadline_ms: int) -> None:
        self.game = game
        self.clock = clock
        self.deadline_ms = deadline_ms
        self.decisions: list[Decision] = []
        self.backups = 0
        self.game_id: str | None = None  # An agent knows its game by this. A clone has none.
        self.agent_began = 0  # The turn at which its agent took over, if an earlier one was lost.
        self.is_quiz = False  # Whether the open question is judged alone, and not played on.
        self._free_ticks = 0
        self._round_answered = 0
        self._states: list[bytes] = []

    def clone(self) -> Referee:
        twin = Referee(self.game.clone(), self.clock, self.deadline_ms)
        twin.decisions = self.decisions.copy()
        twin.backups = self.backups
        twin.agent_began = self.agent_began
        twin.is_quiz = self.is_quiz
        twin._free_ticks = self._free_ticks
        twin._round_answered = self._round_answered
        twin._states = self._states.copy()
        return twin

    def blind_clone(self, luck: int) -> Referee:
        """Returns a copy with no history and no real seed. Each `luck` gives another future."""
        twin = Referee(self.game.clone(), self.clock, self.deadline_ms)
        twin.game.seed = -2 - luck  # The judge has -1.
        twin._free_ticks = self._free_ticks
        twin._round_answered = self._round_answered
        return twin

    def position_at(self, turn: int) -> GameState:
        """Returns the game as it stood at a question. Clones share it, so it must not change."""
        if turn == len(self.decisions):
            return self.game
        known = turn
        while (position := self.decisions[known].position) is None:
            known -= 1
        for index in range(known, turn):
            position, decision = position.clone(), self.decisions[index]
            take_turn(position, DIRECTION_NAMES.index(decision.move), decision.wait)
            self.decisions[index + 1].position = position
        return position

    def exits(self) -> list[int]:
        return self.game.exits()

    def legal(self) -> list[str]:
        return [DIRECTION_NAMES[way] for way in self.exits()]

    def backup_move(self) -> int:
        return self.game.maze.way_onward(self.game.pacman.tile, self.game.pacman.direction)

    def _is_clock_running(self) -> bool:
        return self.clock == REALTIME and self._round_answered == self.game.rounds

    def free_ms(self) -> int:
        """Returns the longest latency that costs no wait."""
        if not self._is_clock_running():
            return self.deadline_ms
        return min(self.deadline_ms, self._free_ticks * 1000 // TICKS_PER_SECOND)

    def assume_free_ms(self, ms: int) -> None:
        """Sets the clock of a game that has no history, so that `free_ms` gives about this."""
        self._round_answered = self.game.rounds
        self._free_ticks = _ticks_in(ms)

    def wait_for(self, ms: int) -> int:
        """Returns the ticks that Pac-Man stands still for if the answer takes this long."""
        if not self._is_clock_running():
            return 0
        return max(0, _ticks_in(ms) - self._free_ticks)

    def note_who_answers(self, reply: Reply) -> None:
        """Notes who gave a stored reply to the open question, so that its request is as it was."""
        if reply.is_new_agent:
            self.agent_began = len(self.decisions)

    def play(self, reply: Reply) -> Decision:
        """Plays a reply, and runs to the next question. An unusable answer changes nothing."""
        if reply.outcome == ANSWER:
            move, wait = choose_move(reply, self.exits()), self.wait_for(reply.latency_ms)
        else:
            move, wait = self.backup_move(), self.wait_for(self.deadline_ms)
            self.backups += 1
        state = pack_state(self.game)
        self._states.append(state)
        decision = Decision(self.game.tick, crc32(state), reply, DIRECTION_NAMES[move], wait)
        if not self.decisions:
            decision.position = self.game.clone()
        self.note_who_answers(reply)
        self.decisions.append(decision)
        self.is_quiz = False
        self._round_answered = self.game.rounds
        self._free_ticks = _play_turn(self.game, move, wait, decision.events)
        return decision

    def ending(self) -> Ending:
        game = self.game
        hashed = b"".join(self._states) + pack_state(game)[:TOTALS_SIZE]
        return Ending(
            "time" if game.lives else "lives",
            game.score,
            game.tick,
            game.level.number,
            game.lives,
            len(self.decisions),
            self.backups,
            sha256(hashed).hexdigest(),
        )
