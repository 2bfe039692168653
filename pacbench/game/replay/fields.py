# Compiled with mypyc: annotations are checked at run time.
"""Reads a replay's inputs from its lines, and refuses any that no recording can hold."""

from typing import Any, Final

from pacbench._util.text import listing, shorten
from pacbench.errors import ReplayError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import (
    ANSWER,
    BACKUP_CAUSES,
    DEFAULT_DEADLINE_MS,
    MAX_DEADLINE_MS,
    MAX_SEED,
    TIMEOUT,
    Reply,
)
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import (
    FORMAT,
    MAX_DETAIL_LENGTH,
    MAX_PROVIDER_LENGTH,
    Client,
    Settings,
    show,
)
from pacbench.game.rulebook import RULEBOOKS
from pacbench.player_settings import MAX_NOTE_BYTES, PRICE_LENGTHS

MAX_COUNT: Final = 2**53  # Past this, JSON readers disagree about whole numbers.
MAX_COST_USD: Final = 1e9  # Keeps every sum of costs finite.


def read_header(line: dict[str, Any]) -> tuple[int, Settings]:
    if "pacbench" not in line and "pacbench_quiz" in line:
        raise ReplayError("this is a quiz file, not a replay: `review` and `compare` read it")
    if "pacbench" not in line:
        raise ReplayError('this is not a replay: its first line has no "pacbench" field')
    version = line["pacbench"]
    if type(version) is int and version > FORMAT:
        raise ReplayError(f"the replay has the newer format {version}: upgrade pacbench to read it")
    if type(version) is not int or version != FORMAT:
        raise _wrong(line, "pacbench", f"the format number {FORMAT}")
    rules = line.get("rules")
    if not isinstance(rules, str) or rules not in RULEBOOKS:
        raise ReplayError(
            f"unknown rules {show(rules)}: this pacbench knows {listing(list(RULEBOOKS))}; "
            "a newer one may know more"
        )
    seed = _whole_number(line, "seed", 0, MAX_SEED)
    clock = line.get("clock")
    if not isinstance(clock, str) or clock not in DEFAULT_DEADLINE_MS:
        raise _wrong(line, "clock", '"realtime" or "paused"')
    deadline_ms = _whole_number(line, "deadline_ms", 1, MAX_DEADLINE_MS)
    return seed, Settings(clock, deadline_ms, read_player(line), rules)


def read_player(line: dict[str, Any]) -> PlayerInfo:
    player = line.get("player")
    if not isinstance(player, dict) or not isinstance(player.get("protocol"), str):
        raise _wrong(line, "player", "an object that names a protocol")
    optional_text(player, "model")
    optional_text(player, "view")
    if player.get("prompt") is not None:
        _whole_number(player, "prompt", 1, MAX_COUNT)
    if is_too_deep(player, 32):
        raise ReplayError("player is nested too deeply")
    return PlayerInfo.from_header(player)


def read_price(line: dict[str, Any]) -> tuple[float, ...] | None:
    price = line.get("price")
    if price is None:
        return None
    if not isinstance(price, list) or len(price) not in PRICE_LENGTHS:
        raise _wrong(line, "price", "two numbers, or up to four")
    return tuple([_amount(each, "price") for each in price])


def read_client(line: dict[str, Any]) -> Client | None:
    """Returns the note of an assistant's program. Any other value under its key means nothing."""
    client = line.get("client")
    if not isinstance(client, dict):
        return None
    name, version = client.get("name"), client.get("version")
    if not isinstance(name, str) or not isinstance(version, str):
        return None
    return Client(shorten(name, MAX_DETAIL_LENGTH), shorten(version, MAX_DETAIL_LENGTH))


def is_too_deep(value: object, levels: int) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return False
    return levels == 0 or any(is_too_deep(item, levels - 1) for item in value)


