"""What `hybrid` weighs: each a number for an item, or for a user and an item."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from bakeoff.models.recommending.base import Learner, Ratings, totals
from bakeoff.models.recommending.names import Words

# Ratings of the usual kind that are added to an item's own, and to its neighbours'.
SMOOTHING, NEIGHBOUR_SMOOTHING = 5, 2


class Signals:
    def __init__(
        self, ratings: Ratings, names: Sequence[str], members: dict[str, Learner], fame: np.ndarray | None
    ) -> None:
        self.members, self.fame = members, fame
        self.likes, self.dislikes = (side[:, :-1] for side in (ratings.likes, ratings.dislikes))
        self.names = list(names)
        likes, dislikes = totals(self.likes), totals(self.dislikes)
        rated = likes + dislikes
        facts = np.c_[_odds(likes, dislikes), np.log1p(likes)]
        self.words = Words(names, facts, (rated + 0.1) / (rated + SMOOTHING))

    def add_items(self, names: Sequence[str], fame: np.ndarray | None) -> None:
        self.names += names
        self.words.add(names)
        self.fame = None if fame is None else np.r_[self.fame, fame]
        for side in (self.likes, self.dislikes):
            side.resize(side.shape[0], len(self.names))

    def of_items(self) -> dict[str, np.ndarray]:
        likes, dislikes = totals(self.likes), totals(self.dislikes)
        # A name counts for less as an item's own ratings come in.
        doubt = SMOOTHING / (likes + dislikes + SMOOTHING)
        guesses = self.words.guesses()
        signals = {
            "like_rate": _odds(likes, dislikes),
            "popularity": np.log1p(likes),
            "few dislikes": -np.log1p(dislikes),
            "unrated": -1.0 * (likes + dislikes == 0),
            "name's like rate": doubt * (guesses[:, 0] - guesses[:, 0].mean()),
            "name's popularity": doubt * (guesses[:, 1] - guesses[:, 1].mean()),
        }
        if self.fame is not None:
            named = np.isfinite(self.fame)
            fame = np.where(named, self.fame - self.fame[named].mean(), 0)
            lengths = np.array([len(name) for name in self.names], float)
            slope = np.polyfit(lengths[named], fame[named], 1)
            signals["lm_zeroshot"] = doubt * fame
            signals["lm_zeroshot for its length"] = doubt * named * (fame - np.polyval(slope, lengths))
        return signals

    def of_users(self, histories: sparse.csr_matrix) -> Iterator[tuple[str, np.ndarray]]:
        """`histories` has a column for each item, and each signal is of its shape."""
        likes, dislikes = totals(self.likes), totals(self.dislikes)
        shared = (histories @ self.likes.T).toarray()
        for name, power in (("near", 1), ("nearest", 3)):
            near = (shared / np.sqrt(self.likes.getnnz(1).clip(1), dtype=np.float32)) ** power
            # Scaled so that the weights sum to the number of users that they amount to.
            near *= near.sum(1, keepdims=True) / (near**2).sum(1, keepdims=True).clip(1e-30)
            up, down = ((side.T @ near.T).T for side in (self.likes, self.dislikes))
            rate = _rate(likes, dislikes)
            prior = NEIGHBOUR_SMOOTHING
            yield f"{name} users' odds", np.log((up / rate + prior) / (down / (1 - rate) + prior))
            share = (likes + 0.5) / (self.likes.shape[0] + 1)
            yield f"{name} users' likes", np.log((up / share + prior / share) / (near.sum(1, keepdims=True) + prior / share))
        for name, member in self.members.items():
            scores = member.wide_scores(histories)
            centred = scores - scores.mean(1, keepdims=True)
            scaled = centred / centred.std(1, keepdims=True).clip(1e-12)
            yield name, scaled
            yield f"{name}, flattened", np.arcsinh(scaled)
        yield "like the history's names", self.words.likeness(histories)


def _rate(likes: np.ndarray, dislikes: np.ndarray) -> np.ndarray:
    usual = (likes.sum() + 1) / (likes.sum() + dislikes.sum() + 2)
    return (likes + SMOOTHING * usual) / (likes + dislikes + SMOOTHING)


def _odds(likes: np.ndarray, dislikes: np.ndarray) -> np.ndarray:
    rate = _rate(likes.astype(float), dislikes.astype(float))
    return np.log(rate / (1 - rate))
