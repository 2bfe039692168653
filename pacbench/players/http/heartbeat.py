"""Notices when this process stood still: Ctrl-Z, a closed lid, or a machine with no time for it."""

import asyncio
import time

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
