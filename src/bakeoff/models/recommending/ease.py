"""`ease`: each item as a ridge regression on the others (Steck, 2019)."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from bakeoff.errors import require_positive
from bakeoff.models.recommending.base import Learner, Training, choices, totals

# Popularity, weighted by this, orders the items that the regression can't tell apart.
TIE_BREAK = 1e-7


class Ease(Learner):
    """With X = USVᵀ and M = V S²/(S² + λ) Vᵀ, item i's weight for item j is Mij / (1 - Mjj).

    So one decomposition, on the shorter side of X, serves every λ.
    """

    def __init__(self, *, regularisation: float | str, max_items: int) -> None:
        require_positive("model", float, "auto", regularisation=regularisation)
        require_positive("model", max_items=max_items)
        self.regularisation, self.max_items = regularisation, max_items

    def learn(self, ratings: Training) -> dict[str, Any]:
        counts = totals(ratings.likes)
        self.popularity = TIE_BREAK * counts / max(counts.max(), 1)
        most = min(self.max_items, int(np.count_nonzero(counts)) or 1)
        self.modelled = np.sort(np.argsort(-counts, kind="stable")[:most])
        squares, self.axes = _decompose(ratings.likes[:, self.modelled])

        def adopt(strength: float) -> None:
            self.kept = squares / (squares + np.float32(strength))
            self.scale = 1 / (1 - np.einsum("ik,ik,k->i", self.axes, self.axes, self.kept))

        usual = choices(self.regularisation, (10, 50, 250, 1250, 6250, 31250))
        return {"regularisation": ratings.best(self, usual, adopt), "modelled_items": most}

    def scores(self, histories: sparse.csr_matrix) -> np.ndarray:
        scores = np.tile(self.popularity, (histories.shape[0], 1))
        tastes = histories[:, self.modelled] @ self.axes * self.kept
        scores[:, self.modelled] += tastes @ self.axes.T * self.scale
        return scores


def _decompose(likes: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values, and the items' singular vectors."""
    few_users = likes.shape[0] < likes.shape[1]
    gram = (likes @ likes.T if few_users else likes.T @ likes).toarray()
    squares, vectors = linalg.eigh(gram, overwrite_a=True, driver="evd")
    real = squares > 1e-3
    squares, vectors = squares[real], vectors[:, real]
    return squares, np.ascontiguousarray(
        likes.T @ (vectors / squares**0.5) if few_users else vectors
    )
