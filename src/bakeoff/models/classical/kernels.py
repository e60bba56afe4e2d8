"""How alike two sets of rows are, and what a row's nearest neighbours say about it."""

from typing import Any, NamedTuple

import numpy as np

from bakeoff.features.parts import Parts, relevance

NEIGHBOURS, LEVELS, MOST_NUMBERS = 10, 5, 100
# An n-gram in more than this share of the rows is quicker to multiply densely.
COMMON = 0.02


class Points(NamedTuple):
    """Rows as the kernel sees them. Numbers and categories are weighted by their relevance."""

    words: Any
    numbers: np.ndarray
    gaps: np.ndarray  # which numbers are missing
    categories: Any

    def take(self, rows: Any) -> Points:
        return Points(*(part[rows] for part in self))


class Weighing:
    """Distance counts each column by how much it tells of the targets."""

    def __init__(self, parts: Parts, targets: np.ndarray) -> None:
        numbers, categories = relevance(parts, targets)
        self.kept = np.argsort(-numbers, kind="stable")[:MOST_NUMBERS]
        kept = parts.numbers[:, self.kept]
        spread = numbers[self.kept] @ np.nan_to_num(kept).var(0)
        self.number_weights = np.sqrt(numbers[self.kept] / (spread or 1))
        self.gappy = np.flatnonzero(np.isnan(parts.numbers).any(0))
        self.gap_weight = float(max(4 * np.isnan(parts.numbers).var(0).sum(), 1) ** -0.5)
        self.category_weights = np.sqrt(categories / categories.sum())

    def points(self, parts: Parts) -> Points:
        categories = parts.one_hot.sorted_indices()
        categories.data = self.category_weights[np.nonzero(parts.codes)[1]]
        return Points(
            parts.words,
            np.nan_to_num(parts.numbers[:, self.kept]) * self.number_weights,
            np.isnan(parts.numbers[:, self.gappy]) * np.float32(self.gap_weight),
            categories,
        )


class Products:
    """Dot products of sparse rows with the rows of `known`."""

    def __init__(self, known: Any) -> None:
        self.common = np.bincount(known.indices, minlength=known.shape[1]) > COMMON * known.shape[0]
        self.dense, self.rare = known[:, self.common].toarray().T, known[:, ~self.common].T.tocsr()

    def __call__(self, rows: Any) -> np.ndarray:
        products = rows[:, self.common].toarray() @ self.dense
        if self.rare.nnz:
            products += (rows[:, ~self.common] @ self.rare).toarray()
        return products


def closeness(a: np.ndarray, b: np.ndarray, sharpness: float = 1.0) -> np.ndarray:
    """exp(-sharpness * squared distance), for every row of `a` with every row of `b`."""
    exponent = (2 * sharpness * a) @ b.T
    exponent -= sharpness * (a * a).sum(1)[:, None]
    exponent -= sharpness * (b * b).sum(1)
    return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)


def nearest(similarity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most similar columns, best first, and their similarities."""
    count = min(count, similarity.shape[1])
    at = np.argpartition(similarity, -count, axis=1)[:, -count:]
    values = np.take_along_axis(similarity, at, 1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(at, order, 1), np.take_along_axis(values, order, 1)


def neighbour_hints(at: np.ndarray, near: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From `nearest`: LEVELS summaries of the neighbours' values, then how near they are."""
    weights = near.clip(0) ** 3
    # A neighbour that is ruled out, at 0, must not show its value.
    found = np.where(near > 0, values[at], values.mean())
    mean = (weights * found).sum(1) / weights.sum(1).clip(1e-30)
    quantiles = np.quantile(found, [0.2, 0.5, 0.8], axis=1).T
    return np.c_[mean, found[:, 0], quantiles, near[:, 0], near.mean(1)]


def widest_direction(points: Any) -> np.ndarray:
    """The first principal axis of sparse rows, by power iteration."""
    direction = np.random.default_rng(0).normal(size=points.shape[1])
    for _ in range(20):
        along = points @ direction
        direction = points.T @ (along - along.mean())
        direction /= np.linalg.norm(direction) or 1
    return direction
