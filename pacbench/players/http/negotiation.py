"""Finds out in the warm-up how to ask a language model, and tells the user what it found.

No parameters suit every server, and not every server holds its replies to a JSON schema.
"""

import re
from collections import deque
from dataclasses import replace

import orjson

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.game.referee import TIMEOUT
from pacbench.game.replay.player_info import ENFORCED, IN_WORDS, Fields, PlayerInfo
from pacbench.player_settings import HISTORY, NOTES
from pacbench.players.http.presets import OFF, preset_of
from pacbench.players.http.protocols import base
from pacbench.players.http.protocols.base import TOKENS_FOR_A_WORD, Ask, Exchange, Protocol
from pacbench.players.http.protocols.failures import picture_remedy
from pacbench.prompts.questions.messages import another_prompt, prompt_of
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.questions.views import IMAGE
from pacbench.prompts.reading import Writing, opening_move
from pacbench.prompts.reading.answers import dig, direction_named, parse_json

_MOST_TRIES = 40
_ABOUT_THE_SCHEMA = re.compile(r"schema|response.?format|\bformat\b|structured|grammar|mime")
_PREFILL = "Pac-Man should go"


async def negotiate(protocol: Protocol, player: PlayerInfo, ask: Ask) -> Exchange:
    """Asks one question of the warm-up. The exchange's player says how the rest are to be asked."""

    async def settle(schema: str | None, start: PlayerInfo = player) -> Exchange:
        return await _ParameterSearch(protocol, replace(start, schema=schema), ask).settle()

    if not prompt_of(player).is_json:
        return await settle(player.schema)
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
    is_ignored = _breaks_the_schema(exchange)
    if not is_ignored and player.schema is None:
        # A model may give the JSON because it was told to, so once it is told to give a word.
        memory = None if player.memory == HISTORY else player.memory  # That would show JSON too.
        for_a_word = replace(exchange.player, prompt=DEFAULT_PROMPT, memory=memory)
        is_ignored = _breaks_the_schema(await ask(for_a_word))
    return await settle(IN_WORDS, exchange.player) if is_ignored else exchange


def _breaks_the_schema(exchange: Exchange) -> bool:
    """Tells by the text. A refusal, or a reply that was cut off before it began, proves nothing."""
    if not (writing := exchange.model_output) or writing.refusal:
        return False
    if not writing.text:  # Some servers hold the thought to the schema, and so leave no answer.
        return not writing.is_cut_off and writing.thought.startswith("{")
    if writing.is_cut_off:
        return not writing.text.startswith("{")
    fields = parse_json(writing.text)
    is_shaped = isinstance(fields, dict) and list(fields) == ["move"]
    return not (is_shaped and direction_named(fields["move"]) and exchange.is_answer)


class _ParameterSearch:
    """Finds parameters under which a server lets a model finish its answer."""

    def __init__(self, protocol: Protocol, player: PlayerInfo, ask: Ask) -> None:
        self._protocol, self._player, self._ask = protocol, player, ask
        self._tried: list[Fields] = []

    async def settle(self) -> Exchange:
        """Returns the best try. Parameters from an earlier question change only to help a reply."""
        if self._player.parameters is None:
            current = await self._accepted(self._protocol.first_parameters(self._player))
        else:
            current = await self._try(self._player.parameters)
        assert current is not None  # Nothing had been tried.
        while writing := current.model_output:
            better = await self._without_thought(current) or await self._longer(current, writing)
            if better is None:
                break
            current = better
        return current

    async def _try(self, parameters: Fields) -> Exchange | None:
        """Asks, unless that would send nothing new, as when the extra body overrules the change."""
        if self._player.max_tokens:
            parameters = self._protocol.with_token_limit(parameters, self._player.max_tokens)
        sent = self._protocol.with_extra_body(parameters, self._player)
        if sent in self._tried or len(self._tried) >= _MOST_TRIES:
            return None
        self._tried.append(sent)
        return await self._ask(replace(self._player, parameters=parameters))

    async def _accepted(self, parameters: Fields) -> Exchange | None:
        """Adapts to a refusal by what the server names, or else by one thing less at a time."""
        protocol, player, queue, last = self._protocol, self._player, deque([parameters]), None
        while queue:
            if (exchange := await self._try(current := queue.popleft())) is None:
                continue
            last, complaint = exchange, _complaint(exchange)
            if not complaint or (player.schema == ENFORCED and _ABOUT_THE_SCHEMA.search(complaint)):
                break
            queue.extendleft(reversed(list(protocol.remedies(player, current, complaint))))
            queue.extend(protocol.reductions(player, current))
        return last

    async def _without_thought(self, current: Exchange) -> Exchange | None:
        """Tries to stop the thinking, if that is to be off or it has left no answer."""
        if not current.has_thought or (current.is_answer and self._player.think != OFF):
            return None
        for parameters in self._protocol.quieter(self._player, current.player.parameters or {}):
            exchange = await self._try(parameters)
            if exchange and exchange.model_output and not exchange.has_thought:
                return exchange
        return None

    async def _longer(self, current: Exchange, writing: Writing) -> Exchange | None:
        """Tries the next higher token limit, and returns that exchange if it was needed."""
        protocol, parameters = self._protocol, current.player.parameters or {}
        if not (limit := protocol.sent_limit(current.player)):  # The user has lifted it.
            return None
        steps = [] if writing.has_thought else [TOKENS_FOR_A_WORD]
        steps += [base.thinking_limit(self._player), base.highest_limit(self._player)]
        higher = next((each for each in steps if each > limit), None)
        is_short = _is_short_of_tokens(current, writing, limit)
        if not higher or not (is_short or _may_go_on(current, writing, limit)):
            return None
        longer = await self._accepted(protocol.with_token_limit(parameters, higher))
        if not longer or not longer.model_output or protocol.sent_limit(longer.player) <= limit:
            return None
        was_enough = not is_short and opening_move(longer.model_output) == opening_move(writing)
        return None if was_enough else longer


