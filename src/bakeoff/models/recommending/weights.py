"""Fits the weights of signals that rank lists."""

import numpy as np
import pandas as pd
from scipy import optimize


def fit_weights(table: pd.DataFrame, ridge: float) -> tuple[dict[str, float], dict[str, float]]:
    """By the softmax loss over each list. None is negative, which few users would overfit.

    `table` is indexed by list and by whether the row is liked.
    Returns them, and each signal's share of their total once all are on one scale.
    """
    lists, liked = (table.index.get_level_values(i).to_numpy() for i in (0, 1))
    signals = (table - table.groupby(lists).transform("mean")).to_numpy(float)
    spread = np.where(signals.std(0) > 1e-6, signals.std(0), np.inf)
    signals, starts = signals / spread, np.flatnonzero(np.diff(lists, prepend=-1))
    found = np.bincount(lists, liked)
    counted = (found > 0) / (np.count_nonzero(found) or 1)
    wanted = liked * (counted / found.clip(1))[lists] @ signals

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = signals @ weights
        norms = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - norms[lists]) * counted[lists] @ signals
        value = counted @ norms - wanted @ weights + ridge * weights @ weights / 2
        return value, expected - wanted + ridge * weights

    size = signals.shape[1]
    weights = optimize.minimize(loss, np.zeros(size), jac=True, bounds=[(0, None)] * size).x
    shares = pd.Series(weights / (weights.sum() or 1), table.columns).round(3)
    shown = shares[shares > 0].sort_values(ascending=False)
    return dict(zip(table.columns, (weights / spread).tolist(), strict=True)), shown.to_dict()
