"""Keeps the auditor's own slow machine from counting against an entry whose model runs on it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from pacbench.analysis.totals import percentile
from pacbench.errors import EndpointError
from pacbench.game.referee import PAUSED, TIMEOUT
from pacbench.game.replay.records import Replay
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.jobs.asking.forecast import ALWAYS_FREE_MS
from pacbench.jobs.recording.recorder import Objection
from pacbench.players.warmup import WarmUp

_REMEDY = "That would lower its fresh scores, so audit it on a faster machine, or an idle one"
_LIKE_THE_ENTRY = 1.1  # times its own delays
# A hiccup may spoil a game or two, which is too few to move the mean of a hundred.
_HICCUP_TICKS, _HICCUP_TIMEOUTS = 200, 2
_TICKS_FOR_EACH_QUESTION = 0.1


class _Delays(NamedTuple):
    questions: int
    ticks: int
    timeouts: int

    @classmethod
    def of(cls, games: Sequence[GameSummary]) -> Self:
        rows = ((game.decisions, game.ticks_waited, game.backups[TIMEOUT]) for game in games)
        return cls(*map(sum, zip(*rows, strict=True)))


class Pace:
    """Holds the answers of an audit to the speed that the entry's own games had.

    A slow game is dropped, unless a server played it, which could be slow on purpose in a bad one.
    """

    def __init__(
        self, recorded: Sequence[GameSummary], kept: Iterable[GameSummary], *, is_a_server: bool
    ) -> None:
        self._settings, self._own = recorded[0].settings, _Delays.of(recorded)
        self._latencies = [latency for game in recorded for latency in game.latencies]
        self._is_a_server = is_a_server
        self._fresh = [] if is_a_server else list(kept)  # Or one slow game would stop each resume.

    def require_of_a_warm_up(self, warm: WarmUp) -> None:
        """Raises EndpointError if even the quickest answer would cost what the entry's did not."""
        free_ms = self._settings.deadline_ms if self._settings.clock == PAUSED else ALWAYS_FREE_MS
        if warm.latency_ms > max(free_ms, _LIKE_THE_ENTRY * percentile(self._latencies, 95)):
            raise EndpointError(self._too_slow(warm.latency_ms))

    def objection_to(self, replay: Replay) -> Objection | None:
        """Objects to a fresh game if, with it, the delays far exceed the entry's."""
        game, own = summarise(replay), self._own
        fresh = _Delays.of([*self._fresh, game])
        scale = _LIKE_THE_ENTRY * fresh.questions / own.questions
        spare_ticks = _HICCUP_TICKS + _TICKS_FOR_EACH_QUESTION * fresh.questions
        has_waited = fresh.ticks > scale * own.ticks + spare_ticks
        if has_waited or fresh.timeouts > scale * own.timeouts + _HICCUP_TIMEOUTS:
            return Objection(self._too_slow(percentile(game.latencies, 95)), self._is_a_server)
        self._fresh.append(game)
        return None

    def _too_slow(self, latency_ms: int) -> str:
        usual_ms = percentile(self._latencies, 50)
        return (
            f"the model takes {latency_ms:,} ms for an answer on this machine, and usually took "
            f"{usual_ms:,} ms in the entry's games. {_REMEDY}"
        )
