"""Notices when this process stood still: Ctrl-Z, a closed lid, or a machine with no time for it."""

import asyncio
import threading
import time
from collections.abc import Callable

from pacbench.game.referee import REALTIME, Referee

_BEAT_SECONDS = 0.05
STALL_SECONDS = 0.25


class Heartbeat:
    """Counts the gaps between its beats that are longer than STALL_SECONDS.

    It beats on the running event loop, as whatever holds that up also delays an endpoint's reply.
    A model in this process holds the loop up by working, so its session passes `on_beat`. A
    thread then beats, and calls that function. Time in which the process computes is then no gap.
    """

    def __init__(self, on_beat: Callable[[], None] | None = None) -> None:
        self.last_awake_seconds = 0.0  # As of the last beat.
        self._stalls, self._stalled_seconds = 0, 0.0
        self._busy_clock = time.process_time if on_beat else lambda: 0.0
        self._last = time.perf_counter(), time.time(), self._busy_clock()
        self._lock, self._has_stopped = threading.Lock(), threading.Event()
        if on_beat:
            threading.Thread(target=self._beat_in_a_thread, args=[on_beat], daemon=True).start()
        else:
            self._beat_on_the_loop()

    def stop(self) -> None:
        self._has_stopped.set()

    def stalls(self) -> int:
        """Returns the count so far. A request that sees it change was timed across a stall."""
        self._beat()
        return self._stalls

    def stalled_seconds(self) -> float:
        self._beat()
        return self._stalled_seconds

    def awake_seconds(self) -> float:
        """Returns the time on a clock that leaves the stalls out."""
        self._beat()
        return self.last_awake_seconds

    def _beat(self) -> None:
        with self._lock:
            before, now = self._last, (time.perf_counter(), time.time(), self._busy_clock())
            self._last = now
            passed, wall, busy = now[0] - before[0], now[1] - before[1], now[2] - before[2]
            # On some systems, only the wall clock runs while the machine sleeps.
            if max(passed, wall) - busy > STALL_SECONDS:
                self._stalls += 1
                self._stalled_seconds += max(0, passed - busy)
            else:
                self.last_awake_seconds += passed

    def _beat_on_the_loop(self) -> None:
        if not self._has_stopped.is_set():
            self._beat()
            asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._beat_on_the_loop)

    def _beat_in_a_thread(self, on_beat: Callable[[], None]) -> None:
        while not self._has_stopped.wait(_BEAT_SECONDS):
            self._beat()
            on_beat()


def is_spoilt_by_a_stall(referee: Referee, latency_ms: int) -> bool:
    """Whether a stall could have changed what a timed answer does, so that it is asked again."""
    is_clock_running = referee.clock == REALTIME and latency_ms >= STALL_SECONDS * 1000
    return is_clock_running or latency_ms > referee.deadline_ms
