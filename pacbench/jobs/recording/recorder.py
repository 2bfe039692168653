"""Recording from start to end: what is there already, the warm-up, then the missing games."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice

from pacbench._util.options import job, option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, listing
from pacbench.errors import BudgetError, ChangedModelError, EndpointError
from pacbench.game.replay.records import Replay, Settings
from pacbench.jobs.asking import recheck
from pacbench.jobs.asking.consistency import Consistency
from pacbench.jobs.asking.games import Run
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import recorded_in, sample_questions
from pacbench.jobs.recording.growth import Growth
from pacbench.jobs.recording.journal import Journal
from pacbench.jobs.recording.output import Output
from pacbench.jobs.recording.strays import settle_strays
from pacbench.players.player import PlayerSession
from pacbench.players.warmup import WarmUp

_QUESTIONS_BEFORE_RENAMING = 30
_RECHECK_POOL = 100


class Recorder:
    """Expects an output that has been opened, or at least looked at."""

    def __init__(self, output: Output, settings: Settings, notifier: Notifier) -> None:
        self._journal = Journal(output, settings)
        unfinished = self._journal.unfinished()
        earlier = [game.settings for game in output.existing.values()]
        for first in [*earlier, *(game.settings for game in unfinished.values())][:1]:
            # Parameters are settled once a run.
            settings = settings._replace(player=settings.player.settled_like(first.player))
        output.require_settings(settings)
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, self._save, reused)
        self.warm = WarmUp([])
        self.last_failure: str | None = None
        self._price: tuple[float, float] | None = None
        self._unfinished = {s: game for s, game in unfinished.items() if game.settings == settings}
        self._journal.answers = {
            seed: len(game.referee.decisions) for seed, game in self._unfinished.items()
        }
        self._growth = Growth(output, notifier)
        self._output = output
        self._notifier = notifier

    def resume_price(self, session: PlayerSession) -> None:
        prices = [game.price for game in self._unfinished.values()]
        prices += [game.price for game in self._output.existing.values()]
        for remark in session.meter.resume_price(prices):
            self._notifier.say(remark)

    async def record(self, session: PlayerSession) -> None:
        with self._recording(session):
            async with session:
                await self._prepare_if_it_can(session)
                await self._play(session)

    async def play_the_rest(self, session: PlayerSession) -> None:
        """With a session that is open already."""
        with self._recording(session):
            await self._prepare(session)
            await self._play(session)

    @contextmanager
    def _recording(self, session: PlayerSession) -> Iterator[None]:
        run, output = self.run, self._output
        if run.games:
            reused = count(len(run.games), "game")
            self._notifier.say(
                f"Reused {reused} from {output.path}; {len(run.to_play)} left to play."
            )
        if run.to_play:
            settle_strays(self._journal.strays(), run.settings, self._notifier)
        self.resume_price(session)
        self._price = session.meter.price
        with self._notifier.what_is_kept(self._what_is_kept):
            yield
            output.require_files(run.games)
        self._journal.sweep()

    async def _prepare_if_it_can(self, session: PlayerSession) -> None:
        """With nothing to play, the credits can still be filled in after the server has gone."""
        try:
            await self._prepare(session)
        except EndpointError as error:
            is_there = isinstance(error, BudgetError) or self.warm.replies
            if self._output.would_rename and is_there:
                error.add_note("Nothing was renamed, as the games could not be checked first.")
                raise
            if self.run.to_play:
                raise
            self._notifier.say(f"The games were not checked against the model: {error}.")

    def _what_is_kept(self) -> str | None:
        finished = sum(
            self._output.path_of(seed).exists() for seed in [*self.run.games, *self.run.under_way]
        )
        answers = sum(list(self._journal.answers.values())) if self._output.folder.exists() else 0
        kept = [count(finished, "finished game")] if finished else []
        kept += [f"{count(answers, 'answer')} of games under way"] if answers else []
        return f"{listing(kept)} in {self._output.folder}" if kept else None

    def _save(self, replay: Replay) -> None:
        replay.price = self._price
        self._output.save(replay)
        self._journal.discard(replay.seed)
        self._growth.note(replay)
        self._output.require_files(islice(self.run.games, 1))  # Before more is bought.

    async def _prepare(self, session: PlayerSession) -> None:
        run, output, asker = self.run, self._output, Asker(session)
        is_resumed = bool(output.existing or self._unfinished)
        is_brief = is_resumed and session.meter.limit_usd is not None and not output.would_rename
        self.warm = await session.warm_up(run.settings, is_brief=is_brief)
        run.settings = run.settings._replace(player=session.info)
        if run.to_play:  # The warm-up may have added to the settings.
            output.require_settings(run.settings)
            self._warn_of_a_lost_price(session)
        if self.warm.replies:  # The finished games of a bot or a plain function are trusted.
            await self._recheck_finished(asker, is_brief)
        if await self._are_unfinished_games_its_own(asker, is_brief):
            run.under_way = {seed: game.referee for seed, game in self._unfinished.items()}
        else:
            aside = self._journal.set_aside(self._unfinished)
            self._notifier.say(
                "The model's answers have changed, so the unfinished games start again. To resume "
                f"the old model's, record it with {option('out', str(aside))}."
            )
        if answers := sum(len(referee.decisions) for referee in run.under_way.values()):
            self._notifier.say(
                f"Resuming {count(len(run.under_way), 'game')} after {count(answers, 'answer')}."
            )

    def _warn_of_a_lost_price(self, session: PlayerSession) -> None:
        """The price is not in files from before it was stored."""
        replies = (d.reply for game in self._unfinished.values() for d in game.referee.decisions)
        was_estimated = any(game.is_cost_estimated for game in self._output.existing.values())
        if session.meter.spent.usd is None and (
            was_estimated or any(r.is_cost_estimated for r in replies)
        ):
            self._notifier.warn(
                "the earlier answers had a price, and now none is known. Stop, and give "
                f"{option('price')} again, or the run's cost will be unknown."
            )

    async def _recheck_finished(self, asker: Asker, is_brief: bool) -> None:
        """Raises ChangedModelError rather than mix two models' games, or rename the old one's."""
        output = self._output
        some = list(output.existing.items())[: recheck.QUESTIONS]
        files = {str(output.path_of(seed)): game for seed, game in some}
        pool = sample_questions(files, _RECHECK_POOL, 0)
        size = recheck.FEW_QUESTIONS if is_brief else recheck.QUESTIONS
        size = _QUESTIONS_BEFORE_RENAMING if output.would_rename else size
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
        self._notifier.warn(f"{news}.")

    async def _are_unfinished_games_its_own(self, asker: Asker, is_brief: bool) -> bool:
        """Their questions are asked again unless the warm-up's answers show it."""
        games = self._unfinished.values()
        is_alike = all(self.warm.matches(game.warm_up) for game in games)
        if is_alike and (self._output.existing or not is_brief):  # A brief one shows too little.
            return True
        size = recheck.FEW_QUESTIONS if is_alike else recheck.QUESTIONS
        pool = [each for game in games for each in recorded_in(game.settings, game.referee)]
        return await recheck.gave_these_answers(asker, pool[-_RECHECK_POOL:], size)

    async def _play(self, session: PlayerSession) -> None:
        self._output.write_manifest()
        run, asker = self.run, Asker(session, is_timed=True)
        if not run.to_play:
            return
        if session.journal_delay_seconds is not None:
            self._journal.begin(
                run.settings, self.warm.signature, self._price, session.journal_delay_seconds
            )
            run.on_decision = self._journal.note
        with closing(self._journal):
            try:
                await run.play(asker, self._notifier, self.warm.latency_ms / 1000)
            except EndpointError as error:
                if asker.failures.length and not isinstance(error, BudgetError):
                    self._journal.forget_last_failures()
                raise
        self.last_failure = asker.failures.last_detail
