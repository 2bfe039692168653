"""Runs a module in a process of its own, without importing every library again where it can."""

import multiprocessing
import os
import runpy
import sys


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
