"""The bookkeeping of a run, and the loops that play its games."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from pacbench.errors import PacbenchError
from pacbench.players.streak import FailureStreak, HealthCheck
from pacbench.referee import Referee, Reply
from pacbench.replay.records import Replay, Settings
from pacbench.replay.summary import GameSummary, summarise


class Run:
    def __init__(
        self,
        settings: Settings,
        seeds: Iterable[int],
        save: Callable[[Replay], None] = lambda replay: None,
        reused: Iterable[GameSummary] = (),
    ) -> None:
        self.settings = settings
        self.games = {game.seed: game for game in reused}
        self.reused = len(self.games)
        self.to_play = [seed for seed in seeds if seed not in self.games]
        self.under_way: dict[int, Referee] = {}  # A resumed game is put here before play starts.
        self.answers = 0
        self.on_decision: Callable[[Referee], None] = lambda referee: None
        self.on_progress: Callable[[], None] = lambda: None
        self.failures = FailureStreak()
        self._save = save
        self._held: list[Replay] = []

    def _start(self, seed: int) -> Referee:
        referee = self.under_way[seed] = self.under_way.get(seed) or self.settings.referee(seed)
        self._hold_if_over(referee)
        return referee

    def _play(self, referee: Referee, reply: Reply) -> None:
        self.failures.note(reply)
        referee.play(reply)
        self.on_decision(referee)
        self.answers += 1
        self.on_progress()
        self._hold_if_over(referee)

    def _hold_if_over(self, referee: Referee) -> None:
        if referee.game.is_over():
            self._held.append(Replay(self.settings, referee))

    def _release(self) -> list[Replay]:
        """A game that ends during a streak of failures is held: an outage may have ended it."""
        if self.failures.length or not self._held:
            return []
        released, self._held = self._held, []
        return released

    def _keep(self, replays: list[Replay]) -> None:
        for replay in replays:
            self._save(replay)
            self.games[replay.seed] = summarise(replay)
            del self.under_way[replay.seed]
            self.on_progress()

    def play(self, ask: Callable[[Referee], Reply]) -> None:
        """For a player in this process, which has no outages but those that it raises."""
        for seed in self.to_play:
            referee = self._start(seed)
            while not referee.game.is_over():
                self._play(referee, ask(referee))
                if self.failures.is_too_long:
                    raise self.failures.error()
                self._keep(self._release())
        self._keep(self._held)

    async def play_at_once(
        self,
        ask: Callable[[Referee], Awaitable[Reply]],
        is_well: HealthCheck,
        games: int,
        spread_seconds: float = 0,
    ) -> None:
        """Starts are spread out: games in lockstep would queue here, and be charged for it.

        After an error, the other games still get the answers that they are waiting for.
        """
        seeds = iter(self.to_play)
        keeping = asyncio.Lock()
        saves: list[asyncio.Task[None]] = []
        errors: list[PacbenchError] = []

        async def keep(replays: list[Replay]) -> None:
            async with keeping:  # In a thread, or the disk's delay would count as a model's.
                await asyncio.to_thread(self._keep, replays)

        async def play_one(referee: Referee) -> None:
            while not referee.game.is_over() and not errors:
                reply = await ask(referee)
                if games > 1:
                    await asyncio.sleep(0)  # Replies that are waiting stop their clocks first.
                self._play(referee, reply)
                if self.failures.is_too_long:
                    await self.failures.settle(is_well)
                if ready := self._release():
                    saves.append(asyncio.create_task(keep(ready)))
                    await asyncio.shield(saves[-1])

        async def play_in_turn(delay: float) -> None:
            await asyncio.sleep(delay)
            try:
                while not errors and (seed := next(seeds, None)) is not None:
                    await play_one(self._start(seed))
            except PacbenchError as error:
                errors.append(error)

        try:
            async with asyncio.TaskGroup() as group:
                for lane in range(min(games, len(self.to_play))):
                    group.create_task(play_in_turn(min(spread_seconds, 1) * lane / games))
        finally:
            await asyncio.gather(*saves, return_exceptions=True)
        if errors:
            raise errors[0]
        if self._held and self.failures.length:
            await self.failures.settle(is_well)
        self._keep(self._release())
