"""`popularity` and `like_rate`: the same list for everyone."""

from typing import Any

import numpy as np
from scipy import sparse

from bakeoff.errors import require_positive
from bakeoff.models.recommending.base import Learner, Training, choices, totals


class Popularity(Learner):
    """How many training users liked the item."""

    def learn(self, ratings: Training) -> dict[str, Any]:
        self.values = totals(ratings.likes)
        return {}

    def scores(self, histories: sparse.csr_matrix) -> np.ndarray:
        return np.broadcast_to(self.values, histories.shape)


class LikeRate(Popularity):
    """The share of likes, as if `smoothing` more users had rated the item like an average one."""

    def __init__(self, *, smoothing: float | str) -> None:
        require_positive("model", float, "auto", smoothing=smoothing)
        self.smoothing = smoothing

    def learn(self, ratings: Training) -> dict[str, Any]:
        likes, dislikes = (totals(side).astype(float) for side in (ratings.likes, ratings.dislikes))
        # Below 1 even with no dislikes, so that more likes still rank higher.
        usual = (likes.sum() + 1) / (likes.sum() + dislikes.sum() + 2)

        def adopt(users: float) -> None:
            self.values = (likes + users * usual) / (likes + dislikes + users)

        return {"smoothing": ratings.best(self, choices(self.smoothing, (1, 5, 25, 125)), adopt)}
