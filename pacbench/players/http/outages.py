"""How long to wait for an endpoint that is out, and when to give up on it."""

import asyncio
from collections.abc import Callable

from pacbench._util.options import option
from pacbench.errors import EndpointError

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5
_START_UP_SECONDS = 3  # For a server that was launched along with us and does not listen yet.


class OutageWait:
    def __init__(self, seconds: float, where: str, say: Callable[[str], None]) -> None:
        self.seconds = seconds
        self._where = where
        self._say = say
        self._quiet_until = 0.0

    async def pause(self, cause: str, tries: int, retry_after: float, left: float = 60) -> None:
        """Before asking again."""
        if retry_after > self.seconds:
            raise EndpointError(
                f"{self._where} asks for a pause of {retry_after:.0f} s ({cause}): "
                f"come back then, or raise {option('patience')}"
            )
        seconds = min(_FIRST_PAUSE_SECONDS * 2 ** min(tries, 10), _LONGEST_PAUSE_SECONDS, left)
        await asyncio.sleep(max(retry_after, seconds))

    def time_left(self, cause: str, began: float, now: float, *, is_absent: bool) -> float:
        """Raises EndpointError if there is none. An absent server has never been reached."""
        left = (min(self.seconds, _START_UP_SECONDS) if is_absent else self.seconds) - (now - began)
        if left <= 0 and is_absent:
            raise EndpointError(
                f"nothing answers at {self._where} ({cause}): start the server, or check the URL"
            )
        if left <= 0:
            raise EndpointError(
                f"{self._where} has been unavailable for {self.seconds:g} s ({cause}): "
                f"look at the server's log, raise {option('patience')}, or for a rate limit, "
                f"set {option('max_rpm')}"
            )
        return left

    def announce(self, cause: str, expected_seconds: float, left: float, now: float) -> None:
        """Of a wait that is getting long. Games that wait together say it once."""
        if expected_seconds > _START_UP_SECONDS and now >= self._quiet_until:
            self._quiet_until = now + self.seconds
            self._say(f"Waiting up to {left:.0f} s more for {self._where}: {cause}.")
