"""Finds the results that differ only in one number, such as a temperature or a training step."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pacbench.game.replay.player_info import HUGGING_FACE
from pacbench.jobs.reporting.grid import Condition, Grid
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.settings import flat_settings, setting_fields
from pacbench.players.hf.source import is_commit

STEP = "step"

_NO_AMOUNTS = ("prompt", "wording")  # Their numbers are only names.
_STEP = re.compile(r"(?i)(.*(?:checkpoint|ckpt|step|iter|epoch)s?[-_= ]?)([0-9]+)(.*)")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)(\D*)")  # Both give the text before and after too.


class Curve(NamedTuple):
    axis: str
    condition: Condition
    label: str
    points: list[tuple[float, RunResult]]


class _Point(NamedTuple):
    axis: str
    number: float
    family: str | None  # The player's name without that number, if it has it.
    others: str  # All its other settings.


def curves_in(grid: Grid) -> Iterator[Curve]:
    lines: dict[tuple[str, Condition, str | None, str], list[tuple[float, RunResult]]] = {}
    for result in (each for each in grid.results if each.values and not each.is_bot):
        for axis, number, family, others in _points(result):
            key = axis, Condition.of(result), family, others
            lines.setdefault(key, []).append((number, result))
    for (axis, condition, family, _), points in lines.items():
        if len(points) == len(dict(points)) > 1:  # A number that comes twice is of two players.
            first = points[0][1]
            label = family or first.settings.player.model or first.source.name
            yield Curve(axis, condition, label, sorted(points, key=lambda point: point[0]))


def _points(result: RunResult) -> Iterator[_Point]:
    """Yields the result as a point on each axis that it has a number for."""
    settings, name = result.settings, result.source.name
    # What the warm-up chose follows from the rest, so it must not part a curve.
    chosen = flat_settings(settings._replace(player=settings.player.settled_like(None)))
    numbers = chosen | {"temperature": setting_fields(settings)["temperature"]}
    for key, value in numbers.items():
        is_number = type(value) in (int, float) or (key == "think" and value.isdecimal())
        if is_number and key not in _NO_AMOUNTS:
            token = rf"(?:, )?\b{re.escape(key.rpartition('.')[2])}=[^,]*"
            family = re.sub(token, "", name) if re.search(token, name) else None
            yield _Point(key, float(value), family, _all_but(chosen, key))
    model = settings.player.model or ""
    is_a_folder = settings.player.protocol == HUGGING_FACE and not is_commit(
        settings.player.revision
    )
    in_name = _STEP.fullmatch(name)
    in_model = _STEP.fullmatch(model) or (_LAST_NUMBER.fullmatch(model) if is_a_folder else None)
    if found := in_name or in_model:
        stem = in_model[1] + in_model[3] if in_model else model
        family = in_name and f"{in_name[1]}*{in_name[3]}"
        family = family or (name.replace(model, f"{stem}*") if model in name else None)
        yield _Point(STEP, float(found[2]), family, _all_but(chosen | {"stem": stem}, "model"))


def _all_but(settings: dict[str, object], key: str) -> str:
    return repr(sorted((name, value) for name, value in settings.items() if name != key))
