"""Prints what a memory is worth to a scripted agent under wild-1, for docs/performance.md."""

import tempfile
from collections import Counter

import pacbench


def agent(minds_circles: bool, minds_deaths: bool):
    """With neither, it plays like bot:hints. Nothing in it was tuned."""
    fruitless, fatal, last = Counter(), set(), None

    def play(turn):
        nonlocal last
        kinds = {event["kind"] for event in turn.events}
        if "death" in kinds:
            fatal.add(last)
        if kinds & {"points", "death"}:
            fruitless.clear()
        elif last:
            fruitless[last] += 1
        place, routes = turn.question["pacman"], turn.question["routes"]

        def drawbacks(way):
            route, step = routes[way], (place["x"], place["y"], way)
            return (
                bool(route["ghosts_in_corridor"]),
                (route["ghost_to_junction"] or 999) <= route["length"],
                minds_deaths and step in fatal,
                minds_circles and fruitless[step],
                route["nearest_pellet"] or 999,
            )

        last = place["x"], place["y"], min(routes, key=drawbacks)
        return last[2]

    return play


MEMORIES = {
    "Nothing": (False, False),
    "The exits that it has taken since it last scored": (True, False),
    "The exits that it died after": (False, True),
    "Both": (True, True),
}

with tempfile.TemporaryDirectory() as folder:
    runs = []
    for name, minds in MEMORIES.items():
        player = pacbench.agent_player(lambda minds=minds: agent(*minds), view="routes")
        games = {"rules": "wild-1", "seeds": range(1000, 1400), "clock": "paused"}
        runs.append(run := pacbench.record(player, f"{folder}/{len(runs)}", **games))
        gain = ""
        if run is not runs[0]:
            (pair,) = pacbench.compare(run, runs[0]).pairs
            gain = f"{pair.difference:+,.0f} ± {pair.interval[1] - pair.difference:,.0f}"
        print(f"| {name} | {run.mean:,.0f} ± {run.margin:,.0f} | {gain} |")
