"""Ollama's own API, which is the only one in which a request can ask for a longer context.

The questions stay the same, so a run's header still says `chat`.
"""

import re
from typing import Any

from pacbench.prompts.questions.messages import picture_and_text
from pacbench.prompts.reading.answers import dig

_OPTIONS = ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")


def native_url(url: str) -> str:
    return re.sub("/v1/chat/completions", "/api/chat", url, count=1)


def native_request(body: dict[str, Any], context_tokens: int) -> dict[str, Any]:
    """From one for chat completions, with the defaults that Ollama gives those."""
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


def as_completion(reply: Any) -> Any:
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