def _complaint(exchange: Exchange) -> str | None:
    """Returns what the server objects to, if other parameters might satisfy it."""
    failure = exchange.failure
    if failure is None or failure.is_too_long:
        return None
    if failure.is_too_large:
        return "logprobs"
    if failure.is_negotiable or failure.status in (400, 422):
        return f"{dig(exchange.document, 'error', 'param')} {failure.said}".lower()
    return None


def _is_short_of_tokens(exchange: Exchange, writing: Writing, limit: int) -> bool:
    if limit < TOKENS_FOR_A_WORD:  # One token is enough only with its odds.
        return not (exchange.is_answer and exchange.reply.odds and not writing.has_thought)
    if not exchange.is_answer:
        return writing.is_cut_off or not writing.text
    if limit == TOKENS_FOR_A_WORD:  # Reasons before the answer will not always be so short.
        return opening_move(writing) is None and not exchange.player.prefill
    return (exchange.reply.tokens_out or 0) > limit // 2  # Harder questions take longer.


def _may_go_on(exchange: Exchange, writing: Writing, limit: int) -> bool:
    """Returns whether the rest of a usable reply is worth a look: `Left` may go on `is a trap`."""
    if not writing.is_cut_off or exchange.player.prefill or limit > TOKENS_FOR_A_WORD:
        return False
    return not writing.is_bare or (limit < TOKENS_FOR_A_WORD and not writing.text.islower())


def advice(protocol: Protocol, exchange: Exchange) -> str:
    """Returns what to try when the warm-up got no usable answer, with no full stop."""
    player, failure, writing = exchange.player, exchange.failure, exchange.model_output
    if exchange.reply.outcome == TIMEOUT:
        return f"If the model needs longer to load or to think, raise {option('patience')}"
    if failure and player.temperature is not None and "temperature" in (failure.said or "").lower():
        return f"This model does not take that {option('temperature')}"
    if failure and "model" in (exchange.reply.detail or "").lower() and not player.model:
        return f"Name the model with {option('model')}"
    if failure and player.view == IMAGE:
        return f"If it takes no pictures, {picture_remedy()}"
    if failure and failure.status in (400, 422) and protocol.is_text:
        if player.prefill:
            return f"Many models take no {option('prefill')}: try without it"
        if player.think:
            return f"Try another {option('think')} level, or leave {option('think')} out"
        if player.extra_body:
            return f"Try without {option('extra_body')}"
        if player.temperature is not None:
            return f"Try without {option('temperature')}"
    if writing is None:
        name = player.protocol
        return f"It was asked in the {name} protocol: check the URL, and {option('protocol')}"
    if writing.has_tool_call:
        return (
            "pacbench runs no tools, so take them out of the server's settings and out of "
            f"{option('extra_body')}. To let a model play through tools, use `pacbench mcp`"
        )
    if writing.has_thought and writing.is_cut_off:
        more = "Give the server a longer context"
        more = f"Raise {option('max_tokens')}" if player.max_tokens else more
        return f"{more}, or have it think less, as with {option('think', 'low')}"
    ideas = option("prompt", another_prompt(player))
    if protocol.takes_prefill and not (player.prefill or player.schema or player.memory == NOTES):
        ideas += f" or {option('prefill', _PREFILL)}"
    return f"Try {ideas}, or say how to answer with {option('system')}"


def remark_on(
    protocol: Protocol, player: PlayerInfo, answers: list[Exchange], notifier: Notifier
) -> None:
    """Says what the user should know about the settled player and the warm-up's answers."""
    if player.parameters != protocol.first_parameters(player):
        notifier.say(f"The requests will have {orjson.dumps(player.parameters).decode()}.")
    if player.schema == IN_WORDS:
        notifier.warn(
            "the server refuses or ignores JSON schemas, so the run asks for the same JSON in "
            "words, and a reply may be unusable."
        )
    if player.think not in (None, OFF) and not any(each.has_thought for each in answers):
        notifier.warn(f"no sign of thinking came back: the server may ignore {option('think')}.")
    masses = [sum(each.reply.odds.values()) for each in answers if each.reply.odds]
    if not masses:
        notifier.say("The move is read from the written answer, as no logprobs describe it.")
    elif max(masses) < 0.5 and not player.prefill and not player.schema:
        notifier.warn(
            f"the model puts at most {max(masses):.0%} on starting its reply with a "
            f"direction. Small models do better with {option('prefill', _PREFILL)}."
        )
