"""A run of games, as sources of questions for the loop, and how far it has come."""

import time
from collections.abc import Callable, Iterable

from pacbench._util.progress import Notifier, Status
from pacbench._util.text import count, minutes
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.jobs.asking.loop import Asker
from pacbench.players.player import ForgottenGameError, place_in_a_game
from pacbench.prompts.questions.turns import with_new_id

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
