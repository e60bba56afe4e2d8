"""Prediction intervals for any regressor: split conformal, on its errors on validation rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bakeoff.errors import require

USUAL_LEVEL = 0.9
# Errors may be of one size, grow in proportion to the prediction, or lie between.
POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
# As shares of the mean prediction.
FLOORS = (0.01, 0.1, 0.5)


@dataclass(frozen=True)
class Conformal:
    """A row's interval is its prediction, plus `below` to `above` times its scale."""

    power: float
    # Keeps the interval of a prediction near zero from vanishing.
    floor: float
    below: float = 0.0
    above: float = 0.0
    least: float = -math.inf

    @classmethod
    def calibrated(cls, val: pd.DataFrame, level: float, nonnegative: bool) -> Conformal:
        """From stored validation rows."""
        require(
            isinstance(level, float) and 0 < level < 1,
            f"An interval's level must lie between 0 and 1, such as 0.9, and {level!r} does not.",
        )
        require(
            len(val) >= rows_needed(level),
            f"A {100 * level:g}% interval needs {rows_needed(level):,} validation rows, and this "
            f"run predicted {len(val):,}. Ask for a lower level, or train with a larger "
            "data.val_size (for an API model, with model.validate=true).",
        )
        truth, guess = val.truth.to_numpy(float), val.prediction.to_numpy(float)
        size = float(np.abs(guess).mean()) or 1.0
        shapes = [cls(power, floor * size) for power in POWERS for floor in FLOORS]
        # The one under which the errors are likeliest, were they Laplace. It takes every row
        # into account, not just the tails, so choosing it here costs next to no coverage.
        shape = min(shapes, key=lambda c: c._misfit(truth, guess))
        scores = np.sort((truth - guess) / shape._scale(guess))
        # A new row is as likely to fall in any of the n + 1 gaps. Half of those left out go below.
        left_out = math.floor((len(scores) + 1) * (1 - level) + 1e-9)
        below, above = scores[left_out // 2 - 1], scores[-math.ceil(left_out / 2)]
        least = 0.0 if nonnegative else -math.inf
        return replace(shape, below=min(below, 0), above=max(above, 0), least=least)

    def bounds(self, prediction: pd.Series) -> pd.DataFrame:
        scale = self._scale(prediction.to_numpy(float))
        lower = (prediction + self.below * scale).clip(lower=self.least)
        return pd.DataFrame({"lower": lower, "upper": prediction + self.above * scale})

    def measure(self, test: pd.DataFrame) -> dict[str, float]:
        ends = self.bounds(test.prediction)
        return {
            "coverage": float(test.truth.between(ends.lower, ends.upper).mean()),
            "median_width": float((ends.upper - ends.lower).median()),
        }

    def _scale(self, guess: np.ndarray) -> np.ndarray:
        return (np.abs(guess) + self.floor) ** self.power

    def _misfit(self, truth: np.ndarray, guess: np.ndarray) -> float:
        scale = self._scale(guess)
        return np.mean(np.abs(truth - guess) / scale) * np.exp(np.log(scale).mean())


def rows_needed(level: float) -> int:
    """So that one gap can be left out on each side."""
    return math.ceil(2 / (1 - level) - 1 - 1e-9)
