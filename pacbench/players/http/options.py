"""A user's settings for a connection."""

from typing import NamedTuple

from pacbench.players.http.access import Access
from pacbench.players.http.presets import Preset


class HttpOptions(NamedTuple):
    """Where an endpoint is, and how to ask it. None of this shapes a question, or is stored."""

    access: Access
    patience: float  # seconds
    seconds_between_requests: float
    thought_length: int
    stream: bool | None  # None leaves it to the provider's preset.
    preset: Preset
    at_once: int = 1  # Each job sets this.
