"""A run's settings as plain data, and the settings in which some runs differ."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from typing import Any

import orjson

from pacbench._util.text import shorten
from pacbench.analysis.review import view_of
from pacbench.game.replay.player_info import HEADER_KEYS, HUGGING_FACE, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import format_seeds
from pacbench.players.http.protocols import is_language_model
from pacbench.prompts.questions.messages import wording_of

Differences = dict[str, dict[str, Any]]  # For each setting, its value in each run.

_LONGEST_VALUE, _CONTEXT = 60, 15  # characters


def setting_fields(settings: Settings) -> dict[str, Any]:
    """Returns the same keys for every run, with what an absent one means where that is known."""
    player = settings.player
    return {
        "rules": settings.rules,
        "clock": settings.clock,
        "deadline_ms": settings.deadline_ms,
        **{key: getattr(player, key) for key in HEADER_KEYS},
        "view": view_of(player),
        "prompt": player.prompt if is_language_model(player) else None,
        "wording": wording_of(player),
        "temperature": _temperature(player),
    }


def _temperature(player: PlayerInfo) -> float | None:
    """Returns the one that was used, whoever chose it. None leaves it to the model's server."""
    if player.temperature is not None or player.protocol == HUGGING_FACE:
        return player.temperature or 0.0
    if "temperature" in (player.extra_body or ()):  # Then the move that it sampled was not played.
        return None
    settled = (player.parameters or {}).get("temperature")
    return float(settled) if isinstance(settled, int | float) else None


def flat_settings(settings: Settings) -> dict[str, Any]:
    """Returns each value that is set, with nested ones under names like `parameters.max_tokens`."""
    fields = setting_fields(settings) | dict(settings.player.unknown)
    flat = dict(_flattened({key: value for key, value in fields.items() if value is not None}))
    flat.pop("parameters.temperature", None)  # That is `temperature` already.
    return flat


def run_facts(
    settings: Settings, seeds: Iterable[int], served_by: Iterable[str], providers: Iterable[str]
) -> dict[str, Any]:
    """Returns all that must be the same for two runs to be alike. A quiz has no seeds."""
    more = {"seeds": format_seeds(seeds), "served_by": " ".join(sorted(served_by))}
    more["providers"] = " ".join(sorted(providers))
    return flat_settings(settings) | {key: text for key, text in more.items() if text}


def _flattened(fields: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if isinstance(value, Mapping) and (value or not start):
            yield from _flattened(value, f"{start}{key}.")
        else:  # A null in an extra body removes a field, which is not the same as leaving it be.
            yield start + key, "removed" if value is None else value


def differences(runs: Mapping[str, Mapping[str, Any]]) -> Differences:
    """Takes the facts of each run, by its id."""
    keys = dict.fromkeys(key for flat in runs.values() for key in flat)
    found = {key: {run: flat.get(key) for run, flat in runs.items()} for key in keys}
    return {key: values for key, values in found.items() if len(by_value(values)) > 1}


def by_value(values: Mapping[str, Any]) -> list[tuple[Any, list[str]]]:
    """Groups runs by their value of one setting, in the order in which the values come."""
    groups: list[tuple[Any, list[str]]] = []
    for run, value in values.items():
        if same := [runs for other, runs in groups if other == value]:
            same[0].append(run)
        else:
            groups.append((value, [run]))
    return groups


def value_texts(values: list[Any]) -> list[str]:
    """Returns a short text for each value. Long ones that start alike are shown where they part."""
    whole = list(map(value_text, values))
    texts = [shorten(text, _LONGEST_VALUE) for text in whole]

    def told_apart(text: str) -> str:
        others = [each for each in whole if each != text] or [""]
        shared = max(_shared_length(text, other) for other in others)
        return "..." + shorten(text[max(0, shared - _CONTEXT) :], _LONGEST_VALUE)

    pairs = zip(whole, texts, strict=True)
    return [told_apart(long) if texts.count(short) > 1 else short for long, short in pairs]


def _shared_length(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def value_text(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, float):
        return f"{value:.12g}"
    return " ".join(value.split()) if isinstance(value, str) else orjson.dumps(value).decode()
