"""Recording from start to end: what is there already, the warm-up, then the missing games."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pacbench.analysis.asking import sample_questions
from pacbench.errors import EndpointError
from pacbench.recording.output import Output
from pacbench.recording.run import Run
from pacbench.referee import Referee, Reply
from pacbench.replay.records import Settings
from pacbench.text import count

if TYPE_CHECKING:
    from pacbench.players.endpoint import Endpoint

_RECHECKS = 5


class Session:
    """Expects an output that is open. `say` takes remarks, and `watch` wraps the play."""

    def __init__(
        self,
        output: Output,
        settings: Settings,
        say: Callable[[str], None] = lambda remark: None,
        watch: Callable[[Run], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        for game in list(output.existing.values())[:1]:  # Parameters are settled once a run.
            settled = replace(settings.player, parameters=game.settings.player.parameters)
            settings = settings._replace(player=settled)
        output.require_settings(settings)
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, output.save, reused)
        self.warm_latency_ms: int | None = None
        self._output = output
        self._say = say
        self._watch = watch
        if reused:
            say(
                f"Reused {count(len(reused), 'game')} from {output.path}; "
                f"{len(self.run.to_play)} left to play."
            )

    def record_in_process(self, ask: Callable[[Referee], Reply]) -> None:
        self._output.write_manifest()
        with self._watch(self.run):
            self.run.play(ask)

    async def record_endpoint(self, endpoint: "Endpoint") -> None:
        from pacbench.players.warmup import warm_up

        async with endpoint:
            try:
                warm = await warm_up(endpoint, self.run.settings)
                self.warm_latency_ms = warm.latency_ms
                self.run.settings = self.run.settings._replace(player=warm.player)
                await self._recheck(endpoint)
            except EndpointError as error:
                if self.run.to_play:
                    raise
                self._say(f"The games were not checked against the endpoint: {error}.")
            if self.run.to_play:  # The warm-up may have added to the settings.
                self._output.require_settings(self.run.settings)
            self._output.write_manifest()
            with self._watch(self.run):
                one_answer = (self.warm_latency_ms or 0) / 1000
                ask = partial(endpoint.ask, player=self.run.settings.player)
                await self.run.play_at_once(ask, endpoint.games_at_once, one_answer)

    async def _recheck(self, endpoint: "Endpoint") -> None:
        """Ask some recorded questions again, in case the model has changed since."""
        from pacbench.analysis.audit import ask_again

        games = {
            str(self._output.path_of(seed)): game for seed, game in self._output.existing.items()
        }
        found = await ask_again(
            endpoint, self.run.settings.player, sample_questions(games, _RECHECKS, 0)
        )
        changed, asked = found.changed, found.asked
        if changed:
            self._say(
                f"Warning: the endpoint now answers {changed} of {asked} recorded questions "
                f"differently. If the model has changed, the games in {self._output.path} are "
                "the old one's: record into a new folder."
            )
