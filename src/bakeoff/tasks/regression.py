"""Metrics for predicting a quantity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.schema import Schema
from bakeoff.tasks.metric import Estimate, Metric, mean_of
from bakeoff.tasks.scoring import Scoring

BANDS = ("green", "orange", "red")
RELATIVE_LIMITS = (0.2, 0.4)


class RegressionScoring(Scoring):
    usual_metric = "mae"

    def __init__(self, schema: Schema, hit_absolute: Sequence[float] | None = None) -> None:
        super().__init__(schema)
        self.hit_absolute, self.metrics = hit_absolute, metrics(schema.nonnegative, hit_absolute)

    def complete(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs, failed = super().complete(outputs)
        return (outputs.clip(0) if self.schema.nonnegative else outputs)[:, 0], failed

    def extras(self, rows: pd.DataFrame) -> dict[str, Any]:
        truth, guess = self.arrays(rows)
        bands = hit_bands(truth, guess, self.hit_absolute)
        return {"hit_bands": {name: float(np.mean(bands == i)) for i, name in enumerate(BANDS)}}

    def miss(self, rows: pd.DataFrame) -> np.ndarray:
        truth, guess = self.arrays(rows)
        return np.abs(guess - truth)

    def chart(self, rows: pd.DataFrame, title: str) -> Any:
        from bakeoff.tasks import charts

        return charts.regression_chart(self, rows, title)


def metrics(nonnegative: bool, hit_absolute: Sequence[float] | None) -> dict[str, Metric]:
    def hit_rate(truth: np.ndarray, guess: np.ndarray) -> Estimate:
        return mean_of(hit_bands(truth, guess, hit_absolute) == 0)

    return {
        "mae": Metric(mae),
        **({"rmsle": Metric(rmsle)} if nonnegative else {}),
        "rmse": Metric(rmse),
        "r2": Metric(r2, higher_is_better=True),
        "hit_rate": Metric(hit_rate, higher_is_better=True, is_share=True),
    }


def mae(truth: np.ndarray, guess: np.ndarray) -> Estimate:
    return mean_of(np.abs(guess - truth))


def rmse(truth: np.ndarray, guess: np.ndarray) -> Estimate:
    square, influence = mean_of((guess - truth) ** 2)
    return Estimate(square**0.5, influence / (2 * square**0.5 or 1))


def rmsle(truth: np.ndarray, guess: np.ndarray) -> Estimate:
    """NaN if a true value is negative."""
    return rmse(np.log1p(np.where(truth < 0, np.nan, truth)), np.log1p(guess))


def r2(truth: np.ndarray, guess: np.ndarray) -> Estimate:
    """NaN if all true values are equal."""
    error, spread = mean_of((guess - truth) ** 2), mean_of((truth - truth.mean()) ** 2)
    variance = spread.value if np.ptp(truth) else np.nan
    ratio = error.value / variance
    return Estimate(1 - ratio, (ratio * spread.influence - error.influence) / variance)


def hit_bands(truth: np.ndarray, guess: np.ndarray, absolute: Sequence[float] | None) -> np.ndarray:
    """Each row's position in BANDS."""
    error = np.abs(guess - truth)
    within = [
        # The factor keeps an error of exactly 20% out, however its floats round.
        (error < np.maximum(share * np.abs(truth), amount) * (1 - 1e-12)) | (error == 0)
        for share, amount in zip(RELATIVE_LIMITS, absolute or (0, 0), strict=True)
    ]
    return np.select(within, [0, 1], 2)