def read_reply(line: dict[str, Any], deadline_ms: int) -> Reply:
    outcome = line.get("outcome")
    if not isinstance(outcome, str) or (outcome != ANSWER and outcome not in BACKUP_CAUSES):
        raise _wrong(line, "outcome", "answer, timeout, error or invalid")
    latency_ms = _whole_number(line, "latency_ms", 0, MAX_COUNT)
    if latency_ms > deadline_ms:
        raise ReplayError(f"latency_ms is {latency_ms}, past the deadline of {deadline_ms}")
    if outcome == TIMEOUT and latency_ms != deadline_ms:
        raise ReplayError(
            f"latency_ms is {latency_ms}, but a timeout comes at the deadline of {deadline_ms}"
        )
    reply = Reply(outcome, latency_ms, _odds(line), optional_text(line, "choice"))
    has_answer = reply.odds is not None or reply.choice is not None
    if outcome == ANSWER and not has_answer:
        raise ReplayError("the outcome is an answer, but it has neither odds nor a choice")
    if outcome != ANSWER and has_answer:
        raise ReplayError(f"the outcome is {outcome}, which cannot have odds or a choice")
    _read_extras(line, reply)
    return reply


def _read_extras(line: dict[str, Any], reply: Reply) -> None:
    reply.detail = optional_text(line, "detail")
    if reply.detail is not None and len(reply.detail) > MAX_DETAIL_LENGTH:
        raise ReplayError(f"detail is longer than {MAX_DETAIL_LENGTH} characters")
    reply.served_by = optional_text(line, "served_by")
    provider = line.get("provider")  # Any other value under that key means nothing.
    reply.provider = shorten(provider, MAX_PROVIDER_LENGTH) if isinstance(provider, str) else None
    reply.retries = _optional_count(line, "retries") or 0
    reply.tokens_in = _optional_count(line, "tokens_in")
    reply.tokens_cached = _optional_count(line, "tokens_cached")
    reply.tokens_out = _optional_count(line, "tokens_out")
    reply.said, reply.thought = optional_text(line, "said"), optional_text(line, "thought")
    reply.notes = optional_text(line, "notes")
    if reply.notes is not None and len(reply.notes.encode()) > MAX_NOTE_BYTES:
        raise ReplayError(f"notes is longer than {MAX_NOTE_BYTES:,} bytes")
    reply.is_new_agent = line.get("new_agent") is True
    reply.is_cost_estimated = line.get("cost_is_estimate") is True
    if line.get("legal_mass") is not None:
        reply.legal_mass = _amount(line["legal_mass"], "legal_mass")
        if reply.legal_mass > 1:
            raise _wrong(line, "legal_mass", "1 at most")
    cost = line.get("cost_usd")
    if cost is not None:
        reply.cost_usd = _amount(cost, "cost_usd")
        if reply.cost_usd > MAX_COST_USD:
            raise _wrong(line, "cost_usd", "a billion at most")


def _odds(line: dict[str, Any]) -> dict[str, float] | None:
    stored = line.get("odds")
    if stored is None:
        return None
    if not isinstance(stored, dict):
        raise _wrong(line, "odds", "an object")
    odds: dict[str, float] = {}
    for name in DIRECTION_NAMES:
        if name in stored:
            odds[name] = _amount(stored[name], name)
    return odds


def _amount(value: object, name: str) -> float:
    if isinstance(value, float) and value >= 0:
        return value
    if isinstance(value, int) and not isinstance(value, bool) and value >= 0:
        return float(value)
    raise ReplayError(f"{name} is {show(value)}, but must be a number that is not negative")


def _whole_number(line: dict[str, Any], key: str, least: int, most: int) -> int:
    value = line.get(key)
    if isinstance(value, int) and not isinstance(value, bool) and least <= value <= most:
        return value
    limit = "up" if most == MAX_COUNT else f"to {most}"
    raise _wrong(line, key, f"a whole number from {least} {limit}")


def _optional_count(line: dict[str, Any], key: str) -> int | None:
    return None if line.get(key) is None else _whole_number(line, key, 0, MAX_COUNT)


def optional_text(line: dict[str, Any], key: str) -> str | None:
    value = line.get(key)
    if value is None or isinstance(value, str):
        return value
    raise _wrong(line, key, "text")


def _wrong(line: dict[str, Any], key: str, expected: str) -> ReplayError:
    found = show(line[key]) if key in line else "missing"
    return ReplayError(f"{key} is {found}, but must be {expected}")
