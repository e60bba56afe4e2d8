"""What `hybrid` weighs: each is a number for an item, or for a user and an item. More is better."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from bakeoff.models.recommending.base import Learner, Training, totals
from bakeoff.models.recommending.names import Words

# Ratings of the usual kind that are added to an item's own.
SMOOTHING = 5


class Signals:
    def __init__(
        self, ratings: Training, names: Sequence[str], members: dict[str, Learner], fame: np.ndarray
    ) -> None:
        """`fame` is a language model's score for each name, or not finite."""
        self.members, self.fame = members, fame
        self.likes, dislikes, stars = (
            m[:, :-1] for m in (ratings.likes, ratings.dislikes, ratings.stars)
        )
        self.counts = np.array([totals(self.likes), totals(dislikes)])
        rated = self.counts.sum(0)
        self.words = Words(
            names,
            np.c_[self._odds(), np.log1p(self.counts[0])],
            (rated + 0.1) / (rated + SMOOTHING),
        )

        # Each rating against its user's mean, in units that suit any scale.
        above, sizes = stars.copy(), np.diff(stars.indptr)
        above.data -= (np.asarray(stars.sum(1))[:, 0] / sizes.clip(1)).repeat(sizes)
        above.data /= above.data.std() or 1
        loved = stars.copy()
        loved.data = (stars.data >= stars.data.max() - np.ptp(stars.data) / 8).astype(np.float32)
        self.opinions = np.array([totals(above), totals(loved)])
        # Users by items, with items of about unit length, so that their products are cosines.
        self.above = _unit_items(above, 8)
        damped = sparse.diags(self.likes.getnnz(1).clip(1) ** -0.25, dtype=np.float32) @ self.likes
        self.liked = _unit_items(damped, 0.3)

    def add_items(self, names: Sequence[str], fame: np.ndarray) -> None:
        self.words.add(names)
        self.fame = np.r_[self.fame, fame]
        self.counts, self.opinions = (
            np.pad(m, [(0, 0), (0, len(names))]) for m in (self.counts, self.opinions)
        )
        for users in (self.likes, self.above, self.liked):
            users.resize(users.shape[0], len(self.fame))

    def of_items(self) -> dict[str, np.ndarray]:
        (likes, dislikes), rated = self.counts, self.counts.sum(0)
        # A name counts for less as an item's own ratings come in.
        doubt = SMOOTHING / (rated + SMOOTHING)
        guesses, read = self.words.guesses(), np.isfinite(self.fame)
        return {
            "like_rate": self._odds(),
            "popularity": np.log1p(likes),
            "few dislikes": -np.log1p(dislikes),
            "rated at all": np.sign(rated),
            "rated above its users' means": self.opinions[0] / (rated + SMOOTHING),
            "top ratings": np.log1p(self.opinions[1]),
            "like rate of its words": doubt * guesses[:, 0],
            "popularity of its words": doubt * guesses[:, 1],
            "lm_zeroshot": doubt * np.where(read, self.fame, 0),
        }

    def of_users(self, histories: sparse.csr_matrix) -> Iterator[tuple[str, np.ndarray]]:
        """`histories` has a column for each item, and each signal is of its shape."""
        for name, member in self.members.items():
            scores = member.wide_scores(histories)
            centred = scores - scores.mean(1, keepdims=True)
            scaled = centred / centred.std(1, keepdims=True).clip(1e-12)
            yield name, scaled
            yield f"{name}, flattened", np.arcsinh(scaled)

        mean = sparse.diags(1 / histories.getnnz(1).clip(1), dtype=np.float32) @ histories
        yield "named like the history", self.words.likeness(mean)
        yield "rated like the history", (mean @ self.above.T).toarray() @ self.above
        near = (mean @ self.liked.T).toarray()
        yield "liked with the history", (near - near.mean(1, keepdims=True)) @ self.liked

        near = (histories @ self.likes.T).toarray() / np.sqrt(
            self.likes.getnnz(1).clip(1), dtype=np.float32
        )
        # The weights now sum to the number of users that they amount to.
        near *= near.sum(1, keepdims=True) / (near**2).sum(1, keepdims=True).clip(1e-30)
        share = (self.counts[0] + 0.5) / (self.likes.shape[0] + 1)
        expected = near.sum(1, keepdims=True) * share
        yield "neighbours' extra likes", np.log((near @ self.likes + 2) / (expected + 2))

    def _odds(self) -> np.ndarray:
        """The log odds of a like, against an average item's."""
        likes, dislikes = self.counts.astype(float)
        usual = (likes.sum() + 1) / (self.counts.sum() + 2)
        return np.log((likes / usual + SMOOTHING) / (dislikes / (1 - usual) + SMOOTHING))


def _unit_items(users: sparse.csr_matrix, smoothing: float) -> sparse.csr_matrix:
    return (users @ sparse.diags((totals(users.power(2)) + smoothing) ** -0.5)).tocsr()
