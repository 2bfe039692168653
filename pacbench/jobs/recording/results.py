"""What `record` returns and prints, and its warnings about lost points."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from pacbench._util.options import option
from pacbench._util.text import count, money
from pacbench.analysis.totals import Totals, percent_text, total
from pacbench.game.referee import PAUSED, TIMEOUT, Ending
from pacbench.game.replay.overrides import QUEUEING, in_order
from pacbench.game.replay.summary import GameSummary
from pacbench.jobs.asking.forecast import seems_to_queue
from pacbench.jobs.result import JobResult, overrides_lines
from pacbench.players.player import PlayerSession
from pacbench.prompts.reading import HIT_TOKEN_LIMIT

_FREQUENT_BACKUPS = 0.02
_FREQUENT_WAITS = 0.10


@dataclass(frozen=True)
class Result:
    """A finished game. `end` is "lives" if all three were lost, and otherwise "time"."""

    seed: int
    score: int
    ticks: int
    level: int
    lives: int
    end: str
    decisions: int
    backups: int
    digest: str

    @classmethod
    def _of(cls, seed: int, ending: Ending) -> Self:
        return cls(seed, **ending._asdict())

    def to_dict(self) -> dict[str, Any]:
        """Returns its fields as plain data."""
        return asdict(self)


class Recording(JobResult, list[Result]):
    """What `record` returns: a list with a `Result` for each seed, which also sums them up.

    It stands for its `path`, so `review`, `compare` and `audit` take it as it is. `warnings` has
    what changes the meaning of the score, such as likely causes of lost points, and `notes` the
    other remarks. `spent_usd` is all that this call spent, if that is known.
    """

    def __init__(self, path: Path, games: list[GameSummary], session: PlayerSession) -> None:
        super().__init__(Result._of(game.seed, game.ending) for game in games)
        self.path = path
        self._games = games
        self._overrides = session.overrides.used  # No header has them if it played no game.
        self._take_account(session)

    @property
    def mean(self) -> float:
        """The mean score."""
        return total(self._games).mean

    @property
    def margin(self) -> float | None:
        """Half the width of the mean's 95% interval. A single game has none."""
        return total(self._games).margin

    def __fspath__(self) -> str:
        return str(self.path)

    def _totals(self) -> Totals:
        totals = total(self._games)
        return replace(totals, overrides=in_order(totals.overrides + self._overrides))

    def _fields(self) -> dict[str, Any]:
        results = self._account() | {"results": [game.to_dict() for game in self]}
        if not self._games:
            return {"games": 0} | results
        return self._games[0].settings.fields() | self._totals().fields() | results

    def _lines(self) -> Iterator[str]:
        if not self._games:
            yield from self._spent.lines()
            return
        totals, player = self._totals(), self._games[0].settings.player
        backups = f"{percent_text(totals.backup_rate)} of {count(totals.questions, 'move')}"
        causes = totals.backup_causes_text
        yield f"Mean score  {totals.score_text} over {count(totals.games, 'game')}"
        yield f"High score  {totals.high_score:,}"
        yield f"Backups     {backups}" + (f" ({causes})" if causes else "")
        if not player.is_in_process or player.is_prompted:
            latency = f"median {totals.latency_median_ms:,} ms, p95 {totals.latency_p95_ms:,} ms"
            waits = f"{percent_text(totals.wait_rate)} of questions made him wait"
            yield f"Latency     {latency}; {waits}"
        if totals.retry_rate:
            yield f"Retries     {percent_text(totals.retry_rate)} of questions were asked again"
        if totals.tokens_text:
            yield f"Tokens      {totals.tokens_text}"
        if (cost := totals.cost_per_game_usd) is not None:
            each = money(cost) if 0 < cost < 1e-4 else f"${cost:.4f}"
            whole = money(cost * totals.games, is_estimate=totals.cost_is_estimate)
            yield f"Cost        {each} a game, and {whole} for the answers that were played"
        yield from overrides_lines(totals.overrides)
        yield from self._spent.lines()


def lost_points(
    totals: Totals, parallel: int, warm_latency_ms: int, last_failure: str | None
) -> Iterator[str]:
    """Yields a warning for each likely cause of lost points, with its remedy."""
    median = totals.latency_median_ms
    is_queueing = parallel > 1 and warm_latency_ms and seems_to_queue(median, warm_latency_ms)
    if is_queueing and QUEUEING not in totals.overrides:
        yield (
            f"Parallel games seem to be queueing at the server: an answer took {warm_latency_ms} "
            f"ms alone, and {median} ms with {parallel} games at once. Queueing counts as "
            f"thinking time, so record into a new folder with {option('parallel', 1)}."
        )
    timeouts = totals.backup_rates[TIMEOUT]
    if timeouts >= _FREQUENT_BACKUPS:
        yield (
            f"{percent_text(timeouts)} of answers missed the deadline, so the backup rule moved. "
            f"Serve the model faster, shorten its input with {option('view', 'routes')}, or use "
            f"{option('clock', PAUSED)} and a longer {option('deadline_ms')}."
        )
    if (mistakes := totals.backup_rate - timeouts) >= _FREQUENT_BACKUPS:
        example = f" (the last: {last_failure})" if last_failure else ""
        remedy = "Each must give a legal direction"
        if HIT_TOKEN_LIMIT in (last_failure or ""):
            remedy = f"Raise the token limit with {option('max_tokens')}"
        yield (
            f"{percent_text(mistakes)} of answers were errors or unusable{example}, so the backup "
            f"rule moved. {remedy}; `pacbench inspect` lists them."
        )
    if totals.wait_rate - totals.backup_rate >= _FREQUENT_WAITS:
        yield (
            f"He stood waiting at {percent_text(totals.wait_rate)} of junctions, because answers "
            "took longer than the corridor before. Answers within 300 ms never wait; "
            f"{option('clock', PAUSED)} scores judgement apart from speed."
        )
    if totals.high_retry_rate:
        yield (
            f"{percent_text(totals.retry_rate)} of questions had to be asked again, which the "
            "leaderboard flags. If the server limits the rate, pace the run with "
            f"{option('max_rpm')}."
        )
    if len(totals.served_by) > 1:
        yield (
            f"More than one model answered ({', '.join(totals.served_by)}): "
            f"name a fixed version with {option('model')}."
        )
