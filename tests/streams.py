"""Whole replies as each API streams them, with every event held to its SDK's type."""

import json
import time

from anthropic.types import RawMessageStreamEvent
from google.genai import types as google
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from writers import validated


def pieces(text):
    """Up to four, which are cut with no regard for words."""
    size = max(3, len(text or "") // 4 + 1)
    return [text[start : start + size] for start in range(0, len(text or ""), size)]


def chat_events(reply):
    (choice,) = reply["choices"]
    message, tokens = choice["message"], (choice["logprobs"] or {}).get("content")
    deltas = [{"delta": {"reasoning": each}} for each in pieces(message.get("reasoning"))]
    deltas += [{"delta": {"content": each}} for each in pieces(message["content"])]
    deltas += [{"delta": {}, "logprobs": {"content": [token]}} for token in tokens or ()]
    deltas += [{"delta": {}, "finish_reason": choice["finish_reason"]}]
    common = {"id": "1", "created": 0, "object": "chat.completion.chunk", "model": reply["model"]}
    chunks = [{"choices": [{"index": 0, **each}]} for each in deltas]
    chunks += [{"choices": [], "usage": reply["usage"]}]
    return [
        *(ChatCompletionChunk(**common, **each).model_dump(mode="json") for each in chunks),
        "[DONE]",
    ]


def anthropic_events(reply):
    opening = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": reply | opening}]
    for index, block in enumerate(reply["content"]):
        kind = block["type"]
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}}
        ]
        deltas = [{"type": f"{kind}_delta", kind: each} for each in pieces(block[kind])]
        events += [
            {"type": "content_block_delta", "index": index, "delta": each} for each in deltas
        ]
        events += [{"type": "content_block_stop", "index": index}]
    ending = {key: reply[key] for key in ("stop_reason", "stop_details")}
    counts = {"input_tokens": None, "output_tokens": reply["usage"]["output_tokens"]}
    events += [
        {"type": "message_delta", "delta": ending, "usage": counts},
        {"type": "message_stop"},
    ]
    return [{"type": "ping"}, *(validated(RawMessageStreamEvent, each) for each in events)]


def gemini_events(reply):
    (candidate,) = reply["candidates"]
    parts = [
        part | {"text": each}
        for part in candidate["content"]["parts"]
        for each in pieces(part["text"])
    ]
    events = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    events += [reply | {"candidates": [candidate | {"content": {"parts": []}}]}]
    for event in events:
        google.GenerateContentResponse.model_validate(event)
    return events


def responses_events(reply):
    place = {"item_id": "2", "output_index": 0, "content_index": 0, "logprobs": []}
    events = [
        {"type": "response.created", "response": reply | {"status": "in_progress", "output": []}},
        {"type": "response.output_text.delta", "delta": "Ans", **place},
        {"type": f"response.{reply['status']}", "response": reply},
    ]
    return [
        validated(ResponseStreamEvent, each | {"sequence_number": n})
        for n, each in enumerate(events)
    ]


EVENTS = {
    "chat": chat_events,
    "anthropic": anthropic_events,
    "gemini": gemini_events,
    "responses": responses_events,
}


def asks_for_a_stream(request):
    return request.body.get("stream") or ":streamGenerateContent?alt=sse" in request.path


def send_events(request, events, seconds=0, kind="text/event-stream"):
    """Spread over so many seconds. It returns None, so the connection is then closed."""
    write = request.handler.wfile.write
    write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n: thinking\r\n\r\n".encode())
    for event in events:
        if seconds:
            time.sleep(seconds / len(events))
        name = f"event: {event['type']}\r\n" if "type" in event else ""
        write(
            f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\r\n\r\n".encode()
        )


def streaming(protocol, model):
    """The model, which streams when it is asked to."""

    def behaviour(request):
        reply = model(request)
        if not (asks_for_a_stream(request) and isinstance(reply, dict)):
            return reply
        return send_events(request, EVENTS[protocol](reply))

    return behaviour
