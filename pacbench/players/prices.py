"""The tokens of an answer, and what they cost by the user's price or by a price list."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from pacbench.game.replay.fields import MAX_COST_USD, MAX_COUNT
from pacbench.prompts.reading.answers import as_number


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None  # Thoughts included.
    cost_usd: float | None = None
    cache_reads: int = 0  # These two are parts of `tokens_in`, at other prices.
    cache_writes: int = 0
    tier: str | None = None  # The service tier, such as `flex`, which has its own price.
    speed: str | None = None  # Anthropic's `fast`, likewise.


def tokens(*values: object) -> int | None:
    """The first value that is a sensible count."""
    number = _first(MAX_COUNT, values)
    return None if number is None else int(number)


def dollars(*values: object) -> float | None:
    return _first(MAX_COST_USD, values)


def _first(most: float, values: tuple[object, ...]) -> float | None:
    for value in values:
        if value is not None and 0 <= (number := as_number(value)) <= most:
            return number
    return None


_STANDARD = ("auto", "default", "on_demand", "standard", "standard_only", "unspecified")


class Price(NamedTuple):
    """In dollars a million tokens."""

    tokens_in: float
    tokens_out: float

    def cost_of(self, usage: Usage) -> float:
        whole = (usage.tokens_in or 0) * self.tokens_in + (usage.tokens_out or 0) * self.tokens_out
        return whole / 1e6


class Listing(NamedTuple):
    name: str
    cost_of: Callable[[Usage], float | None]


class Seller(NamedTuple):
    """Whose prices apply."""

    url: str | None = None
    provider_id: str | None = None  # In genai-prices.
    is_proxy: bool = True  # Then the model's maker may be behind it.
    is_free: bool = False


@cache
def listed(model: str, seller: Seller) -> Listing | None:
    """From the package's own data, with no request."""
    if seller.is_free:
        return None
    import genai_prices

    places: list[dict[str, Any]] = (
        [{"provider_id": seller.provider_id}] if seller.provider_id else []
    )
    places += [{"provider_api_url": seller.url}, {}] if seller.is_proxy else []
    for place in places:
        with suppress(LookupError):
            found = genai_prices.calc_price(genai_prices.Usage(), model, **place)
            break
    else:
        return None

    def cost_of(usage: Usage) -> float | None:
        """None for a tier or a speed that the list has no price for."""
        counts = genai_prices.Usage(
            input_tokens=usage.tokens_in,
            output_tokens=usage.tokens_out,
            cache_read_tokens=usage.cache_reads,
            cache_write_tokens=usage.cache_writes,
        )
        given = {"service_tier": usage.tier, "speed": usage.speed}
        context = {
            key: str(value) for key, value in given.items() if value not in (None, *_STANDARD)
        }
        standard, own = (
            float(found.model.calc_price(counts, found.provider, price_context=each).total_price)
            for each in (None, context)
        )
        return None if context and own == standard else own

    return Listing(f"{found.model.id} at {found.provider.name}", cost_of)
