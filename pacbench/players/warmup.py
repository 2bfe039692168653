"""The untimed questions before a run: is anyone there, and what do they accept?"""

from dataclasses import replace
from typing import NamedTuple

from pacbench.errors import EndpointError
from pacbench.players.endpoint import Endpoint
from pacbench.players.protocols.base import Exchange
from pacbench.questions.routes import survey_maze
from pacbench.referee import ANSWER, INVALID, MAX_SEED, Referee
from pacbench.replay.player import Fields, Player
from pacbench.replay.records import Settings

_QUESTIONS = 3  # A model may refuse one question and still be worth recording.


class WarmUp(NamedTuple):
    player: Player  # With its parameters settled.
    latency_ms: int  # Of a warm answer.


async def warm_up(endpoint: Endpoint, settings: Settings) -> WarmUp:
    survey_maze()
    # Each question is new, so that no cache flatters the latency, and none is from a ranked game.
    questions = [settings.referee(MAX_SEED - index) for index in range(_QUESTIONS)]
    player, first = await _settle(endpoint, settings.player, questions[0])
    exchanges = [first]
    for question in questions[1:]:
        if exchanges[-1].status is not None:
            exchanges.append(await endpoint.ask_untimed(question, player))
    answers = [each.reply for each in exchanges if each.reply.outcome == ANSWER]
    if not answers:
        raise EndpointError(
            f"{endpoint.access.shown} gave no usable answer to the warm-up: "
            f"{exchanges[-1].reply.detail}. {_advice(endpoint, player, exchanges[-1])}"
        )
    latency_ms = min(reply.latency_ms for reply in answers)
    if latency_ms > settings.deadline_ms:
        endpoint.say(
            f"Warning: even a warm answer took {latency_ms} ms, past the deadline of "
            f"{settings.deadline_ms} ms, so the backup rule will make most moves. "
            "To score judgement apart from speed, use --clock paused."
        )
    for remark in endpoint.protocol.remarks(answers):
        endpoint.say(remark)
    return WarmUp(player, latency_ms)


async def _settle(endpoint: Endpoint, player: Player, question: Referee) -> tuple[Player, Exchange]:
    protocol = endpoint.protocol
    parameters = protocol.first_parameters(player)
    if player.parameters is not None or parameters is None:
        return player, await endpoint.ask_untimed(question, player)
    tried: list[Fields] = []
    usable: tuple[Player, Exchange] | None = None
    while parameters is not None:
        player = replace(player, parameters=parameters)
        tried.append(parameters)
        exchange = await endpoint.ask_untimed(question, player)
        if exchange.reply.outcome == ANSWER:
            usable = player, exchange
        others = protocol.alternatives(player, exchange)
        parameters = next((other for other in others if other not in tried), None)
    return usable or (player, exchange)


def _advice(endpoint: Endpoint, player: Player, exchange: Exchange) -> str:
    detail = (exchange.reply.detail or "").lower()
    if exchange.status is None:
        return "If the model needs longer to load, raise --patience."
    if "context" in detail or "tokens_exceeded" in detail:
        return "For a short context, try --view routes."
    if "model" in detail and not player.model and exchange.reply.outcome != INVALID:
        return "Name the model with --model."
    return endpoint.protocol.advice(player, exchange)
