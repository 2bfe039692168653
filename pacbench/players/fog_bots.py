"""The baselines that see only the `fog` view. Both fill in what it hides, and play as `bot:flood`.

`bot:fog` has only the open question to go by, and `bot:fog-map` has all the earlier ones too.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pacbench.game.engine.geometry import COLUMNS, DIRECTION_NAMES, ROWS, TUNNEL_ROW
from pacbench.game.referee import Decision, Referee
from pacbench.players.flood import WALLS, flood_move
from pacbench.prompts.questions import fog
from pacbench.prompts.questions.fog import HIDDEN

# The points that a hidden tile is taken to hold. With no map, it has often been eaten bare.
_WORTH_WITHOUT_A_MAP = 0
_WORTH_WITH_A_MAP = 6

_AS_GROUND = str.maketrans(dict.fromkeys("BKICbkice", HIDDEN) | dict.fromkeys("PF", " "))
_REFILLED = str.maketrans(" ", HIDDEN)
_MOST_MAPS_KEPT = 2048


class _Map(NamedTuple):
    """The maze without its actors, with each tile as it was last seen."""

    rows: list[str]
    level: int

    def after_seeing(self, state: dict[str, Any]) -> "_Map":
        rows = self.rows
        if state["level"] != self.level:
            rows = [row.translate(_REFILLED) for row in rows]
        seen = [row.translate(_AS_GROUND) for row in state["maze"]]
        return _Map(list(map(_with_mirrored_walls, _laid_over(seen, rows))), state["level"])


def _blank_row(y: int) -> str:
    """Returns what is known of every maze, which is that only the tunnel breaks its outer wall."""
    if y in (0, ROWS - 1):
        return "#" * COLUMNS
    return HIDDEN * COLUMNS if y == TUNNEL_ROW else f"#{HIDDEN * (COLUMNS - 2)}#"


_BLANK = _Map([_blank_row(y) for y in range(ROWS)], 1)
_maps: dict[Decision, _Map] = {}  # A decision has one past, so clones can share these.


def _laid_over(top: list[str], bottom: list[str]) -> list[str]:
    return [
        "".join([old if new == HIDDEN else new for new, old in zip(above, below, strict=True)])
        if above.strip(HIDDEN)
        else below
        for above, below in zip(top, bottom, strict=True)
    ]


def _with_mirrored_walls(row: str) -> str:
    pairs = zip(row, reversed(row), strict=True)
    return "".join([twin if tile == HIDDEN and twin in WALLS else tile for tile, twin in pairs])


def _map_of_earlier_questions(referee: Referee) -> _Map:
    if len(_maps) > _MOST_MAPS_KEPT:
        _maps.clear()
    decisions, known, mapped = referee.decisions, _BLANK, 0
    for turn in reversed(range(len(decisions))):
        if kept := _maps.get(decisions[turn]):
            known, mapped = kept, turn + 1
            break
    for turn in range(mapped, len(decisions)):
        known = _maps[decisions[turn]] = known.after_seeing(fog.state(referee.position_at(turn)))
    return known


def _move(referee: Referee, known: _Map, hidden_worth: int) -> int:
    state = fog.state(referee.game)
    maze = _laid_over(state["maze"], known.after_seeing(state).rows)
    return DIRECTION_NAMES.index(flood_move(state | {"maze": maze}, referee.legal(), hidden_worth))


FOG_BOTS: dict[str, Callable[[Referee], int]] = {
    "fog": lambda referee: _move(referee, _BLANK, _WORTH_WITHOUT_A_MAP),
    "fog-map": lambda referee: _move(
        referee, _map_of_earlier_questions(referee), _WORTH_WITH_A_MAP
    ),
}
