"""Times whole commands, as a user would run them. Linux and macOS only."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

# Not `python -m pacbench`, which in a checkout would run the pure source.
PACBENCH = Path(sys.executable).with_name("pacbench")
# A child inherits its parent's peak memory, so a small process starts each command, not this one.
_LAUNCHER = """
import os, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
child = os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
wall = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory_mb: float


def row(what: str, measured: str) -> None:
    print(f"| {what} | {measured} |", flush=True)


def measure(*command: object, runs: int = 1, exit_code: int = 0, memory_cap: int = 0) -> Cost:
    """The run with the median wall time."""
    costs = []
    for _ in range(runs):
        launch = [sys.executable, "-S", "-c", _LAUNCHER, str(memory_cap), *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, check=True)
        code, wall, cpu, peak = map(float, done.stdout.split())
        if code != exit_code or "Traceback" in done.stderr:
            sys.exit(f"{command} exited with {code:g}:\n{done.stderr}")
        costs.append(Cost(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)))
    return sorted(costs)[runs // 2]


@contextmanager
def serving(script: Path) -> Iterator[str]:
    with subprocess.Popen([sys.executable, script, "0"], stdout=subprocess.PIPE, text=True) as app:
        try:
            yield app.stdout.readline().split()[-1]
        finally:
            app.kill()
