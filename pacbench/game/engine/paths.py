# Compiled with mypyc: annotations are checked at run time.
"""The lengths of paths, measured from junction to junction.

Where each game has a new maze, a flood over every tile would take most of the game's time.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from mypy_extensions import i64

NO_PELLET: Final = 255
UNREACHED: Final = 255


class Link:
    """The way between two junctions, which are given by their numbers.

    A junction's own tile is a link of no length.
    """

    def __init__(self, first: i64, last: i64, tiles: list[int]) -> None:
        self.first = first
        self.last = last
        self.tiles = tiles  # From the first to the last, with both.
        self.length: i64 = len(tiles) - 1


class Network:
    """A maze's links. A wall gets a link from an extra junction, which nothing reaches."""

    def __init__(self, pellet_index: bytes, junctions: int) -> None:
        tiles = len(pellet_index)
        self.pellet_index = pellet_index
        self.link_at = [Link(junctions, junctions, [0])] * tiles
        self.offsets = [0] * tiles
        self.links_of: list[list[Link]] = [[] for _ in range(junctions)]
        self.links: list[Link] = []  # Those between two junctions.
        self.power_pellets: list[tuple[int, int]] = []  # Each has its index and its tile.


class Distances:
    """The steps from a place on a link to any tile, by paths that never pass junction `avoid`."""

    def __init__(self, network: Network, link: Link, offset: i64, avoid: i64) -> None:
        self._network = network
        self._link = link
        self._offset = offset
        self._avoided_tile: i64 = -1 if avoid < 0 else link.tiles[offset]
        self._steps = steps = [UNREACHED] * (len(network.links_of) + 1)
        reached: list[int] = []
        if link.first == len(network.links_of):
            raise ValueError("no path starts in a wall")
        if link.first != avoid:
            steps[link.first] = offset
            reached.append(link.first)
        if link.last != avoid and link.length - offset < steps[link.last]:
            steps[link.last] = link.length - offset
            reached.append(link.last)
        junction: i64
        for junction in reached:  # One comes again whenever a shorter way to it is found.
            so_far: i64 = steps[junction]
            for each in network.links_of[junction]:
                beyond = each.first + each.last - junction
                before: i64 = steps[beyond]
                if so_far + each.length < before and beyond != avoid:
                    steps[beyond] = so_far + each.length
                    reached.append(beyond)

    def to(self, tile: i64) -> i64:
        return self._along(self._network.link_at[tile], self._network.offsets[tile])

    def _along(self, link: Link, offset: i64) -> i64:
        by_first: i64 = self._steps[link.first]
        by_last: i64 = self._steps[link.last]
        fewest = _least(by_first + offset, by_last + link.length - offset)
        if link is self._link:
            fewest = _least(
                fewest, offset - self._offset if offset > self._offset else self._offset - offset
            )
        return _least(fewest, UNREACHED)

    def to_nearest_pellet(self, uneaten: bytes) -> int | None:
        fewest = self._to_pellet_on(self._link, uneaten, UNREACHED)
        if fewest > _least(self._steps[self._link.first], self._steps[self._link.last]):
            for link in self._network.links:
                if _least(self._steps[link.first], self._steps[link.last]) < fewest:
                    fewest = self._to_pellet_on(link, uneaten, fewest)
        return None if fewest == UNREACHED else int(fewest)

    def _to_pellet_on(self, link: Link, uneaten: bytes, fewest: i64) -> i64:
        places = self._network.pellet_index
        offset: i64
        for offset in range(link.length + 1):
            tile: i64 = link.tiles[offset]
            index: i64 = places[tile]
            if index != NO_PELLET and uneaten[index] == 1 and tile != self._avoided_tile:
                fewest = _least(fewest, self._along(link, offset))
        return fewest

    def to_nearest_power_pellet(self, uneaten: bytes) -> int | None:
        fewest: i64 = UNREACHED
        for index, tile in self._network.power_pellets:
            if uneaten[index] == 1:
                fewest = _least(fewest, self.to(tile))
        return None if fewest == UNREACHED else int(fewest)


def _least(one: i64, other: i64) -> i64:
    return one if one < other else other
