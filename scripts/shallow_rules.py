"""Rules that choose an exit by its looks, for the hard quiz to defeat. All in whole numbers."""

import numpy as np

from pacbench.analysis.lookahead import Search
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES, column_of, neighbour, opposite, row_of
from pacbench.players.bots import BOTS
from pacbench.prompts.questions.routes import routes

_FAR = 64  # steps
_SCALE = 12  # Two, three and four exits all divide it.


def _steps(distance):
    return _FAR if distance is None else distance


def _hints(route):
    lead = _steps(route.ghost_to_junction) - route.length
    ghost = _steps(route.nearest_ghost)
    return [
        bool(route.ghosts_in_corridor),
        lead <= 0,
        lead,
        min(lead, 4),
        ghost,
        min(ghost, 8),
        ghost if route.ghost_approaching else _FAR,
        route.ghost_approaching,
        _steps(route.ghost_to_junction),
        route.length,
        route.pellets,
        route.pellets > 0,
        _SCALE * route.pellets // route.length,
        _steps(route.nearest_pellet),
        _steps(route.nearest_power_pellet),
        _steps(route.fruit),
    ]


def _place(game, tile):
    """As the crow flies."""
    x, y = column_of(tile), row_of(tile)

    def gaps(tiles):
        return [abs(x - column_of(each)) + abs(y - row_of(each)) for each in tiles]

    ghosts = gaps(ghost.tile for ghost in game.ghosts())
    pellets = gaps(each for each in game.maze.pellets if game.has_pellet(each)) or [_FAR]
    near = [sum(gap <= reach for gap in pellets) for reach in (4, 8)]
    return [min(ghosts), sum(ghosts), min(pellets), sum(pellets), *near, abs(2 * x - 27), y]


def _exit_looks(game, way, route, choices):
    corridor, after = game.maze.corridor(game.pacman.tile, way), Search().after(game, way)
    steps, beyond = corridor.distances.to, corridor.from_far_end.to
    ghosts = sorted(steps(ghost.tile) for ghost in game.ghosts())
    theirs = [game.maze.distances_from(ghost.tile).to for ghost in game.ghosts()]
    won = [tile for tile in game.maze.pellets if all(steps(tile) < each(tile) for each in theirs)]
    pellets = [steps(tile) for tile in game.maze.pellets if game.has_pellet(tile)]
    onward = [each for each in routes(after) if each]
    return [
        *_hints(route),
        *(way == each for each in range(4)),
        way,
        way == game.pacman.direction,
        way == opposite(game.pacman.direction),
        *(way == choice for choice in choices),
        *_place(game, neighbour(game.pacman.tile, way)),
        *_place(game, corridor.tiles[-1]),
        ghosts[1],
        sum(ghosts),
        sum(beyond(ghost.tile) <= 8 for ghost in game.ghosts()),
        len(won),
        sum(map(game.has_pellet, won)),
        *(sum(each <= reach for each in pellets) for reach in (6, 12, 18)),
        sum(1000 // (1 + each) for each in pellets),
        # These glance at the next junction.
        after.score - game.score,
        len(onward),
        max(each.pellets for each in onward) + route.pellets,
        min(_steps(each.nearest_ghost) for each in onward),
        max(_steps(each.ghost_to_junction) - each.length for each in onward),
        sum(not each.ghosts_in_corridor for each in onward),
    ]


def looks(referee):
    """For each legal exit, a list of numbers."""
    game, facts = referee.game, routes(referee.game)
    choices = [BOTS[name](referee) for name in ("backup", "greedy", "hints", "flood")]
    return [list(map(int, _exit_looks(game, way, facts[way], choices))) for way in game.exits()]


def _ranks(all_looks):
    """By position, exit and number: how many other exits have less, minus how many have more."""
    ranks = np.zeros((len(all_looks), len(DIRECTION_NAMES), len(all_looks[0][0])), np.int32)
    for row, each in zip(ranks, map(np.array, all_looks), strict=True):
        row[: len(each)] = np.sign(each[:, None] - each[None]).sum(1)
    return ranks


def _rules(numbers, count, seed):
    """Each weighs the ranks: one alone, or a few in order of importance, or several together."""
    yield from np.eye(numbers, dtype=np.int32)
    for rule in range(count):
        weights = np.zeros(numbers, np.int32)
        for term in range(2 + rule % 4):
            label = f"rule:{rule}:{term}"
            among = numbers if rule % 3 else 23  # Most people would start from the hints.
            size = 8 ** (5 - term) if rule % 8 < 4 else 1 + draw(seed, f"{label}:size", 5)
            weights[draw(seed, label, among)] += size * (1 - 2 * draw(seed, f"{label}:sign", 2))
        yield weights


def gains(all_looks, all_right, count, seed=0):
    """By position and rule, in twelfths: how far above chance it is. Opposites are rules too."""
    ranks = _ranks(all_looks)
    is_legal = np.arange(4) < np.array(list(map(len, all_looks)))[:, None]
    is_right = np.array([[*each, False, False][:4] for each in all_right])
    chance = _SCALE * is_right.sum(1) // is_legal.sum(1)
    columns = []
    for weights in _rules(ranks.shape[2], count, seed):
        used = np.flatnonzero(weights)
        worth = ranks[:, :, used] @ weights[used]
        for signed in (worth, -worth):
            masked = np.where(is_legal, signed, -(2**30))
            is_best = masked == masked.max(1, keepdims=True)
            columns.append(_SCALE * (is_best & is_right).sum(1) // is_best.sum(1) - chance)
    return np.stack(columns, 1).astype(np.int32)
