"""What a job's requests cost, and the limit on that."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import NamedTuple

from pacbench._util.options import job, option
from pacbench._util.text import count, money
from pacbench.errors import BudgetError, UsageError
from pacbench.game.referee import Reply
from pacbench.players.prices import Price, Seller, listed
from pacbench.players.usage import Usage, dollars


class Spent(NamedTuple):
    """By one job, on everything that it asked: warm-up, checks and billed failures too."""

    usd: float | None = None
    is_estimate: bool = False
    requests: int = 0
    tokens: int = 0

    def lines(self) -> list[str]:
        """Nothing for a player that counts neither money nor tokens."""
        if self.usd is None and not self.tokens:
            return []
        amount = (
            f"{count(self.tokens, 'token')}, at an unknown price,"
            if self.usd is None
            else money(self.usd, is_estimate=self.is_estimate)
        )
        return [f"Spent       {amount} on {count(self.requests, 'request')} by this {job()}"]


class Budget:
    """One limit for several jobs, which may run at once on one event loop."""

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.meters: list[Meter] = []
        self.has_room = asyncio.Event()

    @property
    def spent_usd(self) -> float | None:
        known = [usd for meter in self.meters if (usd := meter.spent.usd) is not None]
        return sum(known) if known else None

    def require_rest(self) -> float | None:
        """What is left. Raises BudgetError if that is nothing."""
        if self.limit_usd is None:
            return None
        if (spent := self.spent_usd or 0) >= self.limit_usd * (1 - 1e-9):
            raise BudgetError(
                f"the suite has spent {money(spent)}, and max_cost is {self.limit_usd:g}"
            )
        return self.limit_usd - spent

    def must_wait(self, usd: float) -> bool:
        """Whether a request of that cost must wait, to learn what those under way have cost."""
        held = sum(meter.reserved_usd for meter in self.meters)
        return bool(self.limit_usd and held and (self.spent_usd or 0) + held + usd > self.limit_usd)


class Meter:
    """The server's own figure comes first, then the user's price, then the price list's."""

    def __init__(
        self,
        seller: Seller | None = None,
        price: Price | None = None,
        limit_usd: float | None = None,
    ) -> None:
        self.price = price
        self.limit_usd = limit_usd
        self.estimated_from: str | None = None
        self._seller = seller or Seller()
        self._usd = self._dearest_usd = 0.0
        self._priced = self._unpriced = self._tokens = self._under_way = 0
        self._queue = asyncio.Lock()
        self._budget = Budget()

    def join(self, budget: Budget) -> None:
        self._budget = budget
        budget.meters.append(self)

    @property
    def reserved_usd(self) -> float:
        return self._under_way * self._dearest_usd

    @property
    def spent(self) -> Spent:
        """A request that the model worked on is billed, even if nothing says for how much."""
        requests = self._priced + self._unpriced
        usd = self._usd * requests / self._priced if self._priced else None
        return Spent(usd, bool(self.estimated_from or self._unpriced), requests, self._tokens)

    def require_prices(self) -> None:
        if self.limit_usd is not None and not self._priced:
            raise UsageError(
                f"{option('max_cost')} cannot work, as no price is known: the model reports no "
                f"cost, so it must count tokens, and you must give {option('price')}"
            )

    def reserving(self) -> AbstractAsyncContextManager[None]:
        """Holds a request's cost while it is under way. Raises BudgetError if none is left."""
        return nullcontext() if self.limit_usd is None else self._reserving(self.limit_usd)

    @asynccontextmanager
    async def _reserving(self, limit_usd: float) -> AsyncIterator[None]:
        async with self._queue:
            budget = self._budget
            while (self._under_way and not self._may_add_a_request(limit_usd)) or budget.must_wait(
                self._dearest_usd
            ):
                budget.has_room.clear()
                await budget.has_room.wait()
            budget.require_rest()
            usd, is_estimate, *_ = self.spent
            if usd is not None and usd >= limit_usd * (1 - 1e-9):
                raise BudgetError(
                    f"this {job()} has spent {money(usd, is_estimate=is_estimate)}, "
                    f"and {option('max_cost')} is {limit_usd:g}"
                )
            self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            self._budget.has_room.set()

    def _may_add_a_request(self, limit_usd: float) -> bool:
        """Each is expected to cost as much as the dearest so far.

        A few prices say little about the next, so no more go at once than have been priced.
        """
        reserved = (self._under_way + 1) * self._dearest_usd
        return self._under_way < self._priced and (self.spent.usd or 0) + reserved <= limit_usd

    def charge(
        self, reply: Reply, usage: Usage, model: str | None, *, is_billed: bool = True
    ) -> None:
        """Notes an estimate on the reply, if it has no cost of its own."""
        if reply.cost_usd is None and usage.tokens_in is not None:
            reply.cost_usd = dollars(self._estimate(usage, [reply.served_by, model]))
            reply.is_cost_estimated = reply.cost_usd is not None
        self._tokens += (usage.tokens_in or 0) + (usage.tokens_out or 0)
        if reply.cost_usd is None:
            self._unpriced += is_billed
        else:
            self._usd += reply.cost_usd
            self._dearest_usd = max(self._dearest_usd, reply.cost_usd)
            self._priced += 1

    def _estimate(self, usage: Usage, models: list[str | None]) -> float | None:
        if self.price:
            self.estimated_from = option("price")
            return self.price.cost_of(usage)
        for model in filter(None, models):
            if listing := listed(model, self._seller):
                with suppress(ValueError):  # The counts contradict each other.
                    if (cost_usd := listing.cost_of(usage)) is None:
                        return None
                    self.estimated_from = f"the price that genai-prices lists for {listing.name}"
                    return cost_usd
        return None
