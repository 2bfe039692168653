"""Recording from start to end: what is there already, the warm-up, then the missing games."""

from contextlib import closing
from dataclasses import replace

from pacbench.asking import recheck
from pacbench.asking.consistency import Consistency
from pacbench.asking.games import Run
from pacbench.asking.loop import Asker
from pacbench.asking.recorded import recorded_in, sample_questions
from pacbench.errors import BudgetError, ChangedModelError, EndpointError
from pacbench.options import job, option
from pacbench.players.player import Seat
from pacbench.players.warmup import WarmUp
from pacbench.progress import Teller
from pacbench.recording.journal import Journal
from pacbench.recording.output import Output
from pacbench.replay.records import Replay, Settings
from pacbench.text import count, listing

_QUESTIONS_BEFORE_RENAMING = 30
_RECHECK_POOL = 100


class Session:
    """Expects an output that has been opened, or at least looked at."""

    def __init__(self, output: Output, settings: Settings, teller: Teller) -> None:
        self._journal = Journal(output, settings)
        unfinished = self._journal.unfinished()
        earlier = [game.settings for game in output.existing.values()]
        for first in [*earlier, *(game.settings for game in unfinished.values())][:1]:
            # Parameters are settled once a run.
            settled = replace(settings.player, parameters=first.player.parameters)
            settings = settings._replace(player=settled)
        output.require_settings(settings)
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, self._save, reused)
        self.warm = WarmUp([])
        self.last_failure: str | None = None
        self._unfinished = {s: game for s, game in unfinished.items() if game.settings == settings}
        self._journal.answers = {
            seed: len(game.referee.decisions) for seed, game in self._unfinished.items()
        }
        self._output = output
        self._teller = teller

    async def record(self, seat: Seat) -> None:
        self._say_what_is_there()
        with self._teller.what_is_kept(self._what_is_kept):
            async with seat:
                try:
                    await self._prepare(seat)
                except EndpointError as error:
                    if self.run.to_play:
                        raise
                    self._teller.say(f"The games were not checked against the model: {error}.")
                self._output.write_manifest()
                if self.run.to_play:
                    await self._play(seat)
        self._journal.sweep()

    def _say_what_is_there(self) -> None:
        run, output = self.run, self._output
        if run.games:
            self._teller.say(
                f"Reused {count(len(run.games), 'game')} from {output.path}; "
                f"{len(run.to_play)} left to play."
            )
        if run.to_play and (strays := self._journal.strays()):
            self._teller.say(
                f"Warning: {count(len(strays), 'unfinished game')} in {output.folder} had other "
                "settings, and will be thrown away when this run ends."
            )

    def _what_is_kept(self) -> str | None:
        finished, answers = len(self.run.games), sum(list(self._journal.answers.values()))
        kept = [count(finished, "finished game")] if finished else []
        kept += [f"{count(answers, 'answer')} of games under way"] if answers else []
        return f"{listing(kept)} in {self._output.folder}" if kept else None

    def _save(self, replay: Replay) -> None:
        self._output.save(replay)
        self._journal.discard(replay.seed)

    async def _prepare(self, seat: Seat) -> None:
        run, asker = self.run, Asker(seat)
        self.warm = await seat.warm_up(run.settings)
        run.settings = run.settings._replace(player=seat.info)
        if run.to_play:  # The warm-up may have added to the settings.
            self._output.require_settings(run.settings)
        if self.warm.replies:  # The finished games of a bot or a plain function are trusted.
            await self._recheck_finished(asker)
        if await self._are_unfinished_games_its_own(asker):
            run.under_way = {seed: game.referee for seed, game in self._unfinished.items()}
        else:
            self._teller.say(
                "The model's answers have changed, so the unfinished games start again."
            )
            for seed in self._unfinished:
                self._journal.discard(seed)
        if answers := sum(len(referee.decisions) for referee in run.under_way.values()):
            self._teller.say(
                f"Resuming {count(len(run.under_way), 'game')} after {count(answers, 'answer')}."
            )

    async def _recheck_finished(self, asker: Asker) -> None:
        """Raises ChangedModelError rather than mix two models' games, or rename the old one's."""
        output = self._output
        some = list(output.existing.items())[: recheck.QUESTIONS]
        files = {str(output.path_of(seed)): game for seed, game in some}
        pool = sample_questions(files, _RECHECK_POOL, 0)
        size = _QUESTIONS_BEFORE_RENAMING if output.would_rename else recheck.QUESTIONS
        changed, evidence = await recheck.recheck(asker, pool, size)
        if evidence.finding is Consistency.CONSISTENT:
            return
        news = (
            f"the model now answers {changed} of {min(size, len(pool))} recorded questions "
            f"differently, so the games in {output.path} seem to be another model's. To replace "
            f"them, delete {output.path} and run the same {job()}; to keep both, use another "
            f"{option('out')} and {option('name')}"
        )
        would_mix = self.run.to_play and evidence.finding is Consistency.CONTRADICTED
        if output.would_rename or would_mix:
            raise ChangedModelError(news)
        self._teller.say(f"Warning: {news}.")

    async def _are_unfinished_games_its_own(self, asker: Asker) -> bool:
        """Their questions are asked again unless the warm-up's answers show it."""
        games, signature = self._unfinished.values(), self.warm.signature
        if signature and all(game.warm_up == signature for game in games):
            return True
        pool = [each for game in games for each in recorded_in(game.settings, game.referee)]
        return await recheck.gave_these_answers(asker, pool[-_RECHECK_POOL:])

    async def _play(self, seat: Seat) -> None:
        run, asker = self.run, Asker(seat, is_timed=True)
        if seat.journal_delay_seconds is not None:
            self._journal.begin(run.settings, self.warm.signature, seat.journal_delay_seconds)
            run.on_decision = self._journal.note
        with closing(self._journal):
            try:
                await run.play(asker, self._teller, self.warm.latency_ms / 1000)
            except EndpointError as error:
                if asker.failures.length and not isinstance(error, BudgetError):
                    self._journal.forget_last_failures()
                raise
        self.last_failure = asker.failures.last_detail
