"""The overrides that a header may note. Each lifts a guard, and so changes what a score means."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pacbench.game.replay.parameters import turns_thinking_off
from pacbench.game.replay.player_info import PlayerInfo

REUSE = "reuse"
CHANGING_MODEL = "changing-model"
SLOW = "slow"
QUEUEING = "queueing"
DROPPED_PICTURES = "dropped-pictures"
CUT_HISTORY = "cut-history"
THINKING_OFF = "thinking-off"


class Override(NamedTuple):
    label: str
    meaning: str


OVERRIDES = {
    REUSE: Override(
        "resumed unchecked",
        "The run was resumed although no check could show that its model was still the same.",
    ),
    CHANGING_MODEL: Override(
        "model may change",
        "The checks that one model gave all the answers were switched off.",
    ),
    SLOW: Override(
        "too slow",
        "The model missed the deadline before the games began, so the backup rule may have made "
        "many of its moves.",
    ),
    QUEUEING: Override(
        "queued",
        "Several games were played at once, and their wait at the server counted as thinking time.",
    ),
    DROPPED_PICTURES: Override(
        "pictures dropped",
        "The server seemed to drop the pictures, so the model may have played blind.",
    ),
    CUT_HISTORY: Override(
        "history cut",
        "The agent's history seemed to outgrow its model's context, which then cut it short.",
    ),
    THINKING_OFF: Override("thinking off", "The model played with its thinking switched off."),
}


def in_order(names: Iterable[object]) -> list[str]:
    """Returns the overrides that this release knows, each once and in the usual order."""
    given = list(names)
    return [name for name in OVERRIDES if name in given]


def read_overrides(header: dict[str, Any]) -> list[str]:
    noted = header.get("overrides")
    return in_order(noted) if isinstance(noted, list) else []


def overrides_of(player: PlayerInfo, noted: Iterable[str]) -> list[str]:
    """Returns the overrides that were noted, and those that the player's own settings imply."""
    fields = player.parameters, player.extra_body
    is_off = player.think == "off" or any(map(turns_thinking_off, fields))
    return in_order([*noted, *[THINKING_OFF] * is_off])


def labels_of(names: Iterable[str]) -> list[str]:
    return [OVERRIDES[name].label for name in names]
