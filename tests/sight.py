"""Test players that get the game back from a view alone, knowing only what its legend says."""

import base64
import io
import re
from typing import NamedTuple

import numpy as np
from PIL import Image

STEPS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
BLACK, WHITE, YELLOW, LIGHT_GREY = (0, 0, 0), (255, 255, 255), (255, 235, 0), (190, 190, 190)
GREY = (112, 112, 112)
GROUND = {
    GREY: "#",
    (150, 90, 40): "-",
    WHITE: ".",
    (0, 220, 0): "o",
    (170, 50, 255): "F",
    BLACK: " ",
}
BODIES = {  # Each with its arrow's colour.
    (255, 40, 40): ("blinky", BLACK),
    (255, 160, 220): ("pinky", BLACK),
    (0, 230, 230): ("inky", BLACK),
    (255, 150, 30): ("clyde", BLACK),
    (30, 60, 255): ("frightened", WHITE),
    WHITE: ("recovering", BLACK),
}
COVERED = {"a pellet": ".", "a power pellet": "o", "the door": "-", "the house": "#", "": " "}


class Seen(NamedTuple):
    rows: list
    actors: list  # Sorted, each as its name or state, its column, its row and its heading.


def read_text(text):
    rows = [
        list(line) for line in text.splitlines() if re.fullmatch(r"[#.o \-PFBKICbkice]{28}", line)
    ]
    actors = []
    pattern = (
        r"(?m)^(\S+) is at \((\d+),(\d+)\) heading (\w+)(?:, (?!over)(\w+))?(?:, over (.+))?\.$"
    )
    for name, x, y, heading, state, over in re.findall(pattern, text):
        assert rows[int(y)][int(x)] not in "#-", "no actor is drawn there"
        actors.append((name.lower(), int(x), int(y), heading, state, COVERED[over]))
    for _, x, y, *_, covered in actors:
        rows[y][x] = covered
    return Seen(["".join(row) for row in rows], sorted(actor[:5] for actor in actors))


def decoded(picture):
    return np.array(Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB"))


def read_picture(picture):
    pixels = decoded(picture)
    assert pixels.shape == (31 * 24, 28 * 24, 3)
    rows, actors = [], []
    for y in range(31):
        rows.append("")
        for x in range(28):
            square = pixels[24 * y : 24 * y + 24, 24 * x : 24 * x + 24]
            is_plain = _at(square, 0, 0) == GREY or not (square[2:5].any() or square[19:22].any())
            figures = [] if is_plain else _figures(square)
            actors += [(name, x, y, heading) for name, heading in figures]
            rows[-1] += _ground_under(square) if figures else GROUND[_at(square, 0, 0)]
    return Seen(rows, sorted(actors))


def _at(box, across, down):
    """From the middle, in 48ths of the side."""
    return tuple(box[(down + 24) * len(box) // 48, (across + 24) * len(box) // 48].tolist())


def _ground_under(square):
    is_door = (square == (150, 90, 40)).all(2).any()
    return "-" if is_door else GROUND[_at(square, -24, -24)]


def _figures(square):
    quarters = [square[y : y + 12, x : x + 12] for y in (0, 12) for x in (0, 12)]
    found = list(filter(None, map(_ghost, quarters))) or list(filter(None, [_ghost(square)]))
    for way, (across, down) in STEPS.items():
        if _at(square, -21 * across, -21 * down) == YELLOW != _at(square, 21 * across, 21 * down):
            found.append(("pac-man", way))
    return found


def _ghost(box):
    name, ink = BODIES.get(_at(box, -19, 9), ("eaten", LIGHT_GREY))
    for way, (across, down) in STEPS.items():
        head, behind = (
            [
                _at(box, ahead * across + side * down, ahead * down + side * across)
                for side in (-9, 9)
            ]
            for ahead in (7, -7)
        )
        is_whole = name == "eaten" or _at(box, 19, 9) == _at(box, -19, 9) == behind[0] == behind[1]
        if head == [ink, ink] and ink not in behind and _at(box, 0, 0) == ink and is_whole:
            return name, way
    return None
