"""The fields that a recorder may add to a request. An audit sends them with a maintainer's key."""

from collections.abc import Mapping
from typing import Any

OWN_FIELDS = ("messages", "contents", "state", "input", "questions", "model", "stream")

_SETTLED: dict[str, dict[str, Any]] = {
    "chat": {
        "max_tokens": int,
        "max_completion_tokens": int,
        "temperature": int,
        "logprobs": bool,
        "top_logprobs": int,
        "reasoning_effort": str,
        "reasoning": {"effort": str, "max_tokens": int, "enabled": bool},
        "thinking": {"type": str},
        "chat_template_kwargs": {"enable_thinking": bool},
        "provider": {"require_parameters": bool},
        "continue_final_message": bool,
        "add_generation_prompt": bool,
        "response_format": {"type": str},
    },
    "anthropic": {
        "max_tokens": int,
        "thinking": {"type": str, "display": str, "budget_tokens": int},
        "output_config": {"effort": str},
    },
    "gemini": {
        "generationConfig": {
            "maxOutputTokens": int,
            "thinkingConfig": {
                "includeThoughts": bool,
                "thinkingBudget": int,
                "thinkingLevel": str,
            },
            "responseLogprobs": bool,
            "logprobs": int,
        }
    },
    "responses": {
        "max_output_tokens": int,
        "store": bool,
        "top_logprobs": int,
        "include": list,
        "reasoning": {"effort": str, "summary": str},
    },
}
_NO_THINKING = [
    ("reasoning_effort", "none"),
    ("reasoning", {"effort": "none"}),
    ("reasoning", {"enabled": False}),
    ("thinking", {"type": "disabled"}),
    ("think", False),
    ("enable_thinking", False),
    ("thinkingBudget", 0),
]


def turns_thinking_off(fields: object) -> bool:
    """Returns whether a request's fields hold a switch that stops a model from thinking."""
    return isinstance(fields, Mapping) and any(
        item in _NO_THINKING or turns_thinking_off(item[1]) for item in fields.items()
    )


def could_be_settled(protocol: str, parameters: object) -> bool:
    """Returns whether a warm-up in this protocol could have chosen these parameters."""
    return _fits(parameters, _SETTLED.get(protocol, {}))


def _fits(value: object, shape: Any) -> bool:
    if not isinstance(shape, dict):
        return type(value) is shape
    return isinstance(value, dict) and all(
        key in shape and _fits(item, shape[key]) for key, item in value.items()
    )
