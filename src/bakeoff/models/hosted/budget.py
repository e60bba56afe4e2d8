"""A hard cap on what a job spends. A request holds the most it could cost until its reply comes."""

import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

from bakeoff.errors import UserError, require, require_positive


class Amount(NamedTuple):
    tokens: int
    # None where the price is unknown.
    usd: float | None

    def plus(self, other: Amount) -> Amount:
        known = self.usd is not None and other.usd is not None
        return Amount(self.tokens + other.tokens, self.usd + other.usd if known else None)  # type: ignore[operator]

    def __str__(self) -> str:
        if self.usd is None:
            return f"{self.tokens:,} tokens at an unknown price"
        return f"{self.tokens:,} tokens, ${self.usd:,.{2 if self.usd >= 0.1 else 4}f}"


NOTHING = Amount(0, 0.0)


@dataclass
class Budget:
    usd: float
    tokens: int | None

    def __post_init__(self) -> None:
        require_positive("model", float, 0, budget_usd=self.usd)
        require_positive("model", float, None, 0, budget_tokens=self.tokens)
        # Dollars are summed where they are known, so that one unknown price voids no cap.
        self._spent, self._held = [0, 0.0], [0, 0.0]
        self._changed, self._holds = threading.Condition(), 0

    def require_room(self, amount: Amount, what: str, remote: bool = False) -> None:
        """`what` begins the message, as in "This run would take about"."""
        require(
            amount.usd is not None or self.tokens is not None or not remote or not amount.tokens,
            f"{what} {amount}, so model.budget_usd can't cap it. Give model.price.input and "
            "model.price.output (to tune, model.price.training too) in dollars a million tokens, "
            f"or model.budget_tokens={_rounded_up(1.5 * amount.tokens):.0f}.",
        )
        if not self._fits(amount):
            raise UserError(self._refusal(amount, what))

    def hold(self, most: Amount) -> None:
        """Waits while only the requests in flight are in the way."""
        with self._changed:
            self._changed.wait_for(lambda: self._fits(most) or not self._holds)
            if not self._fits(most):
                what = "Stopped, with the replies kept for `bakeoff resume`. One more could take"
                raise UserError(self._refusal(most, what))
            self._holds += 1
            _add(self._held, most, 1)

    def settle(self, most: Amount, cost: Amount) -> None:
        with self._changed:
            self._holds -= 1
            _add(self._held, most, -1)
            self.spend(cost)
            self._changed.notify_all()

    def spend(self, cost: Amount) -> None:
        _add(self._spent, cost, 1)

    def __str__(self) -> str:
        tokens, usd = self._spent
        return f"${usd:,.4f} spent" if usd else f"{tokens:,} tokens"

    def _with(self, amount: Amount) -> tuple[float, float]:
        tokens, usd = (a + b for a, b in zip(self._spent, self._held, strict=True))
        return tokens + amount.tokens, usd + (amount.usd or 0)

    def _fits(self, amount: Amount) -> bool:
        tokens, usd = self._with(amount)
        return not amount.tokens or (
            usd <= self.usd and (self.tokens is None or tokens <= self.tokens)
        )

    def _refusal(self, amount: Amount, what: str) -> str:
        tokens, usd = self._with(amount)
        key, limit, needed = (
            ("usd", self.usd, usd) if usd > self.usd else ("tokens", self.tokens, tokens)
        )
        so_far = f" With {self} so far, that" if self._spent[0] else " That"
        return (
            f"{what} {amount}.{so_far} passes model.budget_{key}={limit}. To allow it, set "
            f"model.budget_{key}={_rounded_up(1.25 * needed):.10g} or send fewer rows "
            f"with data.max_test_rows=N. In `bakeoff predict` it is --budget-{key}."
        )


def _add(sums: list, amount: Amount, sign: int) -> None:
    sums[0] += sign * amount.tokens
    sums[1] += sign * (amount.usd or 0)


def _rounded_up(number: float) -> float:
    step = 10.0 ** (math.floor(math.log10(number or 1)) - 1)
    return math.ceil(number / step) * step
