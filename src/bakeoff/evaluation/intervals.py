"""95% intervals from per-row influences, summed over each independent unit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from bakeoff.tasks.metric import Estimate, Metric

LEVEL = 0.95
DRAWS = 20_000
# By simulation, widening for heavy tails past this adds more width than coverage.
MOST_T = 2.4


def interval(estimate: Estimate, metric: Metric, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval for a share; otherwise Student's, allowing for heavy tails and for skew."""
    value, parts = estimate.value, _by_unit([estimate], units)[0]
    n = len(parts)
    error = np.sqrt(parts @ parts * n / max(n - 1, 1))
    t = stdtrit(max(n - 1, 1), (1 + LEVEL) / 2)
    # Wilson's interval is already right for a count of successes, however rare.
    if error and not (metric.is_share and len(np.unique(estimate.influence)) <= 2):
        t = max(t, min(_heavy_tailed_t(parts / error), MOST_T))
    if metric.is_share and (error > 1e-12 or value in (0, 1)):
        # t² over the number of coin flips that would give this error.
        k = t**2 * (error**2 / (value * (1 - value)) if 0 < value < 1 else 1 / n)
        half = np.sqrt(k * value * (1 - value) + k**2 / 4)
        low, high = (np.array([-half, half]) + value + k / 2) / (1 + k)
        return float(max(low, 0)), float(min(high, 1))
    if error <= 1e-12 * abs(value):
        return value, value
    # Hall's correction, by the skew of the estimate. Past 0.3 the correction overshoots.
    skew = np.clip((parts**3).sum() / error**3, -0.3, 0.3)
    ends = np.array([t, -t])
    if abs(skew) > 1e-6:
        ends = 3 / skew * (np.cbrt(1 + skew * (ends - skew / 6)) - 1)
    low, high = value - error * ends
    # Losses can't be negative, and R² can't pass 1.
    return (
        (float(low), float(min(high, 1)))
        if metric.higher_is_better
        else (max(0.0, float(low)), float(high))
    )


def paired_margins(estimates: Sequence[Estimate], units: np.ndarray) -> np.ndarray:
    """The ± on the difference of every pair, (models, models), holding for all pairs at once.

    The leader is picked on these same rows, so a margin for one pair alone would flatter it.
    """
    parts = _by_unit(estimates, units)
    n = parts.shape[1]
    covariance = parts @ parts.T * n / max(n - 1, 1)
    variance = covariance.diagonal()
    errors = np.sqrt((variance[:, None] + variance - 2 * covariance).clip(0))
    differ = errors > 1e-6 * np.sqrt(variance.max())
    draws = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(parts)), covariance, DRAWS, check_valid="ignore"
    )
    largest = np.zeros(DRAWS)
    for i in range(len(parts)):
        if (others := np.flatnonzero(differ[i, :i])).size:
            gaps = np.abs(draws[:, others] - draws[:, [i]]) / errors[i, others]
            largest = np.maximum(largest, gaps.max(1))
    return stdtrit(max(n - 1, 1), ndtr(np.quantile(largest, LEVEL))) * errors * differ


def _heavy_tailed_t(parts: np.ndarray) -> float:
    """With Satterthwaite's degrees of freedom: a variance that a few units make up is unsure."""
    squares = parts**2
    freedom = 2 * squares.sum() ** 2 / max(len(parts) * squares.var(), 1e-12)
    return stdtrit(freedom, (1 + LEVEL) / 2)


def _by_unit(estimates: Sequence[Estimate], units: np.ndarray) -> np.ndarray:
    unit = np.unique(units, return_inverse=True)[1]
    return np.stack([np.bincount(unit, estimate.influence) for estimate in estimates])
