"""Recording from start to end: what is there already, the warm-up, then the missing games."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pacbench.analysis.asking import Asker
from pacbench.errors import EndpointError
from pacbench.players.spending import BudgetError
from pacbench.recording.journal import Journal
from pacbench.recording.output import Output
from pacbench.recording.recheck import are_its_own, recheck_finished, signature
from pacbench.recording.run import Run
from pacbench.referee import Referee, Reply
from pacbench.replay.records import Replay, Settings
from pacbench.text import count

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint
    from pacbench.providers.warmup import WarmUp


class Session:
    """Expects an output that is open. `say` takes remarks, and `watch` wraps the play."""

    def __init__(
        self,
        output: Output,
        settings: Settings,
        say: Callable[[str], None] = lambda remark: None,
        watch: Callable[[Run], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.journal = Journal(output, settings)
        unfinished = self.journal.unfinished()
        earlier = [game.settings for game in output.existing.values()]
        for first in [*earlier, *(game.settings for game in unfinished.values())][:1]:
            # Parameters are settled once a run.
            settled = replace(settings.player, parameters=first.player.parameters)
            settings = settings._replace(player=settled)
        output.require_settings(settings)
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, self._save, reused)
        self.warm_latency_ms: int | None = None
        self._unfinished = {s: game for s, game in unfinished.items() if game.settings == settings}
        self._output = output
        self._say = say
        self._watch = watch
        if reused:
            say(
                f"Reused {count(len(reused), 'game')} from {output.path}; "
                f"{len(self.run.to_play)} left to play."
            )
        if self.run.to_play and (strays := self.journal.strays()):
            say(
                f"Warning: {count(len(strays), 'unfinished game')} in {output.folder} had other "
                "settings, and will be thrown away when this run ends."
            )

    def _save(self, replay: Replay) -> None:
        self._output.save(replay)
        self.journal.discard(replay.seed)

    def record_in_process(self, ask: Callable[[Referee], Reply]) -> None:
        self._output.write_manifest()
        with self._watch(self.run):
            self.run.play(ask)
        self.journal.sweep()

    async def record_endpoint(self, endpoint: "Endpoint") -> None:
        async with endpoint:
            try:
                warm = await self._warm_up(endpoint)
            except EndpointError as error:
                if self.run.to_play:
                    raise
                self._say(f"The games were not checked against the endpoint: {error}.")
            self._output.write_manifest()
            if self.run.to_play:
                await self._play(endpoint, warm)
        self.journal.sweep()

    async def _warm_up(self, endpoint: "Endpoint") -> "WarmUp":
        from pacbench.providers.warmup import warm_up

        run = self.run
        warm = await warm_up(endpoint, run.settings)
        self.warm_latency_ms = warm.latency_ms
        run.settings = run.settings._replace(player=warm.player)
        if run.to_play:  # The warm-up may have added to the settings.
            self._output.require_settings(run.settings)
        ask = Asker(endpoint, warm.player)
        await recheck_finished(ask, self._output, bool(run.to_play), self._say)
        if await are_its_own(ask, list(self._unfinished.values()), warm.replies):
            run.under_way = {seed: game.referee for seed, game in self._unfinished.items()}
        else:
            self._say("The endpoint's answers have changed, so the unfinished games start again.")
            for seed in self._unfinished:
                self.journal.discard(seed)
        if answers := sum(len(referee.decisions) for referee in run.under_way.values()):
            self._say(
                f"Resuming {count(len(run.under_way), 'game')} after {count(answers, 'answer')}."
            )
        return warm

    async def _play(self, endpoint: "Endpoint", warm: "WarmUp") -> None:
        run = self.run
        self.journal.begin(run.settings, signature(warm.replies))
        run.on_decision = self.journal.note
        ask = partial(endpoint.ask, player=warm.player)
        with closing(self.journal), self._watch(run):
            try:
                games = endpoint.games_at_once
                await run.play_at_once(ask, endpoint.is_well, games, warm.latency_ms / 1000)
            except EndpointError as error:
                if run.failures.length and not isinstance(error, BudgetError):
                    self.journal.forget_last_failures()
                raise
