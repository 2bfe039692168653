"""Notices when this process stood still: Ctrl-Z, a closed lid, or a machine with no time for it."""

import asyncio
import threading
import time
from collections.abc import Callable

from pacbench.game.referee import REALTIME, Referee

_BEAT_SECONDS = 0.05
STALL_SECONDS = 0.25


class Heartbeat:
    """It needs a running event loop."""

    def __init__(self) -> None:
        self._stalls = 0
        self.last_awake_seconds = 0.0  # As of the last beat.
        self._last = time.monotonic(), time.time()
        self._task = asyncio.create_task(self._keep_beating())

    def stop(self) -> None:
        self._task.cancel()

    def stalls(self) -> int:
        """So far. A request that sees this change was timed across one."""
        self._beat()
        return self._stalls

    def awake_seconds(self) -> float:
        """A clock that leaves the stalls out."""
        self._beat()
        return self.last_awake_seconds

    def _beat(self) -> None:
        before, now = self._last, (time.monotonic(), time.time())
        self._last = now
        # On some systems, only the wall clock runs while the machine sleeps.
        if max(now[0] - before[0], now[1] - before[1]) > STALL_SECONDS:
            self._stalls += 1
        else:
            self.last_awake_seconds += now[0] - before[0]

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            self._beat()


class ThreadHeartbeat:
    """For a model in this process, which holds up any event loop while it works.

    It may hold up this thread too, but then it uses the processor, and a stalled process does not.
    """

    def __init__(self, on_beat: Callable[[], None]) -> None:
        self._on_beat = on_beat
        self._last = time.perf_counter(), time.process_time()
        self._stalled_at = self._stalled_seconds = 0.0
        self._turn = threading.Lock()
        self._has_stopped = threading.Event()
        threading.Thread(target=self._keep_beating, daemon=True).start()

    def stop(self) -> None:
        self._has_stopped.set()

    def has_stalled_since(self, start: float) -> bool:
        """`start` is from `time.perf_counter`."""
        self._beat()
        return self._stalled_at > start

    def stalled_seconds(self) -> float:
        """So far."""
        self._beat()
        return self._stalled_seconds

    def _beat(self) -> None:
        with self._turn:
            before, now = self._last, (time.perf_counter(), time.process_time())
            self._last = now
            if (idle := (now[0] - before[0]) - (now[1] - before[1])) > STALL_SECONDS:
                self._stalled_at = now[0] - STALL_SECONDS
                self._stalled_seconds += idle

    def _keep_beating(self) -> None:
        while not self._has_stopped.wait(_BEAT_SECONDS):
            self._beat()
            self._on_beat()


def is_spoilt_by_a_stall(referee: Referee, latency_ms: int) -> bool:
    """Of a timed answer. None is bought again where its timing makes no difference."""
    is_clock_running = referee.clock == REALTIME and latency_ms >= STALL_SECONDS * 1000
    return is_clock_running or latency_ms > referee.deadline_ms
