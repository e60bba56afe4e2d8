"""Scales on which a model can learn a skewed target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bakeoff.errors import require, require_choice

SCALES: dict[str, tuple[Any, Any]] = {
    "plain": (np.asarray, np.asarray),
    "sqrt": (np.sqrt, lambda values: np.square(values.clip(0))),
    "fourth_root": (lambda y: y**0.25, lambda values: values.clip(0) ** 4),
    "log": (np.log1p, np.expm1),
}


class TargetScale:
    """Fitted on the training target. One with negative values stays plain."""

    def __init__(self, name: str, y: np.ndarray, standardise: bool = False) -> None:
        self.name = name if y.min() >= 0 else "plain"
        self.largest = float(y.max())
        # log(1 + y) would leave a target of small fractions as it is.
        self.unit = 1.0 if self.name == "plain" else min(1.0, float(np.median(y[y > 0])) / 10)
        self.mean, self.spread = 0.0, 1.0
        if standardise:
            scaled = self.forward(y)
            self.mean, self.spread = float(scaled.mean()), float(scaled.std()) or 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        y = y if self.name == "plain" else y.clip(0) / self.unit
        return (SCALES[self.name][0](y) - self.mean) / self.spread

    def back(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            y = SCALES[self.name][1](np.asarray(values, float) * self.spread + self.mean)
        # One odd row must not be blown up to many times the largest value seen.
        return y if self.name == "plain" else (y * self.unit).clip(max=2 * self.largest)


def check_scales(names: Sequence[str] | str) -> list[str]:
    names = [names] if isinstance(names, str) else list(names or ())
    require(names, f"model.target_scales needs at least one of {', '.join(SCALES)}.")
    for name in names:
        require_choice("model.target_scales", name, SCALES)
    return names


def natural_scale(y: np.ndarray, wants_mean: bool = False) -> str:
    """Logs suit a skewed target, unless its mean is wanted: they would bias that low."""
    skewed = y.min() >= 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3
    return "log" if skewed and not wants_mean else "plain"


def gentle_scale(y: np.ndarray, wants_mean: bool) -> TargetScale:
    """Standardised. For a skewed target it lies between the log, which neglects the large
    values that most of the error comes from, and the plain scale, which neglects the rest."""
    skewed = natural_scale(y, wants_mean) == "log"
    return TargetScale("fourth_root" if skewed else "plain", y, standardise=True)
