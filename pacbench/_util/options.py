"""Checks a user's options, and names them in messages as that user would write them.

The library and the command take the same ones, so `max_cost=5` is `--max-cost 5`.
"""

import json
import math
import numbers
import operator
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from pacbench._util.text import as_utf8, listing
from pacbench.errors import UsageError, reason

IS_COMMAND_LINE = ContextVar("is_command_line", default=False)

_IS_A_SUITE = ContextVar("is_a_suite", default=False)
_NOT_IN_A_SUITES_FILE = ("out", "ray", "reuse")
_MOST_FILE_BYTES = 1 << 18

Choice = TypeVar("Choice", str, int)


def option(name: str, value: object = None) -> str:
    """Returns `--clock paused` on the command line, and `clock="paused"` in Python."""
    if _IS_A_SUITE.get() and name not in _NOT_IN_A_SUITES_FILE:
        return f"`{name}`" if value is None else f"`{name} = {json.dumps(value)}`"
    if not IS_COMMAND_LINE.get():
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    flag = f"--{name.replace('_', '-')}"
    if (name, value) == ("trained", False):
        return "--untrained"
    if value is None or value is True:
        return flag
    return f'{flag} "{value}"' if " " in str(value) else f"{flag} {value}"


@contextmanager
def named_as_in_a_suite() -> Iterator[None]:
    """Makes messages name each option as a suite's file writes it."""
    before = _IS_A_SUITE.set(True)
    try:
        yield
    finally:
        _IS_A_SUITE.reset(before)


def another_output() -> str:
    """Says how to keep a second player's answers apart from the first's."""
    return f"another {option('name' if _IS_A_SUITE.get() else 'out')}"


def job() -> str:
    """Names what the user started, as in "run the same command again"."""
    return "command" if IS_COMMAND_LINE.get() else "call"


def whole_number(name: str, value: int, least: int, most: float = math.inf) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_type(name, value, "a whole number")
    return int(_in_range(name, operator.index(value), least, most))


def number(name: str, value: float, least: float, most: float = math.inf) -> float:
    if not isinstance(value, numbers.Real):
        raise wrong_type(name, value, "a number")
    return _in_range(name, float(value), least, most)


def _in_range(name: str, value: float, least: float, most: float) -> float:
    if not least <= value <= most or value == math.inf:
        limits = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise UsageError(f"{option(name)} must be a number {limits}, not {value}")
    return value


def text(name: str, value: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, value, "text")
    return value


def stored_text(name: str, value: str | None) -> str | None:
    """Checks optional text that will go into a replay's header."""
    try:
        return value if value is None else text(name, value).encode().decode()
    except UnicodeEncodeError:
        raise UsageError(f"{option(name)} is not valid UTF-8") from None


def text_in_file(name: str, file: str, *, keeps_lines: bool = False, label: str = "") -> str:
    """Reads a small text file, which gives the same text whichever system saved it."""
    path, label = Path(os.path.expanduser(file)), label or option(name)
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_FILE_BYTES + 1)
        if len(data) <= _MOST_FILE_BYTES:
            whole = as_utf8(data).decode().replace("\r\n", "\n").replace("\r", "\n")
            return whole if keeps_lines else whole.strip()
    except OSError as error:
        raise UsageError(f"{label} cannot read {path}: {reason(error)}") from None
    except UnicodeDecodeError:
        pass
    raise UsageError(f"{label} needs {path} saved as UTF-8, under 64 KiB")


def one_of(name: str, value: Choice, choices: Collection[Choice]) -> Choice:
    """Returns the choice itself, so that 1.0 is stored as 1, and "PAUSED" as "paused"."""
    for choice in choices:
        if choice == (value.lower() if isinstance(value, str) else value):
            return choice
    known = listing([repr(choice) for choice in choices], "or")
    raise UsageError(f"{option(name)} must be {known}, not {value!r}")


def some_of(name: str, given: str | Iterable[str], choices: Collection[str]) -> set[str]:
    """Checks an option that takes one choice or several."""
    if not isinstance(given, Iterable):
        raise wrong_type(name, given, "a name or a list of names")
    return {one_of(name, each, choices) for each in ([given] if isinstance(given, str) else given)}


def wrong_type(name: str, value: object, expected: str) -> TypeError:
    return TypeError(f"{option(name)} must be {expected}, not {type(value).__name__}")
