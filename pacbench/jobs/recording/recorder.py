"""Recording from start to end: what is there already, whose it is, and then the missing games."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import fmean

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier, Status
from pacbench._util.text import count, listing, minutes, money
from pacbench.errors import PacbenchError
from pacbench.game.referee import Decision, Referee, Reply
from pacbench.game.replay.container import MAX_TEXT_BYTES
from pacbench.game.replay.records import Replay, Settings, decision_fields, header_fields
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import Asker
from pacbench.jobs.asking.recorded import Recorded, recorded_in
from pacbench.jobs.asking.work import QUESTIONS_A_GAME, Remaining, StoredAnswers
from pacbench.jobs.recording.journal import (
    JOURNAL_SUFFIX,
    UnfinishedGame,
    journal_path,
    unfinished_games,
)
from pacbench.jobs.recording.output import Output
from pacbench.players.player import ForgottenGameError, place_in_a_game
from pacbench.prompts.questions.turns import with_new_id
from pacbench.ranking.entries import excess_of, how_to_trim


class Growth:
    def __init__(self, output: Output, notifier: Notifier) -> None:
        self._output = output
        self._notifier = notifier
        self._games = self._packed = self._unpacked = 0
        self._has_warned = False
        for seed, game in output.existing.items():
            self._add(seed, game.text_size)

    def _add(self, seed: int, unpacked: int) -> None:
        self._games += 1
        self._packed += self._output.path_of(seed).stat().st_size
        self._unpacked += unpacked

    def note(self, replay: Replay) -> None:
        """Once it has been saved. Without thoughts, a game is too small to be worth measuring."""
        if self._has_warned or replay.seed not in RANKED_SEEDS:
            return
        has_thoughts = any(decision.reply.thought for decision in replay.decisions)
        self._add(replay.seed, min(MAX_TEXT_BYTES, len(replay.to_text())) if has_thoughts else 0)
        sizes = (size * len(RANKED_SEEDS) // self._games for size in (self._packed, self._unpacked))
        if excess := excess_of(*sizes):
            self._has_warned = True
            self._notifier.warn(
                f"at this rate, 100 games will take {excess}. Stop, and resume with a "
                f"lower {option('keep_thoughts')}. Or afterwards, "
                + how_to_trim(str(self._output.path))
            )


# A server that could start again at will would do so whenever a game went badly.
_MOST_NEW_STARTS = 2


def new_game(settings: Settings, seed: int) -> Referee:
    return with_new_id(settings.referee(seed))


class Run:
    def __init__(
        self,
        settings: Settings,
        seeds: Iterable[int],
        reused: Iterable[GameSummary] = (),
    ) -> None:
        self.settings = settings
        self.games = {game.seed: game for game in reused}
        self.to_play = [seed for seed in seeds if seed not in self.games]
        self.under_way: dict[int, Referee] = {}  # A resumed game is put here before play starts.
        self.on_decision: Callable[[Referee], None] = lambda referee: None
        self.on_new_start: Callable[[int], None] = lambda seed: None
        self.on_finish: Callable[[Replay], None] = lambda replay: None
        self._reused = len(self.games)
        self._answers = 0
        self._report: Callable[[bool], None] = lambda is_milestone: None

    async def play(self, asker: Asker, notifier: Notifier, spread_seconds: float = 0) -> None:
        self._started = time.monotonic()
        with notifier.progress(self._reused + len(self.to_play), self._status) as self._report:
            await asker.ask_all(
                (_Game(self, seed, notifier) for seed in self.to_play), spread_seconds
            )

    def note(self, referee: Referee) -> None:
        self.on_decision(referee)
        self._answers += 1
        self._report(False)

    def keep(self, referee: Referee) -> None:
        replay = Replay(self.settings, referee)
        self.on_finish(replay)
        self.games[replay.seed] = summarise(replay)
        del self.under_way[replay.seed]
        played, to_play = len(self.games) - self._reused, len(self.to_play)
        self._report(played % max(1, to_play // 10) == 0 or played == to_play)

    def _status(self) -> Status:
        endings = [game.ending for game in list(self.games.values())]
        parts = [f"{len(endings)}/{self._reused + len(self.to_play)} games"]
        if endings:
            parts.append(f"mean {sum(ending.score for ending in endings) / len(endings):,.0f}")
            parts.append(f"backups {sum(ending.backups for ending in endings):,}")
        parts.append(count(self._answers, "answer"))
        if played := len(endings) - self._reused:
            left = (time.monotonic() - self._started) / played * (len(self.to_play) - played)
            parts.append(f"{minutes(left)} left")
        return Status(len(endings), ", ".join(parts))


class _Game:
    def __init__(self, run: Run, seed: int, notifier: Notifier) -> None:
        self._run, self._notifier, self._new_starts = run, notifier, 0
        self._referee = run.under_way.get(seed) or new_game(run.settings, seed)
        run.under_way[seed] = self._referee

    @property
    def place(self) -> str:
        return place_in_a_game(self._referee)

    def question(self) -> Referee | None:
        return None if self._referee.game.is_over() else self._referee

    def take(self, reply: Reply) -> None:
        self._referee.play(reply)
        self._run.note(self._referee)

    def keep(self) -> None:
        self._run.keep(self._referee)

    def start_again(self, cause: ForgottenGameError) -> None:
        run, seed = self._run, self._referee.game.seed
        if self._new_starts == _MOST_NEW_STARTS:
            raise ForgottenGameError(f"{cause}, for the third time on seed {seed}")
        self._new_starts += 1
        answers = count(len(self._referee.decisions), "answer")
        self._notifier.warn(f"{cause}, so seed {seed} starts again, after {answers}.")
        run.on_new_start(seed)
        self._referee = run.under_way[seed] = new_game(run.settings, seed)


_GAMES_TO_CHECK = 10
_MORE_THAN_BEGUN = 1.5  # A guess at a whole game, from the part that a stop cut short.


class Recorder:
    """The games of one output, as a job's work. The output must have been opened or looked at."""

    is_timed = True

    def __init__(self, output: Output, settings: Settings) -> None:
        self._output = output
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
        self.price = next((game.price for game in reversed(earlier) if game.price), None)
        self.has_answers = bool(earlier)
        reused = [output.existing[seed] for seed in output.seeds if seed in output.existing]
        self.run = Run(settings, output.seeds, reused)
        self.last_failure: str | None = None
        self._journals: dict[int, AnswerLog] = {}

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @property
    def has_results(self) -> bool:
        return bool(self._output.existing)

    @property
    def games(self) -> list[GameSummary]:
        """In the order of their seeds, once all are finished."""
        return [self.run.games[seed] for seed in self._output.seeds]

    def contents(self) -> list[object]:
        """Changes whenever an answer is added or replaced."""
        games = self._output.existing | self.run.games
        begun = (game for game in self._unfinished.values() if game.seed not in games)
        return [
            *sorted((seed, game.digest) for seed, game in games.items()),
            *((game.seed, len(game.referee.decisions)) for game in begun),
        ]

    def remaining(self) -> Remaining:
        left = Remaining.of(len(self.run.to_play))
        if not self.settings.player.agent:
            return left
        finished = self._output.existing.values()
        begun = [game.referee.decisions for game in self._unfinished.values()]

        def of_a_whole_game(of_finished: list[float], of_begun: Iterable[float]) -> float:
            return max(fmean(of_finished or [0]), _MORE_THAN_BEGUN * max(of_begun, default=0))

        answers = of_a_whole_game([game.ending.decisions for game in finished], map(len, begun))
        usd = of_a_whole_game([game.cost_usd or 0 for game in finished], map(_cost_of, begun))
        return left._replace(least_answers=max(QUESTIONS_A_GAME[0], answers), least_usd=usd)

    def stored(self) -> StoredAnswers:
        """The first game, and some others. An agent's unfinished games are never taken up."""
        games = self._output.existing | self.run.games
        asked_for = [seed for seed in self._output.seeds if seed in games]
        in_order = [*asked_for, *sorted(games.keys() - set(asked_for))]
        first, later = in_order[:1], in_order[1:]
        if self.settings.player.agent:
            longest = sorted(in_order, key=lambda seed: games[seed].ending.decisions)[-1:]
            return StoredAnswers((), tuple(self._answers_in(dict.fromkeys(first + longest))))
        others = random.Random(len(games)).sample(later, min(len(later), _GAMES_TO_CHECK - 1))
        finished = StoredAnswers.in_order([*chain(*self._answers_in(first + others))])
        begun = [
            recorded_in(game.settings, game.seed, game.referee.decisions)
            for game in self._unfinished.values()
            if game.seed not in games and game.settings == self.settings
        ]
        return finished._replace(unfinished=tuple(chain(*begun)))

    def _answers_in(self, seeds: Iterable[int]) -> Iterator[list[Recorded]]:
        for seed in seeds:
            game = load_replay(str(self._output.path_of(seed)))
            yield recorded_in(game.settings, seed, game.decisions)

    def place(self) -> str:
        return f"the games in {self._output.path}"

    def how_to_start_again(self) -> str:
        return self._output.how_to_start_again()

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
        usd = sum(map(_cost_of, begun))
        price = f", which cost {money(usd)}," if usd else ""
        return (
            f"An agent's memory cannot be stored, so a resume starts "
            f"{count(len(begun), 'unfinished game')} again with a new agent. That means that "
            f"{count(sum(map(len, begun)), 'answer')}{price} must be asked for again."
        )

    def start_again(self, cause: str, notifier: Notifier) -> None:
        self._set_aside_journals(list(self._unfinished), cause, notifier)

    def _set_aside_journals(self, journals: list[Path], cause: str, notifier: Notifier) -> None:
        if not journals:
            return
        aside = set_aside(journals)
        for path in journals:
            del self._unfinished[path]
        out = aside / self._output.path.name if self._output.is_one_file else aside
        notifier.warn(
            f"{count(len(journals), 'unfinished game')} will start again, as {cause}. The old "
            f"answers are kept. To resume them, record their model with {option('out', str(out))}."
        )

    def write_manifest(self) -> None:
        self._output.write_manifest()

    def set_aside_new(self) -> Path:
        return set_aside([self._output.path_of(seed) for seed in self.run.to_play])

    async def ask(self, job: Job) -> None:
        run = self.run
        self._job, self._growth = job, Growth(self._output, job.notifier)
        self._resume()
        self._output.write_manifest()
        run.on_finish = self._save
        if job.session.needs_journals:
            run.on_decision = self._note
            run.on_new_start = lambda seed: self._journals.pop(seed).discard()
        if run.to_play:
            asker = job.asker(is_timed=True)
            spread_seconds = 0 if job.session.shares_its_time else job.warm.latency_ms / 1000
            await run.play(asker, job.notifier, spread_seconds)
            self.last_failure = asker.failures.last_detail
        self._output.require_files(run.games)

    def _resume(self) -> None:
        run, output, notifier = self.run, self._output, self._job.notifier
        if run.to_play:  # The warm-up may have added to the settings.
            run.settings = run.settings._replace(player=self._job.session.info)
            output.require_settings(run.settings)
        odd = [path for path, game in self._unfinished.items() if game.settings != run.settings]
        self._set_aside_journals(odd, "the warm-up settled on other parameters for them", notifier)
        if run.games:
            reused = count(len(run.games), "game")
            notifier.say(f"Reused {reused} from {output.path}; {len(run.to_play)} left to play.")
        if loss := self.what_is_lost():
            notifier.announce(loss)
        for path, game in list(self._unfinished.items()):
            # A kill may have come between saving a game and tidying up.
            starts_again = run.settings.player.agent and game.seed in run.to_play
            if game.seed in output.existing or starts_again:
                path.unlink()
                del self._unfinished[path]
            elif game.seed in run.to_play:
                self._job.overrides.note(game.overrides)
                run.under_way[game.seed] = game.referee
                self._open_journal(game.seed, game.referee.decisions)
        if answers := sum(len(referee.decisions) for referee in run.under_way.values()):
            games = count(len(run.under_way), "game")
            notifier.say(f"Resuming {games} after {count(answers, 'answer')}.")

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
        replay.price, replay.overrides = self._job.session.meter.price, self._job.overrides.used
        self._output.save(replay)
        if journal := self._journals.get(replay.seed):
            journal.discard()
        self._growth.note(replay)
        self._output.require_files(islice(self.run.games, 1))  # Before more is bought.


def _cost_of(decisions: list[Decision]) -> float:
    return sum(decision.reply.cost_usd or 0 for decision in decisions)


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
