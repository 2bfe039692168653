"""Reads a suite's file. Every mistake in it is found before anything is bought."""

import difflib
import hashlib
import re
import tomllib
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench._util.settings import details_of, value_as_typed
from pacbench._util.text import listing, shorten
from pacbench.errors import UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.rulebook import DEFAULT_RULES, RULEBOOKS
from pacbench.game.seeds import RANKED_SEEDS, checked_seeds, parse_seeds
from pacbench.jobs.asking.job import checked_max_cost, terms_of
from pacbench.jobs.quizzing.sets import (
    LEAST_QUESTIONS,
    USUAL_QUESTIONS,
    checked_size,
    quiz_for,
    require_fit_for_a_quiz,
)
from pacbench.jobs.recording.output import Credits
from pacbench.jobs.suite.cells import Cell, QuizPlan
from pacbench.players.hf.source import PREFIX
from pacbench.players.player import Player, settings_of
from pacbench.players.roster import (
    TYPED_SETTINGS,
    is_bot,
    is_hugging_face,
    named_player,
    settings_for,
)
from pacbench.players.spending import Budget
from pacbench.prompts.questions.views import FULL, VIEWS

Table = dict[str, Any]

_OF_GAMES = ("views", "rules", "seeds", "clock", "deadline_ms")
_SHARED = (*_OF_GAMES, "parallel", "quiz", "hard", "by", "allow")  # A table may set these again.
_SHARED_SETTINGS = ("wording", "memory")  # Likewise. They pass by a player that has no use for one.
_SUITE_KEYS = ("players", "max_cost", *_SHARED_SETTINGS, *_SHARED)
_CELL_KEYS = ("player", "name", "url", "trained", "max_cost", "view", *_SHARED)
_TABLE_OF_A_PLAYER = re.compile(r"^\s*\[\[\s*.?players", re.MULTILINE)
_LONGEST_SLUG = 40  # With a view and the rules, a folder's name is still an entry's id.


class Plan(NamedTuple):
    cells: list[Cell]
    budget: Budget


def read_suite(path: Path, *, reuse: bool = False) -> Plan:
    text = options.text_in_file("suite", str(path), keeps_lines=True, label="pacbench")
    with _mistakes_in(str(path)):
        try:
            suite = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"it is not valid TOML: {error}") from None
        _require_known(suite, _SUITE_KEYS)
        players = suite.get("players")
        if not players or not isinstance(players, list):
            raise UsageError('it needs a list of players, as in players = ["bot:greedy"]')
        shared = {key: suite[key] for key in (*_SHARED, *_SHARED_SETTINGS) if key in suite}
        plan = Plan([], Budget(checked_max_cost(suite.get("max_cost")), "the suite"))
        for number, player in enumerate(players, 1):
            with _mistakes_in(f"player {number}"):
                table = player if isinstance(player, dict) else {"player": player}
                for cell in _cells_of(table, shared, path.parent, plan, reuse):
                    _require_own_place(cell, plan.cells)
                    plan.cells.append(cell)
        if _TABLE_OF_A_PLAYER.search(text) and "max_cost" in players[-1]:
            _require_all_limited(plan.cells)
        return plan


@contextmanager
def _mistakes_in(place: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, TypeError) as error:
        raise UsageError(f"{place}: {error}") from None


def _require_own_place(cell: Cell, others: list[Cell]) -> None:
    """Raises UsageError if the cell would share a folder, or a row with another model."""
    model = attrgetter("player.source_tag", "player.info.model", "player.info.memory")
    for other in others:
        if other.id == cell.id:
            raise UsageError(f"it would share the folder {cell.id}: give it a name of its own")
        if other.row == cell.row and model(other) != model(cell):
            raise UsageError(
                f'another model is also called "{cell.row}", and a row of the report is for one '
                "model: give it a name of its own"
            )


def _own_budget(plan: Plan, row: str, table: Table) -> Budget:
    """Returns a player's budget, which all the tables with its name share."""
    limit = checked_max_cost(table.get("max_cost"))
    earlier = next((cell.terms.budget for cell in plan.cells if cell.row == row), None)
    if earlier and limit not in (None, earlier.limit_usd):
        raise UsageError(f'"{row}" has one budget, so give `max_cost` only in its first table')
    return earlier or Budget(limit, "this player", plan.budget)


def _require_all_limited(cells: list[Cell]) -> None:
    """Refuses a `max_cost` that TOML gave to the last table, if it was likely meant for all."""
    served = (cell for cell in cells if not cell.runs_here)
    if unlimited := [cell.row for cell in served if not cell.terms.budget.is_limited]:
        raise UsageError(
            "the `max_cost` below the last [[players]] is for that player alone, so nothing limits "
            f"{listing(list(dict.fromkeys(unlimited)))}. To limit the whole suite, put `max_cost` "
            "above the first [[players]]"
        )


