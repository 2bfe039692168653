"""The untimed questions before a run: is anyone there, and what do they accept?"""

from collections.abc import Callable
from typing import Any

from pacbench.errors import EndpointError
from pacbench.players.answers import dig
from pacbench.players.endpoint import Endpoint, Exchange
from pacbench.players.negotiation import alternatives
from pacbench.players.protocols.chat import FIRST_PARAMETERS
from pacbench.questions.routes import survey_maze
from pacbench.referee import ANSWER, INVALID, MAX_SEED, Referee, Reply
from pacbench.replay.records import Settings

_QUESTIONS = 3  # A model may refuse one question and still be worth recording.


async def warm_up(endpoint: Endpoint, settings: Settings) -> int:
    """Settles chat parameters that are not settled yet. Returns the latency of a warm answer."""
    survey_maze()
    # Each question is new, so that no cache flatters the latency, and none is from a ranked game.
    questions = [settings.referee(MAX_SEED - index) for index in range(_QUESTIONS)]
    player = endpoint.player
    if player["protocol"] == "chat" and "parameters" not in player:
        exchanges = [await _settle_parameters(endpoint, questions[0])]
    else:
        exchanges = [await endpoint.ask_untimed(questions[0])]
    for question in questions[1:]:
        if exchanges[-1].status is not None:
            exchanges.append(await endpoint.ask_untimed(question))
    answers = [each.reply for each in exchanges if each.reply.outcome == ANSWER]
    if not answers:
        raise EndpointError(
            f"{endpoint.access.shown} gave no usable answer to the warm-up: "
            f"{exchanges[-1].reply.detail}. {_advice(player, exchanges[-1])}"
        )
    latency_ms = min(reply.latency_ms for reply in answers)
    if latency_ms > settings.deadline_ms:
        endpoint.say(
            f"Warning: even a warm answer took {latency_ms} ms, past the deadline of "
            f"{settings.deadline_ms} ms, so the backup rule will make most moves. "
            "To score judgement apart from speed, use --clock paused."
        )
    if player["protocol"] == "chat":
        _remark_on_chat(answers, endpoint.say)
    return latency_ms


async def _settle_parameters(endpoint: Endpoint, question: Referee) -> Exchange:
    player = endpoint.player
    tried: list[dict[str, Any]] = []
    parameters: dict[str, Any] | None = dict(FIRST_PARAMETERS)
    usable: tuple[dict[str, Any], Exchange] | None = None
    while parameters is not None:
        player["parameters"] = parameters
        tried.append(parameters)
        exchange = await endpoint.ask_untimed(question)
        if exchange.reply.outcome == ANSWER:
            usable = parameters, exchange
        others = alternatives(player, exchange.status or 0, exchange.document)
        parameters = next((other for other in others if other not in tried), None)
    if usable is not None:
        player["parameters"], exchange = usable
    return exchange


def _advice(player: dict[str, Any], exchange: Exchange) -> str:
    detail = (exchange.reply.detail or "").lower()
    if exchange.status is None:
        return "If the model needs longer to load, raise --patience."
    if "context" in detail or "tokens_exceeded" in detail:
        return "For a short context, try --view routes."
    if "model" in detail and not player.get("model") and exchange.reply.outcome != INVALID:
        return "Name the model with --model."
    if player["protocol"] == "chat" and dig(exchange.document, "choices"):
        return 'Turn its thinking off with --extra-body, or try --prefill "Pac-Man should go".'
    return f"It was asked in the {player['protocol']} protocol: check the URL, and --protocol."


def _remark_on_chat(answers: list[Reply], say: Callable[[str], None]) -> None:
    masses = [sum(reply.odds.values()) for reply in answers if reply.odds]
    if not masses:
        say("The server gives no logprobs, so the move is read from the written word.")
    elif max(masses) < 0.5:
        say(
            f"Warning: the model puts at most {max(masses):.0%} on starting its reply with a "
            'direction. Small models do better with --prefill "Pac-Man should go".'
        )
