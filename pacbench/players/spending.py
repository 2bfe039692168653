"""What a job's requests cost, and the limit on that."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pacbench.errors import BudgetError, UsageError
from pacbench.options import job, number, option, wrong_type
from pacbench.players.usage import Usage, dollars
from pacbench.referee import Reply
from pacbench.text import money


class Price(NamedTuple):
    """In dollars a million tokens."""

    tokens_in: float
    tokens_out: float


def checked_price(price: tuple[float, float] | None) -> Price | None:
    if price is None:
        return None
    if not isinstance(price, tuple | list) or len(price) != 2:
        raise wrong_type("price", price, "two numbers, the dollars a million tokens in and out")
    return Price(*(number("price", each, 0) for each in price))


class Meter:
    """The server's own figure comes first, then the user's price, then the price list's."""

    def __init__(
        self, url: str | None = None, price: Price | None = None, limit_usd: float | None = None
    ) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self.estimated_from: str | None = None
        self._url = url
        self._price = price
        self._priced = 0

    @property
    def knows_prices(self) -> bool:
        return self._priced > 0

    def require_prices(self) -> None:
        if self.limit_usd is not None and not self.knows_prices:
            raise UsageError(
                f"{option('max_cost')} cannot work, as no price is known: the model reports no "
                f"cost, so it must count tokens, and you must give {option('price')}"
            )

    def require_funds(self) -> None:
        if self.limit_usd is not None and self.spent_usd >= self.limit_usd:
            spent = money(self.spent_usd, is_estimate=self.estimated_from is not None)
            raise BudgetError(
                f"this {job()} has spent {spent}, and {option('max_cost')} is {self.limit_usd:g}"
            )

    def charge(self, reply: Reply, usage: Usage, model: str | None) -> None:
        """Notes an estimate on the reply, if it has no cost of its own."""
        if reply.cost_usd is None and usage.tokens_in is not None:
            reply.cost_usd = dollars(self._estimate(usage, [reply.served_by, model]))
            reply.is_cost_estimated = reply.cost_usd is not None
        if reply.cost_usd is not None:
            self._add(reply.cost_usd)

    def charge_unknown(self) -> None:
        """A request that the model worked on is billed, even if nothing says for how much."""
        if self._priced:
            self._add(self.spent_usd / self._priced)

    def _add(self, cost_usd: float) -> None:
        self.spent_usd += cost_usd
        self._priced += 1

    def _estimate(self, usage: Usage, models: list[str | None]) -> float | None:
        if price := self._price:
            self.estimated_from = option("price")
            whole = (usage.tokens_in or 0) * price.tokens_in
            return (whole + (usage.tokens_out or 0) * price.tokens_out) / 1e6
        for model in filter(None, models):
            if listed := _listed(model, self._url):
                with suppress(ValueError):  # The counts contradict each other.
                    cost_usd = listed.cost_of(usage)
                    self.estimated_from = f"the price that genai-prices lists for {listed.name}"
                    return cost_usd
        return None


class _Listing(NamedTuple):
    name: str
    cost_of: Callable[[Usage], float]


@cache
def _listed(model: str, url: str | None) -> _Listing | None:
    """From the package's own data, with no request. Another host may be a proxy for the maker."""
    import genai_prices

    for provider_url in (url, None):
        with suppress(LookupError):
            found = genai_prices.calc_price(
                genai_prices.Usage(), model, provider_api_url=provider_url
            )
            break
    else:
        return None

    def cost_of(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.tokens_in,
            output_tokens=usage.tokens_out,
            cache_read_tokens=usage.cache_reads,
            cache_write_tokens=usage.cache_writes,
        )
        return float(found.model.calc_price(counts, found.provider).total_price)

    return _Listing(f"{found.model.id} at {found.provider.name}", cost_of)
