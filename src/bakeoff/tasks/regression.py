"""Metrics for predicting a quantity."""

from collections.abc import Sequence

import numpy as np

from bakeoff.tasks.metric import Estimate, Metric, mean_of

BANDS = ("green", "orange", "red")
RELATIVE_LIMITS = (0.2, 0.4)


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
