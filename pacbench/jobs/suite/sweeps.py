"""Turns one table of a suite into several: one for each checkpoint and each swept value."""

import glob
import math
import os
from collections.abc import Collection, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pacbench._util.text import shorten
from pacbench.errors import UsageError
from pacbench.jobs.reporting.settings import value_text
from pacbench.jobs.reporting.sources import in_natural_order
from pacbench.jobs.reporting.steps import step_in
from pacbench.players.hf.source import PREFIX

Table = dict[str, Any]

_OWN_FIELDS = "For a request's own fields, write extra_body = [{ top_p = 0.5 }, { top_p = 1 }]"
_MOST_ROWS = 1000
_LONGEST_VALUE = 24  # In a row's name.


class Variant(NamedTuple):
    changes: Table
    labels: dict[str, str]  # What each change adds to the row's name.
    name: str | None = None  # The default for the rest of that name.


def checked_sweep(given: object, keys: Collection[str]) -> dict[str, list[Any]]:
    if not isinstance(given, dict):
        raise UsageError("sweep must be a table, as in sweep = { temperature = [0, 1] }")
    for key, values in given.items():
        if key not in keys:
            raise UsageError(
                f'sweep takes a player\'s settings, and "{shorten(key, 40)}" is none. {_OWN_FIELDS}'
            )
        if not isinstance(values, list) or not values:
            hint = f". {_OWN_FIELDS}" if key == "extra_body" else ""
            raise UsageError(f"sweep needs a list of values for {key}{hint}")
        if any(value in values[:number] for number, value in enumerate(values)):
            raise UsageError(f"sweep has a value of {key} twice")
    if math.prod(map(len, given.values())) > _MOST_ROWS:
        raise UsageError(f"sweep has more than {_MOST_ROWS:,} combinations")
    return given


def variants(player: str, sweep: dict[str, list[Any]], home: Path) -> Iterator[Variant]:
    """Yields one for each combination, or one with no changes if nothing is swept."""
    choices = [
        list(zip(values, _labels(key, values), strict=True)) for key, values in sweep.items()
    ]
    for checkpoint, chosen in product(_checkpoints(player, home), product(*choices)):
        changes = {key: value for key, (value, _) in zip(sweep, chosen, strict=True)}
        labels = {key: label for key, (_, label) in zip(sweep, chosen, strict=True)}
        yield Variant(checkpoint.changes | changes, checkpoint.labels | labels, checkpoint.name)


def _labels(key: str, values: list[Any]) -> list[str]:
    """Labels each value by its text, or by its place in the list if that is long."""

    def label(value: Any) -> str:
        if isinstance(value, dict) and value:
            return ", ".join(f"{name}={value_text(each)}" for name, each in value.items())
        return f"{key}={value_text(value)}"

    texts = list(map(label, values))
    is_short = all(len(text) <= len(key) + _LONGEST_VALUE for text in texts)
    if key == "model" or (is_short and len({text.lower() for text in texts}) == len(texts)):
        return texts
    return [f"{key} {number}" for number in range(1, len(values) + 1)]


def _checkpoints(player: str, home: Path) -> list[Variant]:
    """Returns the folders that a pattern matches, in the order of their steps."""
    pattern = os.path.expanduser(player.removeprefix(PREFIX))
    if not player.startswith(PREFIX) or "*" not in pattern:
        return [Variant({}, {})]
    parts = Path(pattern).parts
    start = Path(*parts[: next(n for n, part in enumerate(parts) if "*" in part)])
    rest = glob.escape(str(Path(pattern).relative_to(start))).replace("[*]", "*")
    for folder in ((home / start).absolute(), start.absolute()):
        names = [name for name in glob.glob(rest, root_dir=folder) if (folder / name).is_dir()]
        if names:
            return [
                Variant(
                    {"player": f"{PREFIX}{folder / name}"},
                    {"player": Path(name).as_posix()},
                    folder.resolve().name,
                )
                for name in sorted(names, key=_by_step)
            ]
    raise UsageError(f"no folder matches {pattern}")


def _by_step(path: str) -> tuple[object, ...]:
    """Keeps each training run's checkpoints together, with `final` and its like last."""
    step = step_in(path, takes_any_number=True)
    training_run = os.path.dirname(step.before if step else path)
    return in_natural_order(training_run), step.number if step else math.inf, path
