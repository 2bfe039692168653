"""Prints the time and the memory that `export --per move` takes for a million moves."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUN, COPIES = Path(__file__).parents[1] / "replays" / "bot-search", 30

with tempfile.TemporaryDirectory() as folder:
    for number in range(COPIES):
        shutil.copytree(RUN, f"{folder}/runs/{number}")
    started = time.perf_counter()
    command = ["export", f"{folder}/runs", "--per", "move", "-o", f"{folder}/moves.csv"]
    subprocess.run([sys.executable, "-m", "pacbench", *command], check=True)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024  # As Linux counts.
    print(f"It took {time.perf_counter() - started:.0f} s, and {megabytes:.0f} MB at most.")
