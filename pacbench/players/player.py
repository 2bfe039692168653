"""The one interface behind which every bot, function and model answers."""

import hashlib
import json
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

from pacbench._util import options
from pacbench._util.progress import Notifier
from pacbench.errors import ChangedModelError, EndpointError
from pacbench.game.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS, TIMEOUT, Referee, Reply
from pacbench.game.replay.fresh import FILES
from pacbench.game.replay.overrides import CHANGING_MODEL
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import DEFAULT_RULES, checked_rules
from pacbench.players.cutting import AgentCheck, cut_check_for
from pacbench.players.overrides import Overrides
from pacbench.players.spending import Budget, Meter
from pacbench.players.warmup import WarmUp

_RUN_ON_SECONDS = 6


class ForgottenGameError(EndpointError):
    """An agent has lost its memory of a game, so a new one must take over."""


class JobContext(NamedTuple):
    """What one job allows its player."""

    notifier: Notifier
    at_once: int  # questions
    budget: Budget
    overrides: Overrides
    is_parallel_chosen: bool


class Player(ABC):
    """Something that can play, as `endpoint` and `chat_player` give one.

    It holds only settings, so one player can be recorded, quizzed and audited any number of times.
    """

    info: PlayerInfo  # What a replay's header says of it.
    games_at_once = 1  # These two apply unless the user gives `parallel`.
    positions_at_once = 1
    address_tag: str | None = None  # Tells one server from another, without saying where it is.
    source_tag: str | None = None  # The same, with all else that may choose its model.
    server: str | None = None  # Its host and port.
    is_free = True  # Whether its answers cost nothing, unless they say otherwise.
    may_change_in_a_job = True  # If so, it is checked again at the end of each.

    @abstractmethod
    def session(self, context: JobContext) -> "PlayerSession":
        """Returns a new session of this player, for one job."""

    def with_settings_of(self, recorded: PlayerInfo) -> "Player":
        """Returns a copy for an audit: asked as the recorded player was, with no default key."""
        return self

    def require_same_files(self, earlier: PlayerInfo) -> None:
        """Raises ChangedModelError if its files are not those that gave the earlier answers."""
        return

    def with_cache(self, model_cache: dict[object, Any]) -> "Player":
        """Returns a copy that leaves its weights loaded in the cache, for the next job."""
        return self

    def would_give_away_a_key(self, text: str) -> bool:
        return False

    def __repr__(self) -> str:
        given = self.info.header().items()
        return f"Player({', '.join(f'{key}={value!r}' for key, value in given if value)})"


class PlayerSession(ABC):
    """A player during one job. Open it with `async with`, and warm it up before any question."""

    needs_journals = True  # False if it plays a game again for nothing, and exactly.
    shares_its_time = False  # Whether questions that go at once take turns on one device.
    seconds_between_requests = 0.0
    is_on_this_machine = True
    via = FILES  # How the model is reached, for an audit's note. The warm-up may settle it.

    def __init__(self, info: PlayerInfo, context: JobContext, meter: Meter | None = None) -> None:
        self.info = info
        self.at_once = context.at_once
        self.context = context
        self.overrides = context.overrides
        self.notifier = context.notifier
        self.meter = meter or Meter()
        self.served_by: set[str] = set()  # The names that its server is known to give it.
        self._providers: list[str] = []  # Behind its router.
        self.answers = 0  # Since the warm-up.
        self._cut_check = cut_check_for(info, self._tokens_read)
        self._agent_check = AgentCheck(self._tokens_read, self.overrides)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        """Makes sure that it can answer, and settles `info`. Raises EndpointError if it cannot."""
        return WarmUp([])

    @abstractmethod
    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """Returns the player's own reply, good or bad. An outage is waited out or raised.

        The deadline applies only if the question is timed.
        """

    async def is_well(self) -> bool | None:
        """Returns whether it still answers its control question, or None if it has none."""
        return None

    async def _tokens_read(self, referee: Referee, info: PlayerInfo) -> int | None:
        """Counts a reworded question's tokens. None means a refusal, or that nothing is cut."""
        return None

    async def _require_whole_warm_up(self, found: WarmUp, info: PlayerInfo) -> None:
        asked = list(zip(found.questions, found.replies, strict=True))
        await self._cut_check.require_whole_warm_up(asked, info)

    async def checked_answer(self, referee: Referee, *, is_timed: bool) -> Reply:
        """Calls `ask`, and checks that the same model has read the whole question."""
        reply = await self.ask(referee, is_timed=is_timed)
        self._require_the_same_name(reply)
        self._note_the_provider(reply.provider)
        check = self._agent_check if self.info.agent else self._cut_check
        await check.require_whole(referee, self.info, reply)
        self.answers += 1
        return reply

    def _note_the_provider(self, name: str | None) -> None:
        if name and name not in self._providers:
            self._providers.append(name)
            if len(self._providers) == 2:
                pinned = json.dumps({"provider": {"only": self._providers[:1]}})
                self.notifier.warn(
                    f"more than one provider answers ({', '.join(self._providers)}), and their "
                    f"weights may differ. To keep to one, start again with "
                    f"{options.option('extra_body')} {pinned}."
                )

    def _require_the_same_name(self, reply: Reply) -> None:
        """Raises ChangedModelError for a new name, unless the server is a pool with several."""
        names, name = self.served_by, reply.served_by
        may_change = CHANGING_MODEL in self.overrides.allowed
        if name and len(names) == 1 and name not in names and not may_change:
            raise ChangedModelError(
                f"the server now names its model {name}, and not {min(names)}. The answers so far "
                f"are kept: serve that model again, and run the same {options.job()} to resume"
            )


def settings_of(
    player: PlayerInfo, clock: str, deadline_ms: int | None = None, rules: str = DEFAULT_RULES
) -> Settings:
    """Checks a user's choice of clock, deadline and rules for this player's games."""
    clock = options.one_of("clock", clock, DEFAULT_DEADLINE_MS)
    if deadline_ms is None:
        deadline_ms = DEFAULT_DEADLINE_MS[clock]
    deadline_ms = options.whole_number("deadline_ms", deadline_ms, 1, MAX_DEADLINE_MS)
    return Settings(clock, deadline_ms, player, checked_rules(rules))


def tag_of(place: str) -> str:
    """Returns a short hash that tells one place from another, without saying where it is."""
    return hashlib.sha256(place.encode()).hexdigest()[:8]


def held_to_deadline(reply: Reply, deadline_ms: int) -> Reply:
    """Turns a reply that came too late into a timeout, whatever it said."""
    if reply.latency_ms > deadline_ms:
        reply.outcome, reply.latency_ms = TIMEOUT, deadline_ms
        reply.odds = reply.choice = reply.detail = reply.notes = None
    return reply


def hearing_seconds(referee: Referee, usual_ms: int = 0) -> float:
    """Returns how long to wait for a reply. A late one shows that the model is only slow."""
    deadline = referee.deadline_ms / 1000
    return deadline + max(_RUN_ON_SECONDS, deadline, 2 * usual_ms / 1000)


def place_in_a_game(referee: Referee) -> str:
    return f"decision {len(referee.decisions)} of seed {referee.game.seed}"
