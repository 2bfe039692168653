"""The tokens and the cost of a request, as servers report them."""

from collections.abc import Mapping
from typing import Any

from pacbench.players.prices import Usage, dollars, tokens
from pacbench.prompts.reading.answers import as_number, dig

_TICKS_A_DOLLAR = 1e10  # xAI's


def common_usage(document: Any, headers: Mapping[str, str]) -> Usage:
    usage = dig(document, "usage")
    beside = dollars(dig(document, "costUsd"), headers.get("X-Opper-Cost"))
    if usage is None:
        return Usage(cost_usd=beside)
    cost = dollars(
        dig(usage, "cost"),
        beside,
        as_number(dig(usage, "cost_in_usd_ticks")) / _TICKS_A_DOLLAR,
        dig(usage, "estimated_cost"),
    )
    tokens_in = tokens(dig(usage, "input_tokens"), dig(usage, "prompt_tokens"))
    tokens_out = tokens(dig(usage, "output_tokens"), dig(usage, "completion_tokens"))
    if tokens_in is not None and (whole := tokens(dig(usage, "total_tokens"))) is not None:
        tokens_out = max(tokens_out or 0, whole - tokens_in)  # Some count thoughts only there.
    # With the user's own provider key, OpenRouter's cost is only its fee.
    upstream = dollars(dig(usage, "cost_details", "upstream_inference_cost"))
    is_own_key = dig(usage, "is_byok")
    if upstream is not None and (upstream > (cost or 0) if is_own_key is None else is_own_key):
        cost = dollars((cost or 0) + upstream)
    cached = dig(usage, "input_tokens_details") or dig(usage, "prompt_tokens_details")
    reads, writes = (tokens(dig(cached, key)) for key in ("cached_tokens", "cache_write_tokens"))
    tier, speed = word(dig(document, "service_tier")), word(dig(usage, "speed"))
    return Usage(tokens_in, tokens_out, cost, reads or 0, writes or 0, tier, speed)


def as_requested(usage: Usage, extra_body: Mapping[str, Any]) -> Usage:
    """Where a reply does not say which tier or speed it had, it had the one that was asked for."""
    asked = word(extra_body.get("service_tier") or extra_body.get("serviceTier"))
    return usage._replace(
        tier=usage.tier or asked, speed=usage.speed or word(extra_body.get("speed"))
    )


def word(value: object) -> str | None:
    return value.lower() if isinstance(value, str) else None


def tokens_of(usage: Any, *keys: str) -> int | None:
    """The sum of the counts that are there."""
    counts = [count for key in keys if (count := tokens(dig(usage, key))) is not None]
    return tokens(sum(counts)) if counts else None
