"""Writes results to stdout and everything else to stderr, one harmless line at a time."""

import io
import os
import shlex
import sys
from contextlib import suppress
from typing import TextIO

from pacbench._util.text import printable


def set_up_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        # The next file to be opened would take a closed stream's number, and then its output.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows pipe would refuse most names.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def result(line: str = "") -> None:
    sys.stdout.write(printable(line) + "\n")


def command_line(*arguments: object) -> str:
    """Returns a pacbench command that can be pasted into this system's shell."""
    words = ["pacbench", *map(str, arguments)]
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(words)
    return shlex.join(words)


def remark(line: str) -> None:
    """Writes a line to stderr. The work goes on even if nobody is left to read it."""
    with suppress(OSError):
        sys.stdout.flush()
    write_or_give_up(sys.stderr, printable(line) + "\n")


def write_or_give_up(stream: TextIO, text: str = "") -> bool:
    """Returns False if the reader has left, as `head` does. Later writes then go nowhere."""
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True
