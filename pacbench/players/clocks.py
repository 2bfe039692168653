"""A user's choice of clock and deadline."""

from pacbench import options
from pacbench.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import Settings


def settings_of(player: PlayerInfo, clock: str, deadline_ms: int | None = None) -> Settings:
    clock = options.one_of("clock", clock, DEFAULT_DEADLINE_MS)
    if deadline_ms is None:
        return Settings(clock, DEFAULT_DEADLINE_MS[clock], player)
    return Settings(
        clock, options.whole_number("deadline_ms", deadline_ms, 1, MAX_DEADLINE_MS), player
    )
