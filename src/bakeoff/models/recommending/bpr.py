"""`bpr`: matrix factorisation by Bayesian personalised ranking, from the `implicit` library."""

from typing import Any

import numpy as np
from scipy import sparse

from bakeoff.errors import require_positive
from bakeoff.models.recommending.base import Learner, Training, choices, totals

STEPS = (0, 0.25, 1, 4, 16, 64)


class Bpr(Learner):
    """A new user starts as the average one, and takes one step down BPR's gradient for the history.

    That is towards its items and away from the average liked item. Validation sets the length.
    """

    def __init__(
        self, *, factors: int, iterations: int, learning_rate: float, regularisation: float | str
    ) -> None:
        require_positive("model", factors=factors, iterations=iterations)
        require_positive("model", float, learning_rate=learning_rate)
        require_positive("model", float, "auto", regularisation=regularisation)
        self.settings = {
            "factors": factors,
            "iterations": iterations,
            "learning_rate": learning_rate,
        }
        self.regularisation = regularisation

    def learn(self, ratings: Training) -> dict[str, Any]:
        from implicit.cpu.bpr import BayesianPersonalizedRanking

        counts, fits = totals(ratings.likes), {}
        self.unseen = counts == 0
        for strength in choices(self.regularisation, (0.01, 0.1)):
            # More threads would race, and no two fits would agree.
            fits[strength] = BayesianPersonalizedRanking(
                **self.settings,
                regularization=strength,
                num_threads=1,
                random_state=ratings.context.seed,
            )
            fits[strength].fit(ratings.likes, show_progress=False)

        def adopt(option: tuple[float, float]) -> None:
            fit, self.step = fits[option[0]], option[1]
            self.factors, self.average = fit.item_factors, fit.user_factors.mean(0)
            self.centre = counts @ self.factors / max(counts.sum(), 1)

        chosen = ratings.best(
            self, [(strength, step) for strength in fits for step in STEPS], adopt
        )
        return dict(zip(("regularisation", "step"), chosen, strict=True))

    def scores(self, histories: sparse.csr_matrix) -> np.ndarray:
        known = (histories @ ~self.unseen)[:, None]
        towards = (histories @ self.factors - known * self.centre) / known.clip(1)
        towards[:, -1] = 0  # the last factor is the item's bias, whose weight stays 1
        scores = (self.average + self.step * towards) @ self.factors.T
        return np.where(self.unseen, scores.min(1, keepdims=True) - 1e-3, scores)
