"""Reads a suite's file. Every mistake in it is found before anything is bought."""

import difflib
import hashlib
import re
import tomllib
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench._util.settings import checked_value, details_of, value_as_typed
from pacbench._util.text import listing, shorten
from pacbench.errors import UsageError
from pacbench.game.referee import REALTIME
from pacbench.game.replay.manifest import MAX_NAME_LENGTH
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
from pacbench.jobs.suite.functions import Functions, function_settings, is_function
from pacbench.jobs.suite.sweeps import Table, Variant, checked_sweep, variants
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.endpoint import FOR_LANGUAGE_MODELS, protocol_of
from pacbench.players.http.protocols import PROTOCOLS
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

_OF_GAMES = ("views", "rules", "seeds", "clock", "deadline_ms", "games")
_SHARED = (*_OF_GAMES, "parallel", "quiz", "hard", "by", "allow")  # A table may set these again.
# Likewise, but they pass by a player that has no use for one.
_SHARED_SETTINGS = ("wording", "memory", "temperature")
_SUITE_KEYS = ("players", "max_cost", "sweep", *_SHARED_SETTINGS, *_SHARED)
_CELL_KEYS = ("player", "name", "url", "trained", "max_cost", "view", "sweep", *_SHARED)
_OF_THE_CLOCK = ("clock", "deadline_ms")  # A sweep takes these besides a player's settings.
_TABLE_OF_A_PLAYER = re.compile(r"^\s*\[\[\s*.?players", re.MULTILINE)
_LONGEST_LABEL = 56  # Of what a sweep adds to a name.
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
        shared = {key: suite[key] for key in suite if key not in ("players", "max_cost")}
        plan = Plan([], Budget(checked_max_cost(suite.get("max_cost")), "the suite"))
        reader = _TableReader(shared, path.parent, plan, reuse)
        for number, player in enumerate(players, 1):
            with _mistakes_in(f"player {number}"):
                table = player if isinstance(player, dict) else {"player": player}
                for cell in reader.cells_of(table):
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


def _require_all_limited(cells: list[Cell]) -> None:
    """Refuses a `max_cost` that TOML gave to the last table, if it was likely meant for all."""
    served = (cell for cell in cells if not (cell.runs_here or cell.is_simple))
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


class _TableReader:
    """Makes the cells of each player's table."""

    def __init__(self, shared: Table, home: Path, plan: Plan, reuse: bool) -> None:
        self._shared, self._home, self._plan, self._reuse = shared, home, plan, reuse
        self._functions = Functions(home)
        self._budgets: dict[str, Budget] = {}  # By a player's name, without what a sweep adds.

    def cells_of(self, own: Table) -> Iterator[Cell]:
        _require_known(own, [*_CELL_KEYS, *TYPED_SETTINGS, "chat"])
        if "player" not in own:
            raise UsageError('its table needs the key "player"')
        named = options.text("player", own["player"])
        taken = _settings_of_use(named, own)
        shared = {k: v for k, v in self._shared.items() if k in taken or k not in _SHARED_SETTINGS}
        budget = None  # All the rows of a sweep share their player's.
        for variant in variants(named, self._sweep(own, taken), self._home):
            for cell in self._cells_in(shared | own | variant.changes, variant, budget):
                budget = cell.terms.budget
                yield cell

    def _sweep(self, own: Table, taken: Collection[str]) -> dict[str, list[Any]]:
        """Returns a table's own sweep, or else the part of the suite's that is open to it."""
        sweep = checked_sweep(
            (self._shared | own).get("sweep", {}), [*TYPED_SETTINGS, *_OF_THE_CLOCK]
        )
        if "sweep" not in own:
            usable = [*taken, *(() if is_bot(own["player"]) else _OF_THE_CLOCK)]
            return {
                key: values for key, values in sweep.items() if key in usable and key not in own
            }
        if twice := [key for key in sweep if key in own]:
            raise UsageError(f"{twice[0]} is both set and swept: keep one")
        return sweep

    def _cells_in(self, table: Table, variant: Variant, budget: Budget | None) -> Iterator[Cell]:
        named = table["player"]
        views = _listed(table, "view", "views", FULL, VIEWS)
        all_rules = _listed(table, "rules", "rules", DEFAULT_RULES, RULEBOOKS)
        settings = {key: value for key, value in table.items() if key not in _CELL_KEYS}
        terms = terms_of(table.get("parallel"), None, table.get("allow", ()), self._reuse)
        for view in [None] if is_bot(named) else views:
            player = self._player(named, view, settings)
            own_name, label = _name_and_label(table, variant, player)
            name, slug = _full_name_and_slug(own_name, label)
            credits = Credits(name, table.get("by"), table.get("url"), table.get("trained"))
            if player.would_give_away_a_key(f"{name} {credits.url}"):
                raise UsageError("its name and url are stored, and one holds the key")
            row, deadline_ms = credits.name or name, table.get("deadline_ms")
            budget = budget or self._budget_of(" ".join(own_name.split()), table)
            budgeted = terms._replace(budget=budget)
            for rules in all_rules:
                played = settings_of(player.info, table.get("clock", REALTIME), deadline_ms, rules)
                timed = budgeted.timed(played.clock if "clock" in table else None, deadline_ms)
                cell_id = "-".join(filter(None, [slug, view, rules]))
                quiz = _quiz(table, rules, player)
                yield Cell(cell_id, row, player, played, _seeds(table, quiz), credits, timed, quiz)

    def _budget_of(self, name: str, table: Table) -> Budget:
        """Returns a player's budget, which all the tables with its name share."""
        limit = checked_max_cost(table.get("max_cost"))
        if name not in self._budgets:
            self._budgets[name] = Budget(limit, "this player", self._plan.budget)
        if limit not in (None, self._budgets[name].limit_usd):
            raise UsageError(f'"{name}" has one budget, so give `max_cost` only in its first table')
        return self._budgets[name]

    def _player(self, named: str, view: str | None, settings: Table) -> Player:
        given: Table = {"view": view} if view else {}
        given |= {key: self._value(key, value) for key, value in settings.items()}
        if is_function(named):
            return self._functions.player(named, given)
        if "chat" in given:
            raise UsageError("chat is for a function, which is named as FILE.py:FUNCTION")
        if is_hugging_face(named):
            named = PREFIX + self._found(named.removeprefix(PREFIX))
        return named_player(named, given)

    def _value(self, key: str, value: object) -> object:
        """Reads text as it would be read after its flag."""
        if key not in TYPED_SETTINGS or not isinstance(value, str):
            return value
        details = details_of(each := TYPED_SETTINGS[key])
        if details.takes_file and value.startswith("@"):
            return value_as_typed(each, f"@{self._found(value[1:])}")
        if (
            details.parse
            and not details.is_repeatable
            and (value.isdigit() or not details.takes_file)
        ):
            return value_as_typed(each, value)
        return self._found(value) if details.may_be_path else value

    def _found(self, path: str) -> str:
        """Takes a path from the suite's own folder, if it is there."""
        return (
            str((self._home / path).absolute()) if path and (self._home / path).exists() else path
        )


