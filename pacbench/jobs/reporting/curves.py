"""Finds the results that differ only in one number, such as a temperature or a training step."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pacbench.game.replay.player_info import HUGGING_FACE
from pacbench.jobs.reporting.grid import Condition, Grid
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.settings import flat_settings, setting_fields
from pacbench.jobs.reporting.steps import NUMBER, number_in, step_in
from pacbench.players.hf.source import is_commit

STEP = "step"

_NO_AMOUNTS = ("prompt", "wording")  # Their numbers are only names.


class Curve(NamedTuple):
    axis: str
    condition: Condition
    label: str
    points: list[tuple[float, RunResult]]


class _Point(NamedTuple):
    axis: str
    number: float
    family: str  # Whose curve it is. Settings alone cannot show that two runs are of one model.
    others: str  # All its other settings.


def curves_in(grid: Grid) -> Iterator[Curve]:
    lines: dict[tuple[str, Condition, str, str], list[tuple[float, RunResult]]] = {}
    for result in (each for each in grid.results if each.values and not each.is_bot):
        for axis, number, family, others in _points(result):
            key = axis, Condition.of(result), family, others
            lines.setdefault(key, []).append((number, result))
    for (axis, condition, family, _), points in lines.items():
        if len(points) == len(dict(points)) > 1:  # A number that comes twice is of two players.
            yield Curve(axis, condition, family, sorted(points, key=lambda point: point[0]))


def _points(result: RunResult) -> Iterator[_Point]:
    """Yields the result as a point on each axis that it has a number for."""
    settings, player = result.settings, result.settings.player
    name, model = result.source.name.removesuffix(f" ({result.source.id})"), player.model or ""
    # What the warm-up chose follows from the rest, so it must not part a curve.
    chosen = flat_settings(settings._replace(player=player.settled_like(None)))
    numbers = chosen | {"temperature": setting_fields(settings)["temperature"]}
    for key, value in numbers.items():
        is_number = type(value) in (int, float) or (key == "think" and value.isdecimal())
        if is_number and key not in _NO_AMOUNTS:
            weights = player.revision, player.base_revision, result.served_by
            family = _family(name, key.rpartition(".")[2], float(value))
            yield _Point(key, float(value), family, f"{_all_but(chosen, key)} {weights}")
    is_a_folder = player.protocol == HUGGING_FACE and not is_commit(player.revision)
    if step := step_in(model) or step_in(name) or step_in(model, takes_any_number=is_a_folder):
        stem = re.sub(NUMBER, "*", model)  # It may hold an epoch or a loss too.
        is_named_by_it = model in name and step == step_in(model, takes_any_number=True)
        family = name.replace(model, stem) if is_named_by_it else _family(name, STEP, step.number)
        yield _Point(STEP, step.number, family, _all_but(chosen | {"stem": stem}, "model"))


def _family(name: str, key: str, number: float) -> str:
    """Returns a name without what a sweep added for this key, or else with a * for its number."""
    shorter, was_swept = re.subn(rf", {re.escape(key)}=[^,]*", "", name)
    if was_swept:
        return shorter
    same = [each for each in re.finditer(NUMBER, name) if number_in(each[0]) == number]
    return f"{name[: same[-1].start()]}*{name[same[-1].end() :]}" if same else name


def _all_but(settings: dict[str, object], key: str) -> str:
    return repr(sorted((name, value) for name, value in settings.items() if name != key))
