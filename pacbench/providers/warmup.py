"""The untimed questions before a run: is anyone there, and what do they accept?"""

from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from pacbench.errors import EndpointError, UsageError
from pacbench.players.spending import BudgetError
from pacbench.providers.endpoint import Control, Endpoint
from pacbench.providers.protocols import PROTOCOLS
from pacbench.providers.protocols.base import Exchange
from pacbench.providers.protocols.failures import Kind
from pacbench.referee import ANSWER, INVALID, MAX_SEED, PAUSED, TIMEOUT, Reply
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import LONGEST_RANKED_DEADLINE_MS, Settings
from pacbench.text import listing

_QUESTIONS = 3  # A model may refuse one question and still be worth recording.
_MOST_QUESTIONS = 8  # For one that writes, and has been unclear so far.


class WarmUp(NamedTuple):
    player: PlayerInfo  # With its parameters settled.
    replies: list[Reply]

    @property
    def latency_ms(self) -> int:
        """Of a warm answer."""
        return min(reply.latency_ms for reply in self.replies if reply.outcome == ANSWER)

    @property
    def slowest_ms(self) -> int:
        """Without the first, which may have waited for the model to load."""
        return max(reply.latency_ms for reply in self.replies[1:] or self.replies)


async def warm_up(endpoint: Endpoint, settings: Settings, *, is_timed: bool = True) -> WarmUp:
    settings.referee(MAX_SEED).game.maze.survey()
    try:
        exchanges = await _ask_questions(endpoint, settings)
    except BudgetError:
        raise
    except EndpointError as error:
        raise EndpointError(f"{error}{_paths_to_try(endpoint)}") from None
    answers = [each for each in exchanges if each.is_answer]
    if not answers:
        raise _no_answer(endpoint, exchanges[-1])
    for exchange in exchanges:
        if objection := endpoint.protocol.objection(exchange):
            raise EndpointError(objection)
    found = WarmUp(answers[-1].player, [each.reply for each in exchanges])
    control = settings.referee(MAX_SEED - exchanges.index(answers[-1]))
    endpoint.control = Control(control, found.player, found.slowest_ms)
    on_time = _remarks_on_time(found, settings) if is_timed else []
    for remark in [*endpoint.protocol.remarks(answers), *on_time]:
        endpoint.say(remark)
    _check_prices(endpoint)
    return found


async def _ask_questions(endpoint: Endpoint, settings: Settings) -> list[Exchange]:
    player = settings.player
    exchanges: list[Exchange] = []
    # Each question is new, so that no cache flatters the latency, and none is from a ranked game.
    for index in range(_MOST_QUESTIONS):
        ask = partial(endpoint.ask_untimed, settings.referee(MAX_SEED - index))
        if settings.player.parameters is None:
            exchange = await endpoint.protocol.negotiate(player, ask)
        else:
            exchange = await ask(player)
        if exchange.failure and exchange.failure.kind is Kind.FATAL:
            raise endpoint.stop_for(exchange.failure)
        exchanges.append(exchange)
        if not (exchange.failure and exchange.failure.kind is Kind.CRASH):
            player = exchange.player
        is_unclear = all(each.reply.outcome == INVALID for each in exchanges)
        goes_on = len(exchanges) < _QUESTIONS or (endpoint.protocol.is_text and is_unclear)
        if exchange.reply.outcome == TIMEOUT or not goes_on:
            break
    return exchanges


def _check_prices(endpoint: Endpoint) -> None:
    meter = endpoint.meter
    if meter.limit_usd is not None and not meter.knows_prices:
        raise UsageError(
            "--max-cost cannot work, as no price is known: the server reports no cost, so it must "
            "count tokens, and you must give --price IN,OUT"
        )
    if meter.estimated_from:
        endpoint.say(f"The server reports no cost, so it is estimated from {meter.estimated_from}.")


def _no_answer(endpoint: Endpoint, exchange: Exchange) -> EndpointError:
    detail = (exchange.reply.detail or "").lower() if exchange.failure else ""
    if exchange.reply.outcome == TIMEOUT:
        advice = "If the model needs longer to load or to think, raise --patience."
    elif "context" in detail or "tokens_exceeded" in detail:
        advice = "For a short context, try --view routes."
    elif "model" in detail and not exchange.player.model:
        advice = "Name the model with --model."
    else:
        advice = endpoint.protocol.advice(exchange)
    return EndpointError(
        f"{endpoint.access.shown} gave no usable answer to the warm-up: "
        f"{exchange.reply.detail}. {advice.removesuffix('.')}{_paths_to_try(endpoint) or '.'}"
    )


def _paths_to_try(endpoint: Endpoint) -> str:
    """SDKs take a base address, so users give one here too."""
    if not urlsplit(endpoint.access.url).path.rstrip("/").endswith(("/v1", "/v1beta")):
        return ""
    paths = [each.usual_path for each in PROTOCOLS.values() if each.usual_path]
    return f". The URL needs the whole path: add {listing(paths, 'or')}"


def _remarks_on_time(found: WarmUp, settings: Settings) -> list[str]:
    deadline_ms = settings.deadline_ms
    slowest_ms = found.slowest_ms
    if settings.clock == PAUSED:
        longer_ms = min(LONGEST_RANKED_DEADLINE_MS, max(60_000, round(4 * slowest_ms, -4)))
        remedy = f"Allow longer, as with --deadline-ms {longer_ms}, which still makes a full entry."
        if deadline_ms >= LONGEST_RANKED_DEADLINE_MS:
            remedy = "No full entry has a longer one, so have the model think less."
    else:
        remedy = "For a longer deadline, and judgement scored apart from speed, use --clock paused."
    if found.latency_ms > deadline_ms:
        return [
            f"Warning: even a warm answer took {found.latency_ms} ms, past the deadline of "
            f"{deadline_ms} ms, so the backup rule will make most moves. {remedy}"
        ]
    if slowest_ms > 0.6 * deadline_ms:
        return [
            f"Warning: a warm answer took {slowest_ms} ms, near the deadline of {deadline_ms} ms, "
            f"so harder questions may miss it. {remedy}"
        ]
    return []
