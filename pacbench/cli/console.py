"""Results go to stdout and everything else to stderr, one harmless line at a time."""

import sys

from pacbench.text import printable


def result(line: str = "") -> None:
    sys.stdout.write(printable(line) + "\n")


def remark(line: str) -> None:
    sys.stdout.flush()
    print(printable(line), file=sys.stderr, flush=True)
