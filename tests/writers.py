"""Language models for tests. They write up to the token limit, in the official SDKs' types."""

import functools
import json
import math
import re
from collections.abc import Iterable

from openai.types.chat import ChatCompletion
from pydantic import BaseModel, TypeAdapter
from servers import Response

CHAT = "/v1/chat/completions"
_adapter_for = functools.cache(TypeAdapter)


def validated(kind, body):
    """Pydantic drops unknown keys and checks lists lazily, so compare what comes out."""
    return _plain(_adapter_for(kind).validate_python(body))


def _plain(value):
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    is_a_list = isinstance(value, Iterable) and not isinstance(value, str)
    return list(map(_plain, value)) if is_a_list else value


def ways_in(request):
    """The move that every test model means, and one that it does not."""
    text = json.dumps(request.body)
    hinted = re.findall(r"Go (up|left|down|right): ", text)
    return (hinted or re.findall(r"up|left|down|right", text.rpartition("go? ")[2]))[:2]


def written(template, request, limit, thought=""):
    """The thought and the text that fit, whether they were cut off, and the text's tokens."""
    way, other = ways_in(request)
    text = template.format(way=way, other=other, Way=way.title(), Other=other.title())
    thinking, words = (re.findall(r"\s*(?:\w+|<[^>]+>|\S)", each) for each in (thought, text))
    kept = words[: max(0, limit - len(thinking))]
    return "".join(thinking[:limit]), "".join(kept), len(thinking) + len(words) > limit, kept


def completion(content, tokens=(), finish="stop", usage=None, **message):
    positions = [
        {
            "token": token,
            "logprob": math.log(0.99),
            "top_logprobs": [{"token": token, "logprob": math.log(0.99)}],
        }
        for token in tokens
    ]
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content, **message},
        "logprobs": {"content": positions} if tokens else None,
    }
    fields = {"id": "1", "created": 0, "object": "chat.completion", "model": "m-1", "usage": usage}
    return ChatCompletion(choices=[choice], **fields).model_dump(mode="json")


def writer(template="{way}", thought="", usage=None):
    """A chat server."""

    def behaviour(request):
        body = request.body
        limit = body.get("max_completion_tokens") or body.get("max_tokens") or 10**6
        thinking, text, is_cut_off, tokens = written(template, request, limit, thought)
        finish = "length" if is_cut_off or len(tokens) == limit else "stop"
        listed = tokens if body.get("logprobs") else ()
        return completion(text, listed, finish, usage, reasoning=thinking or None)

    return behaviour


def refusal(message, param=None, status=400):
    return Response({"error": {"message": message, "param": param}}, status)


def may_think(request):
    return writer(thought="" if "reasoning_effort" in request.body else "Hmm. Well.")(request)
