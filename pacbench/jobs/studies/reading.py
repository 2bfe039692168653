"""Reads a suite's file. Every mistake in it is found before anything is bought."""

import difflib
import hashlib
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench._util.text import listing, shorten
from pacbench.errors import UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.rulebook import DEFAULT_RULES, checked_rules
from pacbench.game.seeds import RANKED_SEEDS, checked_seeds, parse_seeds
from pacbench.jobs.asking.job import MOST_AT_ONCE
from pacbench.jobs.quizzing.sets import LEAST_QUESTIONS, USUAL_QUESTIONS, checked_size, quiz_for
from pacbench.jobs.recording.output import Credits
from pacbench.jobs.studies.cells import Cell, QuizPlan
from pacbench.players.clocks import settings_of
from pacbench.players.hf.player import hf_player
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import endpoint
from pacbench.players.player import Player
from pacbench.players.roster import as_player, is_bot, is_hugging_face
from pacbench.prompts.questions.prompts import chosen_prompt
from pacbench.prompts.questions.views import FULL, VIEWS

Table = dict[str, Any]

_SHARED = ("views", "rules", "seeds", "clock", "deadline_ms", "parallel", "quiz", "hard", "by")
_SUITE_KEYS = ("players", "max_cost", *_SHARED)
_CELL_KEYS = ("player", "name", "url", "trained", "max_cost", "view", *_SHARED)
_LONGEST_SLUG = 40  # With a view and the rules, a folder's name is still an entry's id.


class Plan(NamedTuple):
    cells: list[Cell]
    max_cost: float | None


def read_suite(path: Path) -> Plan:
    text = options.text_in_file("suite", str(path), keeps_lines=True, label="pacbench")
    with _mistakes_in(str(path)):
        try:
            suite = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"it is not valid TOML: {error}") from None
        _require_known(suite, _SUITE_KEYS)
        players = suite.get("players")
        if not players or not isinstance(players, list):
            raise UsageError('it needs a list of players, as in players = ["bot:greedy"]')
        shared = {key: suite[key] for key in _SHARED if key in suite}
        cells: dict[str, Cell] = {}
        for number, player in enumerate(players, 1):
            with _mistakes_in(f"player {number}"):
                table = player if isinstance(player, dict) else {"player": player}
                for cell in _cells_of(table, shared, path.parent):
                    if cells.setdefault(cell.id, cell) is not cell:
                        raise UsageError(f"it would share the folder {cell.id}: give it a name")
        return Plan(list(cells.values()), _budget(suite))


@contextmanager
def _mistakes_in(place: str) -> Iterator[None]:
    """The file's keys are named as in Python, and not as flags."""
    as_keys = options.IS_COMMAND_LINE.set(False)
    try:
        yield
    except (UsageError, TypeError) as error:
        raise UsageError(f"{place}: {error}") from None
    finally:
        options.IS_COMMAND_LINE.reset(as_keys)


def _require_known(table: Table, keys: Collection[str]) -> None:
    for key in table:
        if key not in keys:
            if key == "api_key":
                raise UsageError(
                    "a key does not belong in a file: name its variable in api_key_env"
                )
            nearest = difflib.get_close_matches(key.lower(), keys, 1, 0)[0]
            raise UsageError(
                f'there is no key "{shorten(key, 40)}" here. Did you mean "{nearest}"?'
            )


def _settings_of(maker: Callable[..., Player]) -> list[str]:
    return [key for key in list(signature(maker).parameters)[1:] if key not in ("view", "api_key")]


