"""A suite's players that are Python functions, which it names as `serve` does."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import settings_in
from pacbench.errors import EndpointError, PacbenchError, UsageError
from pacbench.jobs.agents.hosting import agent_player
from pacbench.player_settings import ChatSettings
from pacbench.players.calling import FunctionPlayer
from pacbench.players.chat import chat_player
from pacbench.players.loading import load_function
from pacbench.players.player import Player, tag_of
from pacbench.players.secrets import print_exception

_KINDS = ("chat", "agent")


def is_function(named: str) -> bool:
    """Tells FILE.py:FUNCTION and MODULE:FUNCTION from a bot, an address and a model with a tag."""
    return bool(re.fullmatch(r"(?:(?!.*://).*\.py|(?!bot:)[^\W\d][\w.]*):[^\W\d][\w.]*", named))


def function_settings(table: Mapping[str, Any]) -> list[str]:
    """Returns the settings that a table's kind of function takes."""
    is_asked_in_words = any(table.get(kind) for kind in _KINDS)
    return [*_KINDS, *(settings_in(ChatSettings) if is_asked_in_words else ("view", "wording"))]


class Functions:
    """Loads each function of one suite once, however many cells it has."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._loaded: dict[str, Callable[..., Any]] = {}

    def player(self, named: str, settings: dict[str, Any]) -> Player:
        if unusable := [key for key in settings if key not in function_settings(settings)]:
            is_for_chat = unusable[0] in settings_in(ChatSettings)
            what = "a function, unless it has chat = true" if is_for_chat else "a function"
            raise UsageError(f"{option(unusable[0])} is not for {what}")
        for kind in _KINDS:
            if not isinstance(settings.get(kind, False), bool):
                raise options.wrong_type(kind, settings[kind], "true or false")
        own = {key: value for key, value in settings.items() if key not in _KINDS}
        function, name = self._load(named), Path(named).name
        guarded = _stopping_only_its_cell(function, name)
        player: Player
        if settings.get("agent") or settings.get("chat"):
            make = agent_player if settings.get("agent") else chat_player
            own.setdefault("model", name)
            player = make(guarded, **own)
            player.is_free = False  # It may call a provider.
        else:
            player = FunctionPlayer(guarded, name, **own)
        player.source_tag = tag_of(ascii([named, _code_of(function)]))  # An edit needs a check.
        return player

    def _load(self, named: str) -> Callable[..., Any]:
        if named not in self._loaded:
            try:
                self._loaded[named] = load_function(named, self._home)
            except PacbenchError as error:
                raise UsageError(str(error)) from None
        return self._loaded[named]


def _code_of(function: Callable[..., Any]) -> bytes:
    file = getattr(inspect.getmodule(function), "__file__", None)
    return Path(file).read_bytes() if file else b""


def _stopping_only_its_cell(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Wraps a function, and any agent that it makes, so that the suite outlives an exception."""

    @contextmanager
    def reported() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            print_exception()  # Its message may hold a key, which this hides.
            raise EndpointError(f"{name} raised {type(error).__name__}") from None

    def wrapped(result: object) -> object:
        return _stopping_only_its_cell(result, name) if callable(result) else result

    async def awaited(result: Awaitable[object]) -> object:
        with reported():
            return wrapped(await result)

    @wraps(function, updated=())
    def call(*arguments: Any, **keywords: Any) -> object:
        with reported():
            result = function(*arguments, **keywords)
        return awaited(result) if inspect.isawaitable(result) else wrapped(result)

    return call
