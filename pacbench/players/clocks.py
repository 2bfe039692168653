"""Checks a user's choice of clock, deadline and rules, and makes a game's settings of them."""

from pacbench._util import options
from pacbench.game.referee import DEFAULT_DEADLINE_MS, MAX_DEADLINE_MS
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import DEFAULT_RULES, checked_rules


def settings_of(
    player: PlayerInfo, clock: str, deadline_ms: int | None = None, rules: str = DEFAULT_RULES
) -> Settings:
    clock = options.one_of("clock", clock, DEFAULT_DEADLINE_MS)
    if deadline_ms is None:
        deadline_ms = DEFAULT_DEADLINE_MS[clock]
    deadline_ms = options.whole_number("deadline_ms", deadline_ms, 1, MAX_DEADLINE_MS)
    return Settings(clock, deadline_ms, player, checked_rules(rules))
