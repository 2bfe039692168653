"""How far apart an endpoint's requests go: as the user says, or as its rate limit turns out."""

import asyncio
import time

_FIRST_GAP_SECONDS = 0.02
_LONGEST_GAP_SECONDS = 30
_SLOWING = 1.5  # With these two, about one request in forty meets the limit once it is found.
_QUICKENING = 0.99


class Pace:
    """One for all the requests of a job, so that they do not each find the limit alone."""

    def __init__(self, least_gap_seconds: float) -> None:
        self.least_gap_seconds = least_gap_seconds
        self._gap_seconds = 0.0
        self._queue = asyncio.Lock()
        self._last_sent = self._slowed_at = -float("inf")
        self._has_had_an_answer = False
        self._stop: Exception | None = None

    async def turn(self) -> float:
        """Waits for it, and gives the time."""
        if not (self.least_gap_seconds or self._gap_seconds or self._stop):
            self._last_sent = time.monotonic()
            return self._last_sent
        async with self._queue:
            while self._stop is None and (wait := self._next_turn() - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.5))
            if self._stop:
                raise self._stop
            self._last_sent = time.monotonic()
            return self._last_sent

    def _next_turn(self) -> float:
        return self._last_sent + max(self.least_gap_seconds, self._gap_seconds)

    def note_answer(self) -> None:
        self._has_had_an_answer = True
        is_slight = self._gap_seconds < _FIRST_GAP_SECONDS / 20
        self._gap_seconds = 0 if is_slight else self._gap_seconds * _QUICKENING

    def note_limit(self, sent_at: float) -> None:
        """Refusals of requests that went at an earlier pace, or of all alike, teach nothing."""
        if sent_at > self._slowed_at and self._has_had_an_answer:
            gap = max(self.least_gap_seconds, self._gap_seconds) * _SLOWING
            self._gap_seconds = min(max(_FIRST_GAP_SECONDS, gap), _LONGEST_GAP_SECONDS)
            self._slowed_at, self._has_had_an_answer = time.monotonic(), False

    def stop(self, error: Exception) -> None:
        """Those that still wait for a turn get this instead."""
        self._stop = self._stop or error
