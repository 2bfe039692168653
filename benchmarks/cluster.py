"""Prints how much faster a suite is on two Ray nodes of one core than on one.

Run it in a network that has only loopback:

    unshare -rn sh -c 'ip link set lo up && python benchmarks/cluster.py [PLAYER SEEDS]'
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

from ray.cluster_utils import Cluster

from pacbench.jobs.suite.job import Runner, suite

sys.modules["matplotlib"] = None  # Its figure of the skills would judge every game.
PLAYER, SEEDS = sys.argv[1:] or ("bot:search", "0-299")


def seconds(nodes: int) -> float:
    """Times the games and the start of Ray's workers, but not the cluster's or the report."""
    cluster, run, taken = Cluster(), Runner.run, []

    async def timed(*arguments, **keywords):
        started = time.perf_counter()
        await run(*arguments, **keywords)
        taken.append(time.perf_counter() - started)

    for _ in range(nodes):
        cluster.add_node(num_cpus=1, include_dashboard=False)
    Runner.run = timed
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "suite.toml")
        file.write_text(
            f'players = ["{PLAYER}"]\nviews = "routes"\nseeds = "{SEEDS}"\nclock = "paused"'
        )
        failures = suite(file, Path(folder, "out"), ray=cluster.address).failures
    Runner.run = run
    cluster.shutdown()
    if failures:
        sys.exit(str(failures))
    print(f"{nodes} of 2 nodes: {taken[0]:.1f} s", flush=True)
    return taken[0]


one, two = map(median, zip(*((seconds(1), seconds(2)) for _ in range(3)), strict=True))
print(f"{PLAYER}: {one:.1f} s on one node and {two:.1f} s on two, {one / two:.2f} times as fast")