def _cells_of(own: Table, shared: Table, home: Path) -> Iterator[Cell]:
    _require_known(own, {*_CELL_KEYS, *_settings_of(endpoint), *_settings_of(hf_player)})
    table = shared | own
    if "player" not in table:
        raise UsageError('its table needs the key "player"')
    named = options.text("player", table["player"])
    views = [options.one_of("views", each, VIEWS) for each in _listed(table, "view", "views", FULL)]
    all_rules = list(map(checked_rules, _listed(table, "rules", "rules", DEFAULT_RULES)))
    settings = {key: value for key, value in own.items() if key not in _CELL_KEYS}
    for view in [None] if is_bot(named) else views:
        player = _player(named, view, settings, home)
        name = table.get("name") or _name_of(named, player)
        credits = Credits(name, table.get("by"), table.get("url"), table.get("trained"))
        if player.would_give_away_a_key(f"{name} {credits.url}"):
            raise UsageError("its name and url are stored, and one holds the key")
        clock, deadline_ms = table.get("clock", REALTIME), table.get("deadline_ms")
        parallel = table.get("parallel")
        for rules in all_rules:
            yield Cell(
                "-".join(filter(None, [_slug(name), view, rules])),
                credits.name or name,
                player,
                settings_of(player.info, clock, deadline_ms, rules),
                _seeds(table.get("seeds")),
                credits,
                None
                if parallel is None
                else options.whole_number("parallel", parallel, 1, MOST_AT_ONCE),
                _budget(own),
                "clock" in table or "deadline_ms" in table,
                _quiz(table, rules),
            )


def _listed(table: Table, one: str, many: str, usual: str) -> list[Any]:
    given = table.get(one, table.get(many, usual))
    if given == []:
        raise UsageError(f"{many} is empty")
    each: list[Any] = given if isinstance(given, list) else [given]
    return list(dict.fromkeys(options.text(many, value) for value in each))


def _player(named: str, view: str | None, settings: Table, home: Path) -> Player:
    """A path is taken from the suite's own folder, if it is there."""

    def found(path: str) -> str:
        return str((home / path).absolute()) if path and (home / path).exists() else path

    maker = None if is_bot(named) else hf_player if is_hugging_face(named) else endpoint
    if odd := [key for key in settings if not maker or key not in _settings_of(maker)]:
        raise UsageError(f"this kind of player takes no {listing(odd, 'or')}")
    if maker is None:
        return as_player(named)
    given = dict(settings)
    for key, value in settings.items():
        if key in ("system", "prompt") and isinstance(value, str) and value.startswith("@"):
            given[key] = options.text_in_file(key, found(value[1:]))
        elif key == "prompt" and isinstance(value, str) and value.isdigit():
            given[key] = chosen_prompt(value)
        elif key in ("base", "tokenizer") and isinstance(value, str):
            given[key] = found(value)
    place = found(named.removeprefix(PREFIX)) if maker is hf_player else named
    return maker(place, view=view, **given)


def _name_of(named: str, player: Player) -> str:
    """Never an address, which may be private."""
    if is_bot(named):
        return f"bot:{player.info.model}"
    if player.info.provider:
        return shorten(named, 80)
    return shorten(player.info.model or f"endpoint {player.address_tag}", 80)


def _slug(name: str) -> str:
    slug = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")
    if slug and len(slug) <= _LONGEST_SLUG and name.isascii():
        return slug
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{slug[: _LONGEST_SLUG - 7]}-{digest}".lstrip("-")


def _seeds(given: object) -> list[int]:
    if given is None:
        return list(RANKED_SEEDS)
    if isinstance(given, str):
        return parse_seeds(given)
    if isinstance(given, list) and given and all(type(seed) is int for seed in given):
        return checked_seeds(given) or []
    raise UsageError('seeds must be text, as in "0-29", or a list of numbers')


def _budget(table: Table) -> float | None:
    if "max_cost" in table and not options.number("max_cost", table["max_cost"], 0):
        raise UsageError("max_cost must be more than 0")
    return table.get("max_cost")


def _quiz(table: Table, rules: str) -> QuizPlan | None:
    name, size = quiz_for(rules, table.get("hard", False)), table.get("quiz", table.get("hard"))
    if size is None or size is False:
        return None
    return QuizPlan(
        name, checked_size("quiz", USUAL_QUESTIONS if size is True else size, LEAST_QUESTIONS, name)
    )
