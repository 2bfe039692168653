"""The paths from junction to junction, against a plain flood over the tiles."""

import random

import pytest

from pacbench.game.engine.geometry import TILES, neighbour
from pacbench.game.rulebook import start_game


def flood(maze, start, first_steps=0, avoid=None):
    steps, reached = {start: first_steps}, [start]
    for tile in reached:
        for beyond in (neighbour(tile, way) for way in maze.exits[tile]):
            if beyond not in steps and beyond != avoid:
                steps[beyond] = steps[tile] + 1
                reached.append(beyond)
    return steps


@pytest.mark.parametrize("rules", ["classic-1", "wild-1"])
def test_every_distance_is_that_of_a_flood(rules):
    dice = random.Random(0)
    for seed in range(1 if rules == "classic-1" else 8):
        maze = start_game(seed, rules).maze
        cases = [(maze.distances_from(t), flood(maze, t)) for t in dice.sample(maze.pellets, 20)]
        for start in dice.sample(maze.pellets, 20):
            steps = flood(maze, start)
            assert {tile: maze.steps_between(start, tile) for tile in steps} == steps
        for junction in maze.junctions:
            for way in maze.exits[junction]:
                steps = flood(maze, neighbour(junction, way), 1, junction)
                cases.append((maze.corridor(junction, way).distances, steps))
        for distances, steps in cases:
            assert [distances.to(tile) for tile in TILES] == [steps.get(t, 255) for t in TILES]
            share = dice.choice([0, 0.01, 0.1, 0.9])
            uneaten = bytes(dice.random() < share for _ in maze.pellets)
            left = [
                t
                for t, is_left in zip(maze.pellets, uneaten, strict=True)
                if is_left and t in steps
            ]
            power = [tile for tile in left if maze.is_energizer[tile]]
            assert distances.to_nearest_pellet(uneaten) == min(map(steps.get, left), default=None)
            assert distances.to_nearest_power_pellet(uneaten) == min(
                map(steps.get, power), default=None
            )
