"""Finds out whether a server holds its replies to a JSON schema, and asks in words if not."""

from dataclasses import replace

from pacbench.game.replay.player_info import ENFORCED, IN_WORDS, PlayerInfo
from pacbench.players.http.presets import preset_of
from pacbench.players.http.protocols.base import Ask, Exchange
from pacbench.players.http.protocols.negotiation import Negotiable, Negotiation
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.reading.answers import direction_named, parse_json


async def negotiate_json(protocol: Negotiable, player: PlayerInfo, ask: Ask) -> Exchange:
    """Asks one question of the warm-up. The exchange's player says how the rest are to be asked."""

    async def settle(schema: str, start: PlayerInfo = player) -> Exchange:
        return await Negotiation(protocol, replace(start, schema=schema), ask).settle()

    if player.schema == IN_WORDS or preset_of(player.provider).json_parameters:
        return await settle(IN_WORDS)
    exchange = await settle(ENFORCED)
    if exchange.failure and player.schema is None:
        in_words = await settle(IN_WORDS)
        if in_words.failure or in_words.player.parameters == protocol.first_parameters(player):
            return in_words
        exchange = await ask(replace(in_words.player, schema=ENFORCED))  # It may have been those.
        if exchange.failure:
            return in_words
    is_ignored = _breaks_the_schema(protocol, exchange)
    if not is_ignored and player.schema is None:
        # A model may give the JSON because it was told to, so once it is told to give a word.
        probe = await ask(replace(exchange.player, prompt=DEFAULT_PROMPT))
        is_ignored = _breaks_the_schema(protocol, probe)
    return await settle(IN_WORDS, exchange.player) if is_ignored else exchange


def _breaks_the_schema(protocol: Negotiable, exchange: Exchange) -> bool:
    """A refusal, or a reply that ran out of room before it began, may break any schema."""
    writing = protocol.writing_in(exchange)
    if not writing or writing.refusal:
        return False
    if not writing.text:  # Some servers hold the thought to the schema, and so leave no answer.
        return not writing.is_cut_off and writing.thought.startswith("{")
    if writing.is_cut_off:
        return not writing.text.startswith("{")
    fields = parse_json(writing.text)
    is_shaped = isinstance(fields, dict) and list(fields) == ["move"]
    return not (is_shaped and direction_named(fields["move"]) and exchange.is_answer)