def _require_known(table: Table, keys: Collection[str]) -> None:
    for key in (key for key in table if key not in keys):
        if key == "api_key":
            raise UsageError("a key does not belong in a file: name its variable in api_key_env")
        near = difflib.get_close_matches(key.lower(), keys, 1)
        hint = f'Did you mean "{near[0]}"?' if near else f"The keys are {listing(list(keys))}"
        raise UsageError(f'there is no key "{shorten(key, 40)}" here. {hint}')


def _cells_of(own: Table, shared: Table, home: Path, plan: Plan, reuse: bool) -> Iterator[Cell]:
    _require_known(own, [*_CELL_KEYS, *TYPED_SETTINGS])
    table = shared | own
    if "player" not in table:
        raise UsageError('its table needs the key "player"')
    named = options.text("player", table["player"])
    views = _listed(table, "view", "views", FULL, VIEWS)
    all_rules = _listed(table, "rules", "rules", DEFAULT_RULES, RULEBOOKS)
    settings = {key: value for key, value in own.items() if key not in _CELL_KEYS}
    settings |= {k: table[k] for k in _SHARED_SETTINGS if k in table and k in settings_for(named)}
    seeds = _seeds(table.get("seeds"))
    terms = terms_of(table.get("parallel"), None, table.get("allow", ()), reuse)
    for view in [None] if is_bot(named) else views:
        player = _player(named, view, settings, home)
        name = table.get("name") or _name_of(named, player)
        credits = Credits(name, table.get("by"), table.get("url"), table.get("trained"))
        if player.would_give_away_a_key(f"{name} {credits.url}"):
            raise UsageError("its name and url are stored, and one holds the key")
        row, deadline_ms = credits.name or name, table.get("deadline_ms")
        budgeted = terms._replace(budget=_own_budget(plan, row, own))
        for rules in all_rules:
            played = settings_of(player.info, table.get("clock", REALTIME), deadline_ms, rules)
            timed = budgeted.timed(played.clock if "clock" in table else None, deadline_ms)
            cell_id = "-".join(filter(None, [_slug(name), view, rules]))
            quiz = _quiz(table, rules, player)
            yield Cell(cell_id, row, player, played, seeds, credits, timed, quiz)


def _listed(table: Table, one: str, many: str, usual: str, choices: Collection[str]) -> list[str]:
    given = table.get(one, table.get(many, usual))
    if given == []:
        raise UsageError(f"{many} is empty")
    listed: list[Any] = given if isinstance(given, list) else [given]
    texts = (options.text(many, each) for each in listed)
    return list(dict.fromkeys(options.one_of(many, each, choices) for each in texts))


def _player(named: str, view: str | None, settings: Table, home: Path) -> Player:
    """Returns a table's player. A path is taken from the suite's own folder, if it is there."""

    def found(path: str) -> str:
        return str((home / path).absolute()) if path and (home / path).exists() else path

    given: Table = {"view": view} if view else {}
    for key, value in settings.items():
        details = details_of(each := TYPED_SETTINGS[key])
        if not isinstance(value, str) or details.is_repeatable:
            given[key] = value
        elif details.takes_file and value.startswith("@"):
            given[key] = value_as_typed(each, f"@{found(value[1:])}")
        elif details.parse and (value.isdigit() or not details.takes_file):
            given[key] = value_as_typed(each, value)
        else:
            given[key] = found(value) if details.may_be_path else value
    if is_hugging_face(named):
        named = PREFIX + found(named.removeprefix(PREFIX))
    return named_player(named, given)


def _name_of(named: str, player: Player) -> str:
    """Returns a player's default name. That is never an address, which may be private."""
    if is_bot(named):
        return f"bot:{player.info.model}"
    name = named if player.info.provider else player.info.model or f"endpoint {player.address_tag}"
    memory = f" with {player.info.memory}" if player.info.memory else ""
    return shorten(name, 80 - len(memory)) + memory


def _slug(name: str) -> str:
    slug = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")
    if slug and len(slug) <= _LONGEST_SLUG and name.isascii():
        return slug
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{slug[: _LONGEST_SLUG - 7]}-{digest}".lstrip("-")


def _seeds(given: object) -> Sequence[int]:
    if given is None:
        return RANKED_SEEDS
    if isinstance(given, str):
        return array("I", parse_seeds(given))  # A tenth of a list's size.
    if isinstance(given, list) and given and all(type(seed) is int for seed in given):
        return checked_seeds(given) or []
    raise UsageError('seeds must be text, as in "0-29", or a list of numbers')


def _quiz(table: Table, rules: str, player: Player) -> QuizPlan | None:
    size = table.get("quiz", table.get("hard"))
    if size is None or size is False:
        return None
    try:
        require_fit_for_a_quiz(player.info)
    except UsageError as error:
        raise UsageError(f"{error}. Give that a table of its own, with quiz = false") from None
    name = quiz_for(rules, table.get("hard", False))
    questions = USUAL_QUESTIONS if size is True else size
    return QuizPlan(name, checked_size("quiz", questions, LEAST_QUESTIONS, name))
