"""What a job's requests cost, and the limit on that."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import NamedTuple

from pacbench._util.options import job, option
from pacbench._util.text import count, money
from pacbench.errors import BudgetError, UsageError
from pacbench.game.referee import Reply
from pacbench.players.prices import Seller, Usage, cost_at, dollars, listed

_ROUNDING_USD = 1e-12


class Spent(NamedTuple):
    """What one job spent on all that it asked: the warm-up, checks and billed failures too."""

    usd: float | None = None
    is_estimate: bool = False
    requests: int = 0
    tokens: int = 0

    def lines(self) -> list[str]:
        """Returns the summary's line, or none for a player that counts neither money nor tokens."""
        if self.usd is None and not self.tokens:
            return []
        amount = (
            f"{count(self.tokens, 'token')}, at an unknown price,"
            if self.usd is None
            else money(self.usd, is_estimate=self.is_estimate)
        )
        return [f"Spent       {amount} on {count(self.requests, 'request')} by this {job()}"]


class Budget:
    """A limit on what some meters spend together, on one event loop.

    In a suite, each player's budget is a part of the suite's, and a request must fit both.
    """

    def __init__(
        self,
        limit_usd: float | None = None,
        owner: str | None = None,
        whole: "Budget | None" = None,
    ) -> None:
        self.meters: list[Meter] = []
        self.is_a_part = whole is not None
        self.chain: list[Budget] = [self, *(whole.chain if whole else [])]
        self.has_changed: asyncio.Event = whole.has_changed if whole else asyncio.Event()
        self.limit_usd = math.inf if limit_usd is None else limit_usd
        self._owner = owner
        self._parts: list[Budget] = []
        self._promised_until_usd: float | None = None
        if whole:
            whole._parts.append(self)

    @property
    def is_limited(self) -> bool:
        return any(each.limit_usd < math.inf for each in self.chain)

    @property
    def spent_usd(self) -> float | None:
        known = [usd for meter in self.meters if (usd := meter.spent.usd) is not None]
        return sum(known) if known else None

    @property
    def left_usd(self) -> float:
        return min(each._own_left_usd for each in self.chain)

    @property
    def is_contested(self) -> bool:
        """Whether money from the same limited budget has been promised to another player."""
        whole = self.chain[-1]
        others = (part for part in whole._parts if part is not self)
        return whole.is_limited and any(part._promised_until_usd is not None for part in others)

    def require_money_left(self) -> None:
        """Raises BudgetError if nothing is left."""
        for each in self.chain:
            if each._own_left_usd <= _ROUNDING_USD:
                is_estimate = any(meter.spent.is_estimate for meter in each.meters)
                raise BudgetError(
                    f"{each._name} has spent {money(each.spent_usd or 0, is_estimate=is_estimate)},"
                    f" and {option('max_cost')} is {each.limit_usd:g}"
                )

    def promise(self, usd: float, task: str) -> None:
        """Holds money back from the other parts, for a task that is worthless if it is cut short.

        Raises BudgetError, with the sum that is needed, if too little is left.
        """
        if not usd:
            return
        for each in self.chain:
            taken = self._promised_to_others(each) + sum(m.reserved_usd for m in each.meters)
            if usd > each._own_left_usd - taken + _ROUNDING_USD:
                needed = math.ceil(100 * ((self.spent_usd or 0) + usd - _ROUNDING_USD)) / 100
                is_in_line = each is not self and self.is_contested and needed < each.limit_usd
                remedy = f"run the same {job()} when the others are done, or " * is_in_line
                raise BudgetError(
                    f"{task} takes about {money(needed)}, and {option('max_cost', each.limit_usd)}"
                    f" leaves too little for that: {remedy}give {each._name} a larger budget"
                )
        self._promised_until_usd = (self.spent_usd or 0) + usd

    def release(self) -> None:
        """Frees the money that `promise` held back."""
        if self._promised_until_usd is not None:
            self._promised_until_usd = 0.0  # The other parts still know that it had one.
        self.has_changed.set()

    def must_wait(self, usd: float) -> bool:
        """Returns whether a request of that cost must wait, to learn what the others will leave."""
        for each in self.chain:
            usd = usd or max(meter.dearest_usd for meter in each.meters)  # For a first request.
            held = sum(meter.reserved_usd for meter in each.meters)
            held += 0 if self._promised_usd else self._promised_to_others(each)
            if held and held + usd > each._own_left_usd + _ROUNDING_USD:
                return True
        return False

    @property
    def _name(self) -> str:
        return self._owner or f"this {job()}"

    @property
    def _own_left_usd(self) -> float:
        return self.limit_usd - (self.spent_usd or 0)

    @property
    def _promised_usd(self) -> float:
        return max(0, (self._promised_until_usd or 0) - (self.spent_usd or 0))

    def _promised_to_others(self, whole: "Budget") -> float:
        return sum(part._promised_usd for part in whole._parts if part is not self)


