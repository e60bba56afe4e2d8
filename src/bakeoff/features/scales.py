"""Scales on which a model can learn a skewed target."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bakeoff.errors import require, require_choice


class Scale(NamedTuple):
    forward: Callable[[np.ndarray], np.ndarray]
    back: Callable[[np.ndarray], np.ndarray]


SCALES = {
    "plain": Scale(np.asarray, np.asarray),
    "sqrt": Scale(np.sqrt, lambda values: np.square(values.clip(0))),
    "log": Scale(np.log1p, np.expm1),
}


def check_scales(names: Sequence[str] | str) -> list[str]:
    names = [names] if isinstance(names, str) else list(names or ())
    require(names, f"model.target_scales needs at least one of {', '.join(SCALES)}.")
    for name in names:
        require_choice("model.target_scales", name, SCALES)
    return names


def usable_scales(names: Sequence[str], y: np.ndarray, classes: bool) -> list[str]:
    return ["plain"] if classes or y.min() < 0 else list(names)


def unscale(name: str, values: np.ndarray, largest: float) -> np.ndarray:
    """Back on the target's scale. One odd row must not be blown up to many times the `largest`."""
    return values if name == "plain" else SCALES[name].back(values).clip(max=2 * largest)


def is_skewed(y: np.ndarray) -> bool:
    return bool(y.min() >= 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3)
