"""What a metric is. Each gives its value and how much every row moves it.

Those per-row influences give intervals, paired ones too, without refitting or a bootstrap.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    value: float
    # The derivative of the value by each row's weight. It sums to zero.
    influence: np.ndarray


@dataclass(frozen=True)
class Metric:
    # Takes its task's `Scoring.arrays`: for a table, the encoded truth and the outputs.
    compute: Callable[..., Estimate]
    higher_is_better: bool = False
    is_share: bool = False

    @property
    def sign(self) -> int:
        """Turns a value into a loss."""
        return -1 if self.higher_is_better else 1


def mean_of(per_row: np.ndarray) -> Estimate:
    mean = float(per_row.mean())
    return Estimate(mean, (per_row - mean) / len(per_row))


def ratio(above: np.ndarray, below: np.ndarray) -> Estimate:
    """Of the two sums. NaN if there is nothing below."""
    total = below.sum() or np.nan
    value = float(above.sum() / total)
    return Estimate(value, (above - value * below) / total)


def average(estimates: list[Estimate]) -> Estimate:
    values, influences = zip(*estimates, strict=True)
    return Estimate(float(np.mean(values)), np.mean(influences, axis=0))
