"""`chat`: OpenAI-compatible chat completions."""

from collections.abc import Iterator
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import Referee
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.player_settings import HISTORY
from pacbench.players.http.presets import OFF, preset_of
from pacbench.players.http.protocols.base import (
    TOKENS_FOR_A_WORD,
    TOKENS_TO_THINK,
    Streamed,
    merged,
    thinking_limit,
    without,
)
from pacbench.players.http.protocols.written import (
    TextProtocol,
    items,
    joined,
    listed_tokens,
    with_cache_marks,
)
from pacbench.players.prices import tokens
from pacbench.prompts.questions.messages import Message, prompt_of
from pacbench.prompts.reading import HIT_TOKEN_LIMIT, Writing
from pacbench.prompts.reading.answers import dig

_LOGPROBS = {"logprobs": True, "top_logprobs": 20}
_ONE_TOKEN = {"max_tokens": 1, "temperature": 0, **_LOGPROBS}
_NO_THINKING_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
_LENGTH_KEYS = ("max_completion_tokens", "max_tokens")
_THINKING_KEYS = ("reasoning_effort", "reasoning", "thinking", "think", "chat_template_kwargs")
_LONG_ENOUGH_TO_THINK = 256


class Chat(TextProtocol):
    path_endings = ("/chat/completions",)
    usual_path = "/chat/completions"
    takes_prefill = True
    stop_reason_path = ("choices", 0, "finish_reason")

    def envelope(self, system: str | None, turns: list[Message]) -> dict[str, Any]:
        return {"messages": ([{"role": "system", "content": system}] if system else []) + turns}

    def question(self, referee: Referee, player: PlayerInfo) -> dict[str, Any]:
        body = super().question(referee, player)
        if player.prefill:
            body["messages"][-1] |= preset_of(player.provider).prefill_fields
        marked_models = preset_of(player.provider).models_with_cache_marks
        if player.memory == HISTORY and (player.model or "").startswith(marked_models):
            body["messages"] = with_cache_marks(body["messages"])
        return body

    def caches_its_schema(self, player: PlayerInfo) -> bool:
        return preset_of(player.provider).caches_its_schema

    def raw_writing(self, document: Any) -> Writing:
        choice, usage = dig(document, "choices", 0), dig(document, "usage")
        message, finish = dig(choice, "message"), dig(choice, "finish_reason")
        if not isinstance(message, dict):
            raise UnusableAnswerError("the reply has no choices[0].message")
        counted = dig(usage, "completion_tokens_details", "reasoning_tokens")
        is_refused = message.get("refusal") or finish == "content_filter"
        return Writing(
            _content(message),
            _thought(message),
            has_thought=bool(tokens(counted, dig(usage, "reasoning_tokens"))),
            is_cut_off=finish in ("length", "max_tokens", "model_length"),
            refusal="the model refused" if is_refused else None,
            tokens=listed_tokens(dig(choice, "logprobs", "content")),
            has_tool_call=_has_tool_call(message) or finish in ("tool_calls", "function_call"),
        )

    def schema_fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        named = {"name": "move", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def streaming(self, url: str, *, with_counts: bool) -> tuple[str, Fields]:
        counts = {"stream_options": {"include_usage": True}} if with_counts else {}
        return url, {"stream": True, **counts}

    def assembled(self, events: list[Any]) -> Streamed:
        document: dict[str, Any] = {}
        for event in filter(lambda event: isinstance(event, dict), events):
            document |= {key: value for key, value in event.items() if value is not None}
        choices = [choice for event in events if (choice := dig(event, "choices", 0))]
        deltas = [dig(choice, "delta") for choice in choices]
        finishes = [reason for choice in choices if (reason := dig(choice, "finish_reason"))]
        message = {
            "content": "".join(map(_content, deltas)),
            "reasoning": "".join(_thought(delta, keeps_spaces=True) for delta in deltas),
            "refusal": joined(deltas, "refusal"),
            "tool_calls": any(map(_has_tool_call, deltas)),
        }
        logprobs = [token for each in choices for token in items(dig(each, "logprobs", "content"))]
        finish = finishes[-1] if finishes else None
        choice = {"message": message, "finish_reason": finish, "logprobs": {"content": logprobs}}
        usage = document.get("usage") or dig(document, "x_groq", "usage")
        document |= {"choices": [choice], "usage": usage}
        return Streamed(document, bool(finish) or "[DONE]" in events, bool(finish))

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]:
        preset, prompt = preset_of(player.provider), prompt_of(player)
        first: dict[str, Any] = {"max_tokens": thinking_limit(player)}
        if player.think in (None, OFF):
            first = {**first, "temperature": 0} if prompt.invites_reasoning else _ONE_TOKEN
        if player.temperature is not None:
            first = without(first, "temperature")
        if player.temperature:  # A sampled reply may open with a space or a quotation mark.
            first["max_tokens"] = max(first["max_tokens"], TOKENS_FOR_A_WORD)
        return {
            **first,
            **(_LOGPROBS if prompt.is_json else {}),
            **(preset.thinking(player.think) if player.think else {}),
            **preset.parameters,
            **(preset.prefill_parameters if player.prefill else {}),
            **((preset.json_parameters or {}) if prompt.is_json else {}),
        }

    def token_limit(self, parameters: Fields) -> int:
        return tokens(*map(parameters.get, _LENGTH_KEYS)) or 0

    def with_token_limit(self, parameters: Fields, tokens: int) -> Fields:
        key = next(key for key in _LENGTH_KEYS if key in parameters)
        # The logprobs of a long reply run to megabytes, and say nothing of its answer.
        is_lengthened = self.token_limit(parameters) <= TOKENS_FOR_A_WORD < tokens
        kept = without(parameters, *_LOGPROBS) if is_lengthened else parameters
        return {**kept, key: tokens}

    def remedies(self, player: PlayerInfo, current: Fields, complaint: str) -> Iterator[Fields]:
        plain = self._plain(player, current)
        if "reasoning" in complaint and player.think in (None, OFF):
            if player.think == OFF:  # A model that never thinks may not know the parameter.
                yield without(current, *_no_thinking(player))
            if _no_thinking(player).keys() & current:
                yield plain
        if "max_completion_tokens" in complaint and "max_tokens" in current:
            yield _renamed_length(current)
        if "_tokens" in complaint and self.token_limit(current) < TOKENS_FOR_A_WORD:
            yield self.with_token_limit(current, TOKENS_FOR_A_WORD)
        if HIT_TOKEN_LIMIT in complaint:
            yield self.with_token_limit(current, thinking_limit(player))
        if "temperature" in complaint:
            yield without(current, "temperature")
        if "top_logprobs" in complaint and "top_logprobs" in current:
            yield {**current, "top_logprobs": 5}
        if "logprobs" in complaint and "logprobs" in current:
            if _may_stop_thinking(player):
                yield {**current, **_no_thinking(player)}  # Reasoning models give them only so.
            yield plain

    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        yield self._plain(player, current)
        yield without(current, "temperature")
        if player.think in (None, OFF):
            yield without(current, *_no_thinking(player))
        if "max_tokens" in current:
            yield _renamed_length(current)
        if self.token_limit(current) >= TOKENS_TO_THINK:
            yield self.with_token_limit(current, self.token_limit(current) // 4)

    def quieter(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]:
        if _may_stop_thinking(player):
            yield {**current, **_no_thinking(player)}
        if player.think == OFF:
            yield merged(current, _NO_THINKING_IN_TEMPLATE)

    def _plain(self, player: PlayerInfo, current: Fields) -> Fields:
        """Removes the logprobs, and all that was added to get them."""
        plain = without(current, *_LOGPROBS)
        if player.think is None:
            plain = without(plain, *_no_thinking(player))
        return self.with_token_limit(plain, max(self.token_limit(plain), TOKENS_FOR_A_WORD))


PROTOCOL = Chat()


def _content(message: Any) -> str:
    content = dig(message, "content")
    return content if isinstance(content, str) else joined(content)


def _has_tool_call(message: Any) -> bool:
    return bool(dig(message, "tool_calls") or dig(message, "function_call"))


def _thought(message: Any, *, keeps_spaces: bool = False) -> str:
    """Returns the thought, wherever it is. A piece of a streamed one may be only a space."""
    details = dig(message, "reasoning_details")
    places = [
        dig(message, "reasoning"),
        dig(message, "reasoning_content"),
        joined(details) or joined(details, "summary"),
        "".join(joined(dig(part, "thinking")) for part in items(dig(message, "content"))),
    ]
    texts = [text for text in places if isinstance(text, str) and text]
    return next((text for text in texts if keeps_spaces or text.strip()), "")


def _no_thinking(player: PlayerInfo) -> Fields:
    return preset_of(player.provider).thinking(OFF)


def _may_stop_thinking(player: PlayerInfo) -> bool:
    """Returns False if the user's own settings ask for thought, or allow the tokens for it."""
    extra = player.extra_body or {}
    limit = tokens(*map(extra.get, _LENGTH_KEYS), player.max_tokens) or 0
    has_a_say = limit >= _LONG_ENOUGH_TO_THINK or any(key in extra for key in _THINKING_KEYS)
    is_free = player.think is None and not has_a_say and not prompt_of(player).invites_reasoning
    return player.think == OFF or is_free


def _renamed_length(parameters: Fields) -> Fields:
    return {**without(parameters, "max_tokens"), "max_completion_tokens": parameters["max_tokens"]}