def _listed(table: Table, one: str, many: str, usual: str, choices: Collection[str]) -> list[str]:
    given = table.get(one, table.get(many, usual))
    if given == []:
        raise UsageError(f"{many} is empty")
    listed: list[Any] = given if isinstance(given, list) else [given]
    texts = (options.text(many, each) for each in listed)
    return list(dict.fromkeys(options.one_of(many, each, choices) for each in texts))


def _settings_of_use(named: str, own: Table) -> set[str]:
    """Returns the settings that this player can take from the suite's own keys."""
    usable = set(function_settings(own) if is_function(named) else settings_for(named))
    if own.get("agent"):
        usable -= {"memory", "temperature"} if is_function(named) else {"memory"}
    if "protocol" in usable and not PROTOCOLS[protocol_of(named, _protocol(own))].is_text:
        usable -= set(FOR_LANGUAGE_MODELS)
    return usable


def _protocol(own: Table) -> str | None:
    protocol: str | None = checked_value(TYPED_SETTINGS["protocol"], own.get("protocol"))
    return protocol


def _name_and_label(table: Table, variant: Variant, player: Player) -> tuple[str, str]:
    """Returns the player's own name, and what a sweep adds to it."""
    given, labels = table.get("name") or variant.name, dict(variant.labels)
    if not given:  # The default name has these already.
        labels = {key: text for key, text in labels.items() if key not in ("model", "memory")}
    name = options.text("name", given) if given else _name_of(table["player"], player)
    return name, ", ".join(labels.values())


def _full_name_and_slug(name: str, label: str) -> tuple[str, str]:
    """Returns a row's name, and the start of its folders' names."""
    if not label:
        return name, _slug(name)
    ending = (
        label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 7]} {_digest(label)}"
    )
    if len(name) > (room := MAX_NAME_LENGTH - len(ending) - 2):
        name = f"{name[: room - 7]} {_digest(name)}"
    return f"{name}, {ending}", f"{_slug(name)}-{_slug(label.replace('=-', ' minus '))}"


def _name_of(named: str, player: Player) -> str:
    """Returns a player's default name. That is never an address, which may be private."""
    if is_bot(named):
        return f"bot:{player.info.model}"
    name = named if player.info.provider else player.info.model or f"endpoint {player.address_tag}"
    memory = f" with {player.info.memory}" if player.info.memory else ""
    return shorten(name, MAX_NAME_LENGTH - len(memory)) + memory


def _slug(name: str) -> str:
    slug = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")
    if slug and len(slug) <= _LONGEST_SLUG and name.isascii():
        return slug
    return f"{slug[: _LONGEST_SLUG - 7]}-{_digest(name)}".lstrip("-")


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:6]


def _seeds(table: Table, quiz: QuizPlan | None) -> Sequence[int]:
    if not isinstance(has_games := table.get("games", True), bool):
        raise UsageError('games must be true or false. To choose how many, write seeds = "0-29"')
    if not has_games:
        if quiz is None:
            raise UsageError("it has games = false and no quiz, so nothing would be asked")
        return ()
    if (given := table.get("seeds")) is None:
        return RANKED_SEEDS
    if isinstance(given, str):
        return _parsed_seeds(given)
    if isinstance(given, list) and given and all(type(seed) is int for seed in given):
        return checked_seeds(given) or []
    raise UsageError('seeds must be text, as in "0-29", or a list of numbers')


@lru_cache(maxsize=1)  # Cells share them, as there may be a million.
def _parsed_seeds(text: str) -> Sequence[int]:
    return array("I", parse_seeds(text))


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
