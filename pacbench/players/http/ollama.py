"""Ollama's own API, which is the only one in which a request can ask for a longer context.

A job changes to it when a question is cut off. The questions stay the same, so a run's header
still says `chat`.
"""

from typing import Any

import orjson

from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.players.cutting import CutQuestionError, cut_check_for, enough_context
from pacbench.players.http.presets import OFF
from pacbench.players.http.session import EndpointSession
from pacbench.players.http.transport import Response, Transport
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import picture_and_text
from pacbench.prompts.reading.answers import dig, parse_json

_TOKENS_TO_REPLY, _TOKENS_TO_THINK = 4096, 28_672
_OPTIONS = ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")


class _OllamaTransport(Transport):
    context_tokens = 0  # Once this is set, chat completions are translated to Ollama's own API.

    async def post(self, url: str, body: Any, limit_seconds: float, may_be_long: bool) -> Response:
        if tokens := self.context_tokens:
            url = url.replace("/v1/chat/completions", "/api/chat", 1)
            body = _native_request(body, tokens)
        response = await super().post(url, body, limit_seconds, may_be_long)
        if tokens and (reply := parse_json(response.body)):
            return response._replace(body=orjson.dumps(_as_completion(reply)))
        return response


class OllamaSession(EndpointSession):
    """Asks again with a longer context, where another server's cut question would stop the job."""

    _transport_type = _OllamaTransport
    _transport: _OllamaTransport

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        try:
            return await super().warm_up(settings, is_timed=is_timed)
        except CutQuestionError as cut:
            if self._transport.context_tokens or not await self._lengthen(cut.question, cut.player):
                raise
        return await super().warm_up(settings, is_timed=is_timed)

    async def checked_answer(self, referee: Referee, *, is_timed: bool) -> Reply:
        context_tokens = self._transport.context_tokens
        try:
            reply = await super().checked_answer(referee, is_timed=is_timed)
            if context_tokens == self._transport.context_tokens:  # Or it may have been cut too.
                return reply
        except CutQuestionError:
            if context_tokens or not await self._lengthen(referee, self.info):
                raise
        return await super().checked_answer(referee, is_timed=is_timed)

    async def _lengthen(self, referee: Referee, player: PlayerInfo) -> bool:
        """Asks for a longer context from now on, and returns whether the server takes that."""
        if not self._transport.context_tokens:
            thinks = player.think not in (None, OFF)
            tokens = enough_context(player) + (_TOKENS_TO_THINK if thinks else _TOKENS_TO_REPLY)
            self._transport.context_tokens = tokens
            self._cut_check = cut_check_for(player, self._tokens_read)
            self.notifier.say(f"Ollama's context is too short, so it is raised to {tokens:,}.")
        return await self._tokens_read(referee, player) is not None


def _native_request(body: dict[str, Any], context_tokens: int) -> dict[str, Any]:
    """Translates a request for chat completions, with the defaults that Ollama gives those."""
    options = {"temperature": 1, "top_p": 1} | {key: body[key] for key in _OPTIONS if key in body}
    effort = body.get("reasoning_effort")
    fields = {
        "model": body["model"],
        "messages": list(map(_message, body["messages"])),
        "format": dig(body, "response_format", "json_schema", "schema"),
        "think": False if effort == "none" else effort,
        "logprobs": body.get("logprobs"),
        "top_logprobs": body.get("top_logprobs"),
        "options": options | {"num_ctx": context_tokens, "num_predict": body.get("max_tokens", -1)},
    }
    given = {key: value for key, value in fields.items() if value is not None}
    return given | {"stream": False, "truncate": False, "shift": False}


def _message(message: dict[str, Any]) -> dict[str, Any]:
    picture, text = picture_and_text(message)
    return {"role": message["role"], "content": text} | ({"images": [picture]} if picture else {})


def _as_completion(reply: Any) -> Any:
    if not isinstance(message := dig(reply, "message"), dict):
        return reply
    choice = {
        "message": {"content": message.get("content"), "reasoning": message.get("thinking")},
        "finish_reason": reply.get("done_reason") or "error",
        "logprobs": {"content": reply.get("logprobs")},
    }
    usage = {
        "prompt_tokens": reply.get("prompt_eval_count"),
        "completion_tokens": reply.get("eval_count"),
    }
    return {"model": reply.get("model"), "choices": [choice], "usage": usage}
