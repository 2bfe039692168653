"""The viewer: one page that holds a game's frames, and draws them. It simulates nothing."""

import struct
import zlib
from base64 import b64encode
from operator import sub
from typing import Any

from pacbench.analysis.decisions import decision_log
from pacbench.engine import state
from pacbench.replay.records import Replay
from pacbench.views import artwork
from pacbench.views.frames import NO_TARGET, Film, Frame, GhostFrame, film_of, fruit_of
from pacbench.views.narration import death_reports
from pacbench.views.pages import render

_EVENT_NAMES = {
    state.ATE_FRUIT: "fruit",
    state.ATE_GHOST: "ghost",
    state.DIED: "death",
    state.CLEARED_LEVEL: "cleared",
    state.OPENED_ROUND: "round",
}
_SCALARS = Frame._fields[:-2]
_LOGGED = (
    "tick",
    "outcome",
    "latency_ms",
    "move",
    "wait",
    "detail",
    "said",
    "thought",
    "x",
    "y",
    "legal",
)


def _packed_frames(film: Film) -> str:
    """Column by column, each value as the change from the last, which deflates very well."""
    rows = [
        (*frame[: len(_SCALARS)], *(value for ghost in frame.ghosts for value in ghost))
        for frame in film.frames
    ]
    column_format = struct.Struct(f"<{len(rows)}h")
    columns = [
        column_format.pack(*map(sub, column, (0, *column))) for column in zip(*rows, strict=True)
    ]
    return b64encode(zlib.compress(b"".join(columns))).decode()


def _pellet_changes(film: Film) -> list[list[int]]:
    """For each pellet, the frames at which it goes, comes back, goes again, and so on."""
    changes: list[list[int]] = [[] for _ in artwork.PELLET_SPOTS]
    last = film.frames[0].pellets
    for index, frame in enumerate(film.frames):
        if frame.pellets is not last:
            for pellet, (before, now) in enumerate(zip(last, frame.pellets, strict=True)):
                if before != now:
                    changes[pellet].append(index)
            last = frame.pellets
    return changes


def _game_data(replay: Replay) -> dict[str, Any]:
    film = film_of(replay)
    return {
        "frameCount": len(film.frames),
        "fields": _SCALARS,
        "ghostFields": GhostFrame._fields,
        "frames": _packed_frames(film),
        "noTarget": NO_TARGET,
        "pelletChanges": _pellet_changes(film),
        "events": [
            event._asdict() | {"kind": _EVENT_NAMES[event.kind]}
            for event in film.events
            if event.kind in _EVENT_NAMES
        ],
        "decisions": [
            {key: row[key] for key in _LOGGED if key in row}
            | {"frame": frame, "odds": row["probabilities"]}
            for row, frame in zip(decision_log(replay), film.question_frames, strict=True)
        ],
        "deaths": death_reports(replay),
        "end": replay.ending.end,
        "art": {
            "walls": artwork.wall_path(),
            "pellets": artwork.PELLET_SPOTS,
            "door": artwork.DOOR,
            "house": artwork.HOUSE,
            "fruitSpot": artwork.FRUIT_SPOT,
            "colours": artwork.COLOURS,
            "ghostColours": artwork.GHOST_COLOURS,
            "fruitColours": [
                artwork.FRUIT_COLOURS[fruit_of(level)]
                for level in range(1, replay.ending.level + 1)
            ],
        },
    }


def viewer_page(replay: Replay, name: str, back: str | None = None) -> bytes:
    """`back` is the address of the page that lists this game."""
    return render("viewer.html", replay=replay, name=name, back=back, game=_game_data(replay))
