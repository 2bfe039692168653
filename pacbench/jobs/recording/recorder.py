"""Records the games of one output: it takes up what is there already, and plays the rest."""

import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pacbench._util.options import option
from pacbench._util.progress import Notifier, Status
from pacbench._util.text import count, listing, minutes, money
from pacbench.errors import EndpointError
from pacbench.game.referee import Decision, Referee, Reply
from pacbench.game.replay.container import MAX_TEXT_BYTES
from pacbench.game.replay.records import Replay, Settings, decision_fields, header_fields
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.jobs.asking.answer_log import AnswerLog, set_aside
from pacbench.jobs.asking.forecast import QUESTIONS_A_GAME, Remaining
from pacbench.jobs.asking.job import Job
from pacbench.jobs.asking.loop import QuestionSource
from pacbench.jobs.asking.recorded import Recorded, StoredAnswers
from pacbench.jobs.recording.output import (
    Output,
    UnfinishedGame,
    as_begun,
    journal_path,
    stranding_error,
    unfinished_games,
)
from pacbench.player_settings import NOTES
from pacbench.players.player import ForgottenGameError, place_in_a_game
from pacbench.prompts.questions.turns import hand_over, turn_of, with_new_id
from pacbench.ranking.entries import excess_of, how_to_trim

_GAMES_TO_CHECK = 10
_MORE_THAN_BEGUN = 1.5  # A guess at a whole game, from the part that a stop cut short.
_MOST_LOSSES_IN_A_ROW = 3  # Of an agent's memory.


class Objection(NamedTuple):
    """A reason to stop a job at a game that has just ended."""

    cause: str
    keeps_the_game: bool


