"""`chat`: OpenAI-compatible chat completions."""

from collections.abc import Iterator, Mapping
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.options import option
from pacbench.players.usage import tokens
from pacbench.providers.protocols.base import Exchange
from pacbench.providers.protocols.failures import Failure, Kind
from pacbench.providers.protocols.negotiation import OFF, ROOM_FOR_A_WORD, ROOM_TO_THINK
from pacbench.providers.protocols.written import TextProtocol, items, joined, listed_tokens, merged
from pacbench.questions.messages import prompt_of
from pacbench.reading import Writing
from pacbench.reading.answers import dig
from pacbench.replay.player_info import Fields, PlayerInfo

_ONE_TOKEN = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20}
_NO_THINKING = {"reasoning_effort": "none"}
_NO_THINKING_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
_LENGTH_KEYS = ("max_completion_tokens", "max_tokens")
_THINKING_KEYS = ("reasoning_effort", "reasoning", "thinking", "think", "chat_template_kwargs")
_LONG_ENOUGH_TO_THINK = 256
_BROKEN_OFF = ("network_error", "insufficient_system_resource", "error", "abort", "server_error")


class Chat(TextProtocol):
    path_endings = ("/chat/completions",)
    usual_path = "/chat/completions"
    takes_prefill = True
    room_path = ("max_tokens",)

    def envelope(self, system: str | None, turns: list[dict[str, str]]) -> dict[str, Any]:
        return {"messages": ([{"role": "system", "content": system}] if system else []) + turns}

    def raw_writing(self, document: Any) -> Writing:
        choice, usage = dig(document, "choices", 0), dig(document, "usage")
        message, finish = dig(choice, "message"), dig(choice, "finish_reason")
        if not isinstance(message, dict):
            raise UnusableAnswerError("the reply has no choices[0].message")
        content = message.get("content")
        counted = dig(usage, "completion_tokens_details", "reasoning_tokens")
        is_refused = message.get("refusal") or finish == "content_filter"
        return Writing(
            content if isinstance(content, str) else joined(content),
            _thought(message),
            has_thought=bool(tokens(counted, dig(usage, "reasoning_tokens"))),
            is_cut_off=finish in ("length", "max_tokens", "model_length"),
            refusal="the model refused" if is_refused else None,
            tokens=listed_tokens(dig(choice, "logprobs", "content")),
        )

    def failure(self, status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
        failure = super().failure(status, document, headers)
        finish = dig(document, "choices", 0, "finish_reason")
        if failure is None and finish in _BROKEN_OFF:
            return Failure(Kind.OUTAGE, status, f"the reply broke off with {finish}")
        if failure and failure.kind is Kind.FATAL:
            said = (failure.said or "").lower()
            is_of_parameters = {403: "logprobs" in said, 404: "no endpoints found" in said}
            return failure._replace(is_negotiable=is_of_parameters.get(failure.status or 0, False))
        return failure

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        if player.think not in (None, OFF):
            return {"max_tokens": ROOM_TO_THINK, "reasoning_effort": player.think}
        roomy = {"max_tokens": ROOM_TO_THINK, "temperature": 0}
        first = roomy if prompt_of(player).invites_reasoning else _ONE_TOKEN
        return {**first, **(_NO_THINKING if player.think == OFF else {})}

    def room(self, parameters: Fields) -> int:
        return tokens(*map(parameters.get, _LENGTH_KEYS)) or 0

    def with_room(self, parameters: Fields, tokens: int) -> Fields:
        key = next(key for key in _LENGTH_KEYS if key in parameters)
        # The logprobs of a long reply run to megabytes, and say nothing of its answer.
        kept = _without_logprobs(parameters) if tokens > ROOM_FOR_A_WORD else parameters
        return {**kept, key: tokens}

    def remedies(self, player: PlayerInfo, current: Fields, complaint: str) -> Iterator[Fields]:
        plain = self._plain(player, current)
        if "reasoning" in complaint and player.think in (None, OFF):
            if player.think == OFF:  # A model that never thinks may not know the parameter.
                yield _without(current, "reasoning_effort")
            if "reasoning_effort" in current:
                yield plain
        if "max_completion_tokens" in complaint and "max_tokens" in current:
            yield _renamed_length(current)
        if "_tokens" in complaint and self.room(current) < ROOM_FOR_A_WORD:
            yield self.with_room(current, ROOM_FOR_A_WORD)
        if "limit was reached" in complaint:  # OpenAI's way to say that a thought was cut off.
            yield self.with_room(current, ROOM_TO_THINK)
        if "temperature" in complaint:
            yield _without(current, "temperature")
        if "top_logprobs" in complaint and "top_logprobs" in current:
            yield {**current, "top_logprobs": 5}
        if "logprobs" in complaint and "logprobs" in current:
            if _may_stop_thinking(player):
                yield {**current, **_NO_THINKING}  # Reasoning models give them only so.
            yield plain

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        yield self._plain(player, current)
        yield _without(current, "temperature")
        if player.think in (None, OFF):
            yield _without(current, "reasoning_effort")
        if "max_tokens" in current:
            yield _renamed_length(current)
        if self.room(current) >= ROOM_TO_THINK:
            yield self.with_room(current, self.room(current) // 4)

    def quieter(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        if _may_stop_thinking(player):
            yield {**current, **_NO_THINKING}
        if player.think == OFF:
            yield merged(current, _NO_THINKING_IN_TEMPLATE)

    def remarks(self, exchanges: list[Exchange]) -> Iterator[str]:
        player = exchanges[-1].player
        if player.think is None and dig(player.parameters, "reasoning_effort") == "none":
            yield (
                "The warm-up turned thinking off, so this run scores the model without it. To "
                f"let it think, use {option('think', 'medium')} {option('clock', 'paused')}."
            )
        yield from super().remarks(exchanges)

    def _plain(self, player: PlayerInfo, current: Fields) -> Fields:
        """No logprobs, and nothing that was added to get them."""
        plain = _without_logprobs(current)
        if player.think is None:
            plain = _without(plain, "reasoning_effort")
        return self.with_room(plain, max(self.room(plain), ROOM_FOR_A_WORD))


PROTOCOL = Chat()


def _thought(message: dict[str, Any]) -> str:
    details = message.get("reasoning_details")
    places = [
        message.get("reasoning"),
        message.get("reasoning_content"),
        joined(details) or joined(details, "summary"),
        "".join(joined(dig(part, "thinking")) for part in items(message.get("content"))),
    ]
    return next((text for text in places if isinstance(text, str) and text.strip()), "")


def _may_stop_thinking(player: PlayerInfo) -> bool:
    """Not if the user's own settings ask for thought, or make room for it."""
    extra = player.extra_body or {}
    makes_room = (tokens(*map(extra.get, _LENGTH_KEYS)) or 0) >= _LONG_ENOUGH_TO_THINK
    has_a_say = makes_room or any(key in extra for key in _THINKING_KEYS)
    is_free = player.think is None and not has_a_say and not prompt_of(player).invites_reasoning
    return player.think == OFF or is_free


def _without(parameters: Fields, *keys: str) -> Fields:
    return {key: value for key, value in parameters.items() if key not in keys}


def _without_logprobs(parameters: Fields) -> Fields:
    return _without(parameters, "logprobs", "top_logprobs")


def _renamed_length(parameters: Fields) -> Fields:
    return {**_without(parameters, "max_tokens"), "max_completion_tokens": parameters["max_tokens"]}
