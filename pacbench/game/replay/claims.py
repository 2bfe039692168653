"""What a replay says of itself, unchecked. It is for files that were verified before."""

from collections.abc import Iterator
from typing import NamedTuple

from pacbench.errors import ReplayError
from pacbench.game.replay.container import unpack
from pacbench.game.replay.fields import read_header
from pacbench.game.replay.lines import Lines
from pacbench.game.replay.records import Settings


class Claims(NamedTuple):
    seed: int
    settings: Settings
    score: int
    digest: str
    decisions: int
    states: Iterator[object]  # At each question. They are parsed only as they are taken.


def read_claims(data: bytes) -> Claims:
    lines = Lines(unpack(data))
    seed, settings = read_header(lines.next() or {})
    settings = settings._replace(player=settings.player.bounded())
    ending = lines.last()
    score, digest, decisions = map(ending.get, ("score", "digest", "decisions"))
    if not (isinstance(score, int) and isinstance(digest, str) and isinstance(decisions, int)):
        raise ReplayError("it has no end line")
    return Claims(seed, settings, score, digest, decisions, _states(lines))


def _states(lines: Lines) -> Iterator[object]:
    while (line := lines.next()) and "outcome" in line:
        yield line.get("state")
