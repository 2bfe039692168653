"""The tokens of an answer, and their cost: as reported, or by the user's price or a price list."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from pacbench.game.replay.fields import MAX_COST_USD, MAX_COUNT
from pacbench.prompts.reading.answers import as_number, dig

_TICKS_A_DOLLAR = 1e10  # xAI's
_STANDARD = ("auto", "default", "on_demand", "standard", "standard_only", "unspecified")


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None  # Thoughts included.
    cost_usd: float | None = None
    cache_reads: int = 0  # These two are parts of `tokens_in`, at other prices.
    cache_writes: int = 0
    tier: str | None = None  # The service tier, such as `flex`, which has its own price.
    speed: str | None = None  # Anthropic's `fast`, likewise.

    def as_requested(self, extra_body: Mapping[str, Any] | None) -> "Usage":
        """Fills in the tier and the speed that were asked for, where the reply names none."""
        if not extra_body:
            return self
        tier = self.tier or lowered(extra_body.get("service_tier") or extra_body.get("serviceTier"))
        return self._replace(tier=tier, speed=self.speed or lowered(extra_body.get("speed")))


def reported_usage(document: Any, headers: Mapping[str, str]) -> Usage:
    """Reads the tokens and the cost in a response, under any of the usual names."""
    usage = dig(document, "usage")
    beside = dollars(dig(document, "costUsd"), headers.get("X-Opper-Cost"))
    if usage is None:
        return Usage(cost_usd=beside)
    from_ticks = as_number(dig(usage, "cost_in_usd_ticks")) / _TICKS_A_DOLLAR
    cost = dollars(dig(usage, "cost"), beside, from_ticks, dig(usage, "estimated_cost"))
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
    tier, speed = lowered(dig(document, "service_tier")), lowered(dig(usage, "speed"))
    return Usage(tokens_in, tokens_out, cost, reads or 0, writes or 0, tier, speed)


def lowered(value: object) -> str | None:
    return value.lower() if isinstance(value, str) else None


def tokens(*values: object) -> int | None:
    """Returns the first value that is a sensible count."""
    number = _first(MAX_COUNT, values)
    return None if number is None else int(number)


def tokens_of(usage: Any, *keys: str) -> int | None:
    """Returns the sum of those counts that are there."""
    counts = [count for key in keys if (count := tokens(dig(usage, key))) is not None]
    return tokens(sum(counts)) if counts else None


def dollars(*values: object) -> float | None:
    return _first(MAX_COST_USD, values)


def _first(most: float, values: tuple[object, ...]) -> float | None:
    numbers = (as_number(value) for value in values if value is not None)
    return next((number for number in numbers if 0 <= number <= most), None)


def cost_at(price: tuple[float, ...], usage: Usage) -> float:
    """Prices a usage in dollars a million tokens: in, out, read from a cache, written to it."""
    price_in, price_out, price_read, price_written = (*price, price[0], price[0])[:4]
    tokens_in = usage.tokens_in or 0
    reads = min(usage.cache_reads, tokens_in)
    writes = min(usage.cache_writes, tokens_in - reads)
    cached = reads * (price_read - price_in) + writes * (price_written - price_in)
    return (tokens_in * price_in + cached + (usage.tokens_out or 0) * price_out) / 1e6


class Listing(NamedTuple):
    name: str
    cost_of: Callable[[Usage], float | None]


class Seller(NamedTuple):
    """The provider whose prices apply."""

    url: str | None = None
    provider_id: str | None = None  # In genai-prices.
    is_proxy: bool = True  # Then the model's maker may be behind it.
    is_free: bool = False


@cache
def listed(model: str, seller: Seller) -> Listing | None:
    """Finds a model's prices in the data of genai-prices, with no request."""
    if seller.is_free:
        return None
    import genai_prices

    places: list[Any] = [{"provider_id": seller.provider_id}] if seller.provider_id else []
    places += [{"provider_api_url": seller.url}, {}] if seller.is_proxy else []
    for place in places:
        with suppress(LookupError):
            found = genai_prices.calc_price(genai_prices.Usage(), model, **place)
            break
    else:
        return None

    def cost_of(usage: Usage) -> float | None:
        """Returns None for a tier or a speed that the list has no price for."""
        counts = genai_prices.Usage(
            input_tokens=usage.tokens_in,
            output_tokens=usage.tokens_out,
            cache_read_tokens=usage.cache_reads,
            cache_write_tokens=usage.cache_writes,
        )
        given: dict[str, Any] = {"service_tier": usage.tier, "speed": usage.speed}
        context = {key: value for key, value in given.items() if value not in (None, *_STANDARD)}
        standard, own = (
            float(found.model.calc_price(counts, found.provider, price_context=each).total_price)
            for each in (None, context)
        )
        return None if context and own == standard else own

    return Listing(f"{found.model.id} at {found.provider.name}", cost_of)