class Meter:
    """Adds up a player's costs: the server's own figures, or else the user's price or a list's."""

    def __init__(
        self,
        seller: Seller | None = None,
        price: tuple[float, ...] | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.price = price
        self.budget = budget or Budget()
        self.estimated_from: str | None = None
        self._seller = seller or Seller()
        self._usd = self.dearest_usd = 0.0
        self._priced = self._unpriced = self._tokens = self._under_way = 0
        self._queue = asyncio.Lock()
        for each in self.budget.chain:
            each.meters.append(self)

    @property
    def reserved_usd(self) -> float:
        """The expected cost of the requests under way, each as much as the dearest so far."""
        return self._under_way * self.dearest_usd

    @property
    def spent(self) -> Spent:
        """The total so far. A billed request that names no cost counts as an average one."""
        requests = self._priced + self._unpriced
        usd = self._usd * requests / self._priced if self._priced else None
        return Spent(usd, bool(self.estimated_from or self._unpriced), requests, self._tokens)

    @property
    def may_be_free(self) -> bool:
        """Whether its answers have cost nothing, or it is a local server that has not said."""
        spent_usd = self.budget.spent_usd
        return spent_usd == 0 or (self._seller.is_free and self.price is None and not spent_usd)

    def require_prices(self) -> None:
        """Raises UsageError for a limit with no price. A suite's local servers need none."""
        is_excused = self.may_be_free and self.budget.is_a_part
        if self.budget.is_limited and not self._priced and not is_excused:
            raise UsageError(
                f"{option('max_cost')} cannot work, as no price is known: the model reports no "
                f"cost, so it must count tokens, and you must give {option('price')}"
            )

    def reserving(self) -> AbstractAsyncContextManager[None]:
        """Holds a request's cost while it is under way. Raises BudgetError if none is left."""
        is_limited = self.budget.is_limited and not self.may_be_free
        return self._reserving() if is_limited else nullcontext()

    @asynccontextmanager
    async def _reserving(self) -> AsyncIterator[None]:
        budget = self.budget
        async with self._queue:
            # A few prices say little about the next, so no more go at once than have been priced.
            while self._under_way >= max(1, self._priced) or budget.must_wait(self.dearest_usd):
                budget.has_changed.clear()
                await budget.has_changed.wait()
            budget.require_money_left()
            self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            budget.has_changed.set()

    def charge(
        self, reply: Reply, usage: Usage, model: str | None, *, is_billed: bool = True
    ) -> None:
        """Counts a request, and gives its reply an estimated cost if it has none of its own."""
        if reply.cost_usd is None and usage.tokens_in is not None:
            reply.cost_usd = dollars(self.estimate(usage, reply, model))
            reply.is_cost_estimated = reply.cost_usd is not None
        self._tokens += (usage.tokens_in or 0) + (usage.tokens_out or 0)
        if reply.cost_usd is None:
            self._unpriced += is_billed
        else:
            self._usd += reply.cost_usd
            self.dearest_usd = max(self.dearest_usd, reply.cost_usd)
            self._priced += 1

    def estimate(self, usage: Usage, reply: Reply, asked_for: str | None) -> float | None:
        """Prices the usage by the user's price, or else by that of the reply's model."""
        if self.price:
            self.estimated_from = option("price")
            return cost_at(self.price, usage)
        for model in filter(None, [reply.served_by, asked_for]):
            if listing := listed(model, self._seller):
                with suppress(ValueError):  # The counts contradict each other.
                    if (cost_usd := listing.cost_of(usage)) is None:
                        return None
                    self.estimated_from = f"the price that genai-prices lists for {listing.name}"
                    return cost_usd
        return None
