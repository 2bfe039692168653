"""A user's settings for a connection."""

from typing import NamedTuple

from pacbench.player_settings import EndpointSettings
from pacbench.players.http.access import Access
from pacbench.players.http.presets import Preset


class HttpOptions(NamedTuple):
    """Where an endpoint is, and how to ask it."""

    settings: EndpointSettings
    access: Access
    preset: Preset
    at_once: int = 1  # Each job sets this.

    @property
    def seconds_between_requests(self) -> float:
        return 60 / self.settings.max_rpm if self.settings.max_rpm else 0