class Recorder:
    """The games of one output, as a job's work. The output must have been opened or looked at."""

    is_timed = True

    def __init__(self, output: Output, settings: Settings) -> None:
        found = unfinished_games(output)
        settings = as_begun(settings, output, found)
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
        self.settings, self._output = settings, output
        self.price = next((game.price for game in reversed(earlier) if game.price), None)
        self.has_answers, self.has_results = bool(earlier), bool(output.existing)
        self.to_play = [seed for seed in output.seeds if seed not in output.existing]
        self.last_failure: str | None = None
        self._has_lost_an_agent = False
        self.objection_to: Callable[[Replay], Objection | None] = lambda _: None
        self._finished = {s: output.existing[s] for s in output.seeds if s in output.existing}
        self._under_way: dict[int, Referee] = {}
        self._journals: dict[int, AnswerLog] = {}
        self._sizes = [  # Of each game, packed and as text.
            (output.path_of(seed).stat().st_size, game.text_size)
            for seed, game in output.existing.items()
        ]
        self._has_warned_of_size = False

    @property
    def games(self) -> list[GameSummary]:
        """The games in the order of their seeds, once all are finished."""
        return [self._finished[seed] for seed in self._output.seeds]

    @property
    def has_unfinished_games(self) -> bool:
        return bool(self._unfinished)

    def contents(self) -> list[object]:
        """Returns a value that changes whenever an answer is added or replaced."""
        games = self._output.existing | self._finished
        begun = (game for game in self._unfinished.values() if game.seed not in games)
        return [
            *sorted((seed, game.digest) for seed, game in games.items()),
            *((game.seed, len(game.referee.decisions)) for game in begun),
        ]

    def remaining(self) -> Remaining:
        left = Remaining.of(len(self.to_play))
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
        """Takes the first game, some others, and those that are under way."""
        games = self._output.existing | self._finished
        asked_for = [seed for seed in self._output.seeds if seed in games]
        in_order = [*asked_for, *sorted(games.keys() - set(asked_for))]
        first, later = in_order[:1], in_order[1:]

        def saved(seeds: Iterable[int]) -> list[list[Recorded]]:
            return [_answers_in(load_replay(str(self._output.path_of(seed)))) for seed in seeds]

        begun = [
            _answers_in(Replay(game.settings, game.referee))
            for game in self._unfinished.values()
            if game.seed not in games and game.settings == self.settings
        ]
        if self.settings.player.agent:
            longest = sorted(in_order, key=lambda seed: games[seed].ending.decisions)[-1:]
            whole = tuple(saved(dict.fromkeys(first + longest)))
            furthest = max(begun, key=len, default=[])
            return StoredAnswers((), whole, (), tuple(furthest))
        others = random.Random(len(games)).sample(later, min(len(later), _GAMES_TO_CHECK - 1))
        finished = StoredAnswers.in_order([*chain(*saved(first + others))])
        return finished._replace(unfinished=tuple(chain(*begun)))

    def place(self) -> str:
        return f"the games in {self._output.path}"

    def how_to_start_again(self) -> str:
        return self._output.how_to_start_again()

    def what_is_kept(self) -> str | None:
        output, seeds = self._output, {*self._finished, *self._under_way}
        finished = sum(output.path_of(seed).exists() for seed in seeds)
        answers = {game.seed: len(game.referee.decisions) for game in self._unfinished.values()}
        answers |= {seed: journal.kept for seed, journal in self._journals.items()}
        kept = [count(finished, "finished game")] if finished else []
        if unfinished := sum(answers.values()):
            kept.append(f"{count(unfinished, 'answer')} of games under way")
        place = f"beside {output.path}" if output.is_one_file else f"in {output.path}"
        return f"{listing(kept)} {place}" if kept else None

    def what_is_lost(self) -> str | None:
        """Describes an agent's unfinished games, whose turns a resume must ask again."""
        games = {game.seed: game.referee for game in self._unfinished.values()} | self._under_way
        unfinished = set(self.to_play).difference(self._finished)
        begun = [each.decisions for s, each in games.items() if s in unfinished and each.decisions]
        if not (begun and self.settings.player.agent):
            return None
        usd = sum(map(_cost_of, begun))
        price = f", which cost {money(usd)}," if usd else ""
        return (
            f"An agent's memory cannot be stored, so a resume leads a new agent through the moves "
            f"of {count(len(begun), 'unfinished game')}. That means that "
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
        return set_aside([self._output.path_of(seed) for seed in self.to_play])

    async def ask(self, job: Job) -> None:
        self._job, session = job, job.session
        self._resume()
        self._output.write_manifest()
        if self.to_play:
            asker = job.asker(is_timed=True)
            spread_seconds = 0 if session.shares_its_time else job.warm.latency_ms / 1000
            status = partial(self._status, time.monotonic(), session.answers)
            with job.notifier.progress(len(self._output.seeds), status) as self._report:
                await asker.ask_all((_Game(self, seed) for seed in self.to_play), spread_seconds)
            self.last_failure = asker.last_failure
        self._output.require_files(self._finished)

    def _resume(self) -> None:
        output, notifier = self._output, self._job.notifier
        if self.to_play:  # The warm-up may have added to the settings.
            self.settings = self.settings._replace(player=self._job.session.info)
            output.require_settings(self.settings)
        odd = [path for path, game in self._unfinished.items() if game.settings != self.settings]
        self._set_aside_journals(odd, "the warm-up settled on other parameters for them", notifier)
        if self._finished:
            reused = count(len(self._finished), "game")
            notifier.say(f"Reused {reused} from {output.path}; {len(self.to_play)} left to play.")
        if loss := self.what_is_lost():
            notifier.announce(loss)
        for path, game in list(self._unfinished.items()):
            # A kill may have come between saving a game and tidying up.
            if game.seed in output.existing:
                path.unlink()
                del self._unfinished[path]
            elif game.seed in self.to_play:
                self._job.overrides.note(game.overrides)
                self._under_way[game.seed] = game.referee
                self._open_journal(game.seed, game.referee.decisions)
        if answers := sum(len(referee.decisions) for referee in self._under_way.values()):
            games = count(len(self._under_way), "game")
            notifier.say(f"Resuming {games} after {count(answers, 'answer')}.")

    def _open_journal(self, seed: int, earlier: Iterable[Decision] = ()) -> AnswerLog:
        path = journal_path(self._output, self.settings, seed)
        header = header_fields(self.settings, seed)
        self._journals[seed] = self._job.log(path, header, map(decision_fields, earlier))
        return self._journals[seed]

    def begin(self, seed: int) -> Referee:
        """Returns the resumed game of this seed, or else a new one."""
        if seed not in self._under_way:
            self._under_way[seed] = with_new_id(self.settings.referee(seed))
        return self._under_way[seed]

    def note(self, seed: int, decision: Decision) -> None:
        if self._job.session.needs_journals:
            journal = self._journals.get(seed) or self._open_journal(seed)
            journal.add(decision_fields(decision), decision.reply)
        self._report(False)

    def warn_of_a_new_agent(self, game: Referee, cause: ForgottenGameError) -> None:
        if not self._has_lost_an_agent:
            self._job.notifier.warn(
                f"{cause}, so a new agent takes over at {place_in_a_game(game)}. Each such loss "
                "counts as a retry, and the leaderboard says how many there were."
            )
        self._has_lost_an_agent = True

    def save(self, referee: Referee) -> None:
        replay = Replay(self.settings, referee)
        replay.price, replay.overrides = self._job.session.meter.price, self._job.overrides.used
        objection = self.objection_to(replay)
        if not objection or objection.keeps_the_game:
            self._output.save(replay)
        if journal := self._journals.get(replay.seed):
            journal.discard()
        if objection:
            raise EndpointError(objection.cause)
        self._output.require_files(islice(self._finished, 1))  # Before more is bought.
        self._warn_if_too_large(replay)
        self._finished[replay.seed] = summarise(replay)
        del self._under_way[replay.seed]
        left, to_play = len(self._output.seeds) - len(self._finished), len(self.to_play)
        self._report(not left or (to_play - left) % max(1, to_play // 10) == 0)

    def _warn_if_too_large(self, replay: Replay) -> None:
        """Warns, once and early, of a run that will be too large for the leaderboard."""
        if self._has_warned_of_size or replay.seed not in RANKED_SEEDS:
            return
        # Without thoughts or notes, a game's text is too small to be worth measuring.
        has_thoughts = any(decision.reply.thought for decision in replay.decisions)
        is_wordy = has_thoughts or self.settings.player.memory == NOTES
        text_size = min(MAX_TEXT_BYTES, len(replay.to_text())) if is_wordy else 0
        self._sizes.append((self._output.path_of(replay.seed).stat().st_size, text_size))
        totals = map(sum, zip(*self._sizes, strict=True))
        if excess := excess_of(*(each * len(RANKED_SEEDS) // len(self._sizes) for each in totals)):
            self._has_warned_of_size = True
            remedy = (
                f"Stop, and resume with a lower {option('keep_thoughts')}. Or afterwards, "
                + how_to_trim(str(self._output.path))
            )
            if self.settings.player.memory == NOTES and not has_thoughts:
                remedy = "Notes are never trimmed, so it cannot enter the leaderboard."
            self._job.notifier.warn(f"at this rate, 100 games will take {excess}. {remedy}")

    def _status(self, started: float, answers_before: int) -> Status:
        endings = [game.ending for game in list(self._finished.values())]
        parts = [f"{len(endings)}/{len(self._output.seeds)} games"]
        if endings:
            parts.append(f"mean {fmean(ending.score for ending in endings):,.0f}")
            parts.append(f"backups {sum(ending.backups for ending in endings):,}")
        parts.append(count(self._job.session.answers - answers_before, "answer"))
        left = len(self._output.seeds) - len(endings)
        if played := len(self.to_play) - left:
            parts.append(f"{minutes((time.monotonic() - started) / played * left)} left")
        return Status(len(endings), ", ".join(parts))


class _Game(QuestionSource):
    """No failure takes a move back, or a server that failed at will could play a bad game again."""

    def __init__(self, recorder: Recorder, seed: int) -> None:
        self._recorder, self._seed = recorder, seed
        self.referee = self._game = recorder.begin(seed)
        self._losses_in_a_row = 0
        if recorder.settings.player.agent and self._game.decisions and not self.is_finished():
            # A stop has ended its agent, so a new one is led through the same turns first.
            self.referee = with_new_id(recorder.settings.referee(seed))
            for decision in self._game.decisions[: self._game.agent_began]:
                self.referee.play(decision.reply)
            hand_over(self.referee)

    def is_finished(self) -> bool:
        return self.referee.game.is_over()

    def take(self, reply: Reply) -> None:
        referee, game = self.referee, self._game
        if referee is not game:
            referee.play(game.decisions[len(referee.decisions)].reply)
            if len(referee.decisions) == len(game.decisions):
                game.game_id, self.referee = referee.game_id, game
            return
        reply.is_new_agent = bool(game.decisions) and not turn_of(game)
        reply.retries += reply.is_new_agent  # Its question was asked again, off the clock.
        if not reply.is_new_agent:
            self._losses_in_a_row = 0
        self._recorder.note(self._seed, game.play(reply))

    def keep(self) -> None:
        self._recorder.save(self._game)

    def hand_over(self, cause: ForgottenGameError) -> None:
        self._losses_in_a_row += 1
        if self._losses_in_a_row == _MOST_LOSSES_IN_A_ROW:
            raise ForgottenGameError(f"{cause} at every turn: it must keep a memory for each game")
        self._recorder.warn_of_a_new_agent(self._game, cause)
        self.referee = self._game
        hand_over(self._game)


def _answers_in(game: Replay) -> list[Recorded]:
    return [Recorded(referee.clone(), decision) for referee, decision in game.questions()]


def _cost_of(decisions: list[Decision]) -> float:
    return sum(decision.reply.cost_usd or 0 for decision in decisions)
