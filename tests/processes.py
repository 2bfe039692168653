"""Runs a module in a process of its own, without importing every library again where it can."""

import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path


def _run(module, arguments, variables):
    os.environ.update(variables)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")


def run_module(module, arguments, variables):
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    process = context.Process(target=_run, args=(module, list(map(str, arguments)), variables))
    process.start()
    try:
        process.join()
    finally:
        process.kill()


def run_script(script, cwd, **variables):
    """This pacbench stands in for the one that the steps would install."""
    installs = ("python -m pip install", "pip install", "python3 -m venv", ". .venv/bin/activate")
    lines = [line for line in script.splitlines() if not line.startswith(installs)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", "\n".join(["trap 'kill $(jobs -p) 2>/dev/null || true' EXIT", *lines])],
        cwd=cwd,
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
