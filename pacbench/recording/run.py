"""The bookkeeping of a run, and the loops that play its games."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from pacbench.players.streak import FailureStreak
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
        self.on_progress: Callable[[], None] = lambda: None
        self.failures = FailureStreak()
        self._save = save
        self._held: list[Replay] = []

    def _settle(self, referee: Referee, reply: Reply) -> list[Replay]:
        """Play a reply, and return the games that are now ready to keep.

        A game that ends during a streak of failures is held until the streak ends. If the streak
        stops the run, an outage ended that game, so it is not scored.
        """
        self.failures.note(reply)
        referee.play(reply)
        if referee.game.is_over():
            self._held.append(Replay(self.settings, referee))
        return [] if self.failures.length else self._release()

    def _release(self) -> list[Replay]:
        released, self._held = self._held, []
        return released

    def _keep(self, replays: list[Replay]) -> None:
        for replay in replays:
            self._save(replay)
            self.games[replay.seed] = summarise(replay)
            self.on_progress()

    def play(self, ask: Callable[[Referee], Reply]) -> None:
        for seed in self.to_play:
            referee = self.settings.referee(seed)
            while not referee.game.is_over():
                self._keep(self._settle(referee, ask(referee)))
        self._keep(self._release())

    async def play_at_once(
        self, ask: Callable[[Referee], Awaitable[Reply]], games: int, spread_seconds: float = 0
    ) -> None:
        """Starts are spread out: games in lockstep would queue here, and be charged for it."""
        seeds = iter(self.to_play)
        keeping = asyncio.Lock()

        async def keep(replays: list[Replay]) -> None:
            async with keeping:  # In a thread, or the disk's delay would count as a model's.
                await asyncio.to_thread(self._keep, replays)

        async def play_in_turn(delay: float) -> None:
            await asyncio.sleep(delay)
            for seed in seeds:
                referee = self.settings.referee(seed)
                while not referee.game.is_over():
                    reply = await ask(referee)
                    if games > 1:
                        await asyncio.sleep(0)  # Replies that are waiting stop their clocks first.
                    if ready := self._settle(referee, reply):
                        saves.append(asyncio.create_task(keep(ready)))
                        await asyncio.shield(saves[-1])

        saves: list[asyncio.Task[None]] = []
        try:
            async with asyncio.TaskGroup() as group:
                for lane in range(min(games, len(self.to_play))):
                    group.create_task(play_in_turn(spread_seconds * lane / games))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await asyncio.gather(*saves, return_exceptions=True)
        self._keep(self._release())
