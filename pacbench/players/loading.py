"""Loads a user's Python function by its name."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from pacbench.errors import PacbenchError, UsageError
from pacbench.players.secrets import print_exception


def load_function(target: str, home: Path = Path()) -> Callable[..., Any]:
    """Loads FILE.py:FUNCTION or MODULE:FUNCTION. It is looked for in `home` first."""
    place, _, name = target.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"name the function as FILE.py:FUNCTION or MODULE:FUNCTION, not {target}")
    module = _load_module(place, home)
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise UsageError(f"{place} has no {name}") from None
    if not callable(function):
        raise UsageError(f"{name} in {place} is not a function")
    return function


def _load_module(place: str, home: Path) -> ModuleType:
    path = home / place if (home / place).is_file() else Path(place)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise PacbenchError(f"cannot read {place}: there is no such file")
    folders = [path.resolve().parent] if is_file else [home.resolve(), Path.cwd()]
    sys.path[:0] = map(str, dict.fromkeys(folders))  # As Python would.
    try:
        return _run_file(path) if is_file else importlib.import_module(place)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise PacbenchError(f"there is no module {place}") from None
        print_exception()
        raise PacbenchError(f"{place} failed as it was loaded") from None


def _run_file(path: Path) -> ModuleType:
    """Imports a file, under its own name if that is free, so that its pickles can be loaded."""
    name = f"served_{path.stem}" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
