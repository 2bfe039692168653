"""A user's settings for a connection."""

from typing import NamedTuple

from pacbench.players.http.presets import Preset


class HttpOptions(NamedTuple):
    """How an endpoint is to be asked. None of this shapes a question, so no header stores it."""

    patience: float  # seconds
    max_rpm: float | None
    thought_length: int
    stream: bool | None  # None leaves it to the provider's preset.
    preset: Preset

    @property
    def seconds_between_requests(self) -> float:
        return 60 / self.max_rpm if self.max_rpm else 0
