"""Recording from start to end: what is there already, whose it is, and then the missing games."""

import random
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.text import count, listing, money
from pacbench.errors import ChangedModelError, PacbenchError
from pacbench.game.referee import Decision, Referee
from pacbench.game.replay.records import Replay, Settings, decision_fields, header_fields
from pacbench.game.replay.summary import GameSummary
from pacbench.game.replay.verification import load_replay
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.games import Run
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.recorded import Recorded, recorded_in
from pacbench.jobs.recording.growth import Growth
from pacbench.jobs.recording.journal import (
    JOURNAL_SUFFIX,
    UnfinishedGame,
    journal_path,
    unfinished_games,
)
from pacbench.jobs.recording.output import Output

_GAMES_TO_CHECK = 10


class Recorder:
    """Expects an output that has been opened, or at least looked at. Only `resume` changes it."""

    def __init__(self, output: Output, settings: Settings, job: Job) -> None:
        self._output, self._job = output, job
        found = unfinished_games(output)
        self._unfinished = {
            path: game
            for path, game in found.items()
            if path == journal_path(output, settings, game.seed)
            and (not output.is_one_file or game.seed in output.seeds)
        }
        earlier: list[GameSummary | UnfinishedGame] = [*output.existing.values()]
        earlier += self._unfinished.values()
        if earlier:  # Parameters are settled once a run.
            player = settings.player.settled_like(earlier[0].settings.player)
            settings = settings._replace(player=player)
        elif found:
            raise stranding_error(found, settings)
        output.require_settings(settings)
        job.resume_price(game.price for game in reversed(earlier))
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, self._save, reused)
        self.last_failure: str | None = None
        self._journals: dict[int, AnswerLog] = {}
        self._growth = Growth(output, job.notifier)

    def what_is_kept(self) -> str | None:
        run, output = self.run, self._output
        finished = sum(output.path_of(seed).exists() for seed in {*run.games, *run.under_way})
        answers = {game.seed: len(game.referee.decisions) for game in self._unfinished.values()}
        answers |= {seed: journal.kept for seed, journal in self._journals.items()}
        kept = [count(finished, "finished game")] if finished else []
        if (unfinished := sum(answers.values())) and not run.settings.player.agent:
            kept.append(f"{count(unfinished, 'answer')} of games under way")
        place = f"beside {output.path}" if output.is_one_file else f"in {output.path}"
        return f"{listing(kept)} {place}" if kept else None

    def what_is_lost(self) -> str | None:
        """An agent's memory is in no file, so its games cannot be taken up in the middle."""
        games = {game.seed: game.referee for game in self._unfinished.values()} | self.run.under_way
        begun = [
            referee.decisions
            for seed, referee in games.items()
            if referee.decisions and seed in self.run.to_play and seed not in self.run.games
        ]
        if not (begun and self.run.settings.player.agent):
            return None
        costs = [decision.reply.cost_usd or 0 for decisions in begun for decision in decisions]
        price = f", which cost {money(sum(costs))}," if any(costs) else ""
        return (
            f"An agent's memory cannot be stored, so a resume starts "
            f"{count(len(begun), 'unfinished game')} again with a new agent. That means that "
            f"{count(len(costs), 'answer')}{price} must be asked for again."
        )

    async def resume(self) -> None:
        """After the warm-up. Raises ChangedModelError if the finished games are another model's."""
        run, output, say = self.run, self._output, self._job.notifier.say
        run.settings = run.settings._replace(player=self._job.session.info)
        if run.to_play:  # The warm-up may have added to the settings.
            output.require_settings(run.settings)
        odd = [path for path, game in self._unfinished.items() if game.settings != run.settings]
        own = [game for path, game in self._unfinished.items() if path not in odd]
        under_way = _questions((each.settings, each.seed, each.referee.decisions) for each in own)
        if is_agent := run.settings.player.agent:
            change = await self._job.change_of_agent(self._finished_questions())
        else:
            change = await self._job.change_of_model(self._finished_questions(), under_way)
        if change and output.existing:
            raise ChangedModelError(
                f"{change}, so the games in {output.path} seem to be another model's. "
                + output.how_to_start_again()
            )
        if change or odd:
            cause = change or "the warm-up settled on other parameters for them"
            self._start_again(list(self._unfinished) if change else odd, cause)
        if run.games:
            reused = count(len(run.games), "game")
            say(f"Reused {reused} from {output.path}; {len(run.to_play)} left to play.")
        if loss := self.what_is_lost():
            say(loss)
        for path, game in list(self._unfinished.items()):
            # A kill may have come between saving a game and tidying up.
            if game.seed in output.existing or (is_agent and game.seed in run.to_play):
                path.unlink()
                del self._unfinished[path]
            elif game.seed in run.to_play:
                run.under_way[game.seed] = game.referee
                self._open_journal(game.seed, game.referee.decisions)
        if answers := sum(len(referee.decisions) for referee in run.under_way.values()):
            say(f"Resuming {count(len(run.under_way), 'game')} after {count(answers, 'answer')}.")

    def _finished_questions(self) -> list[Recorded]:
        seeds = sorted(self._output.existing)
        some = random.Random(len(seeds)).sample(seeds, min(len(seeds), _GAMES_TO_CHECK))
        games = (load_replay(str(self._output.path_of(seed))) for seed in some)
        return _questions((game.settings, game.seed, game.decisions) for game in games)

    def _start_again(self, journals: list[Path], cause: str) -> None:
        aside = set_aside(journals)
        for path in journals:
            del self._unfinished[path]
        out = aside / self._output.path.name if self._output.is_one_file else aside
        self._job.notifier.warn(
            f"{count(len(journals), 'unfinished game')} will start again, as {cause}. The old "
            f"answers are kept. To resume them, record their model with {option('out', str(out))}."
        )

    async def play(self) -> None:
        job, run = self._job, self.run
        self._output.write_manifest()
        if job.session.needs_journals:
            run.on_decision = self._note
            run.on_new_start = lambda seed: self._journals.pop(seed).discard()
        if run.to_play:
            asker = job.asker(is_timed=True)
            spread_seconds = 0 if job.session.shares_its_time else job.warm.latency_ms / 1000
            await run.play(asker, job.notifier, spread_seconds)
            self.last_failure = asker.failures.last_detail
        self._output.require_files(run.games)

    def _open_journal(self, seed: int, earlier: Iterable[Decision] = ()) -> AnswerLog:
        settings = self.run.settings
        path, header = journal_path(self._output, settings, seed), header_fields(settings, seed)
        self._journals[seed] = self._job.log(path, header, map(decision_fields, earlier))
        return self._journals[seed]

    def _note(self, referee: Referee) -> None:
        seed, decision = referee.game.seed, referee.decisions[-1]
        journal = self._journals.get(seed) or self._open_journal(seed)
        journal.add(decision_fields(decision), decision.reply)

    def _save(self, replay: Replay) -> None:
        replay.price = self._job.session.meter.price
        self._output.save(replay)
        if journal := self._journals.get(replay.seed):
            journal.discard()
        self._growth.note(replay)
        self._output.require_files(islice(self.run.games, 1))  # Before more is bought.


def _questions(games: Iterable[tuple[Settings, int, list[Decision]]]) -> list[Recorded]:
    return [question for game in games for question in recorded_in(*game)]


def stranding_error(games: dict[Path, UnfinishedGame], settings: Settings) -> PacbenchError:
    """The first game that this job saved would shut their own job out of the folder."""
    path, first = next(iter(games.items()))
    player = settings.player.settled_like(first.settings.player)
    difference = first.settings.difference(settings._replace(player=player))
    answers = count(sum(len(game.referee.decisions) for game in games.values()), "answer")
    journals = path if len(games) == 1 else path.with_name(f".*{JOURNAL_SUFFIX}")
    return PacbenchError(
        f"{path.parent} holds {answers} of {count(len(games), 'unfinished game')} with other "
        f"settings (there, {difference or f'the seed is {first.seed}, or the name differs'}). To "
        f"resume, run the {options.job()} with those settings. To start again, choose another "
        f"{option('out')}, or delete {journals}"
    )
