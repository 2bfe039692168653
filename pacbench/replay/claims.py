"""What a replay says of itself, unchecked. It is for files that were verified before."""

from collections.abc import Iterator
from typing import NamedTuple

from pacbench.errors import ReplayError
from pacbench.replay.container import unpack
from pacbench.replay.fields import read_header
from pacbench.replay.lines import Lines
from pacbench.replay.records import Settings


class Claims(NamedTuple):
    seed: int
    settings: Settings
    score: int
    digest: str
    states: Iterator[object]  # At each question. They are parsed only as they are taken.


def read_claims(data: bytes) -> Claims:
    lines = Lines(unpack(data))
    seed, settings = read_header(lines.next() or {})
    settings = settings._replace(player=settings.player.bounded())
    ending = lines.last()
    score, digest = ending.get("score"), ending.get("digest")
    if not isinstance(score, int) or not isinstance(digest, str):
        raise ReplayError("it has no end line")
    return Claims(seed, settings, score, digest, _states(lines))


def _states(lines: Lines) -> Iterator[object]:
    while (line := lines.next()) and "outcome" in line:
        yield line.get("state")
