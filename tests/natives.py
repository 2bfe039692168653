"""Stand-ins for the four APIs of language models, held to the types in their SDKs."""

from anthropic.types import Message, message_create_params
from google.genai import types as google
from openai.types.chat import completion_create_params
from openai.types.responses import Response as OpenAIResponse, response_create_params
from writers import CHAT, validated, writer, written

NOT_OPENAIS = ("provider", "reasoning", "thinking")  # Other providers' additions to chat.
JSON = '{{"move": "{way}"}}'
THOUGHT = "Go down? No. " * 10
REPLY = "{Other} is a trap. Answer: {way}"


def check(body, module, name):
    kind = getattr(module, name + ("Streaming" if body.get("stream") else "NonStreaming"))
    assert validated(kind, body) == body


def claude(request, thought=THOUGHT, stop=None, reply=REPLY):
    check(request.body, message_create_params, "MessageCreateParams")
    thinking, text, is_cut_off, _ = written(reply, request, request.body["max_tokens"], thought)
    blocks = [{"type": "thinking", "thinking": thinking, "signature": "x"}] if thinking else []
    usage = {"input_tokens": 40, "cache_read_input_tokens": 300, "output_tokens": 20}
    return Message(
        id="1",
        type="message",
        role="assistant",
        model="m-1",
        content=[*blocks, {"type": "text", "text": text}],
        stop_reason=stop or ("max_tokens" if is_cut_off else "end_turn"),
        usage=usage,
    ).model_dump(mode="json")


def gemini(request, thought=THOUGHT, stop=None, reply=REPLY):
    body = request.body
    assert set(body) <= {"contents", "systemInstruction", "generationConfig", "continuationToken"}
    for content in [*body["contents"], body.get("systemInstruction", {})]:
        google.Content.model_validate(content)  # These types forbid unknown keys.
    limit = google.GenerationConfig.model_validate(body["generationConfig"]).max_output_tokens
    thinking, text, is_cut_off, _ = written(reply, request, limit, thought)
    parts = [{"text": thinking, "thought": True}] if thinking else []
    candidate = {
        "content": {"role": "model", "parts": [*parts, {"text": text}]},
        "finishReason": stop or ("MAX_TOKENS" if is_cut_off else "STOP"),
    }
    thoughts = 15 if thinking else 0
    usage = {
        "promptTokenCount": 340,
        "candidatesTokenCount": 20 - thoughts,
        "thoughtsTokenCount": thoughts,
    }
    whole = google.GenerateContentResponse(
        candidates=[candidate], usageMetadata=usage, modelVersion="m-1"
    )
    return whole.model_dump(mode="json", by_alias=True, exclude_none=True)


def gpt(request, thought=THOUGHT, stop=None, reply=REPLY):
    check(request.body, response_create_params, "ResponseCreateParams")
    limit = request.body["max_output_tokens"]
    thinking, text, is_cut_off, _ = written(reply, request, limit, thought)

    def message(text, phase):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        fields = {"id": "2", "type": "message", "role": "assistant", "status": "completed"}
        return fields | {"content": content, "phase": phase}

    summary = [{"type": "summary_text", "text": thinking}]
    output = [{"id": "1", "type": "reasoning", "summary": summary}] if thinking else []
    output += [message("Answer: nowhere", "commentary")] if thinking else []
    stop = stop or ("max_output_tokens" if is_cut_off else None)
    usage = {
        "input_tokens": 340,
        "output_tokens": 20,
        "total_tokens": 360,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 15 if thinking else 0},
    }
    return OpenAIResponse(
        id="1",
        created_at=0,
        model="m-1",
        object="response",
        output=[*output, message(text, "final_answer")],
        status="incomplete" if stop else "completed",
        incomplete_details=stop and {"reason": stop},
        parallel_tool_calls=False,
        tool_choice="none",
        tools=[],
        usage=usage,
    ).model_dump(mode="json")


def chat(request, thought=THOUGHT, stop=None, reply=REPLY):
    own = {key: value for key, value in request.body.items() if key not in NOT_OPENAIS}
    check(own, completion_create_params, "CompletionCreateParams")
    usage = {"prompt_tokens": 340, "completion_tokens": 20, "total_tokens": 360}
    return writer(reply, thought, usage)(request)


APIS = {
    "anthropic": ("/v1/messages", claude),
    "gemini": ("/v1beta/models/m:generateContent", gemini),
    "responses": ("/v1/responses", gpt),
}
ALL_APIS = {"chat": (CHAT, chat), **APIS}
