"""Exact kernel ridge regression on as many rows as one matrix can hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from bakeoff.models.classical.kernels import (
    LEVELS,
    NEIGHBOURS,
    Points,
    Products,
    closeness,
    nearest,
    neighbour_hints,
)

CHUNK_ROWS, BROAD_TOPICS, TOPICS = 1000, 30, 150


class KernelBlock:
    """A guess is the targets, then what the row's neighbours say of the last of them."""

    def __init__(self, points: Points, targets: np.ndarray, sharpness: float) -> None:
        words = points.words
        # As plain arrays: skops would spend minutes compressing a large sparse matrix.
        self.words = [words.data, words.indices, words.indptr, words.shape[1]]
        self.numbers, self.gaps, self.categories = points[1:]
        self.sharpness, self.mean, self.values = sharpness, targets.mean(0), targets[:, -1].copy()

    def kernel(self, units: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Among the block's own rows; and what each one's neighbours say."""
        points = self._points()
        products = Products(points.words)
        words = np.empty((len(units), len(units)), np.float32)
        for rows in _chunks(len(units)):
            words[rows] = products(points.words[rows])
        # Topics bring together rows with related words, though they share none.
        # A new row has no copy among these, so theirs must not shape their topics.
        copies = np.nonzero(units[:, None] == units)
        with_copies, words[copies] = words[copies], 0
        self.basis = np.zeros((len(units), 0), np.float32)
        if words.any():
            axes, sizes, _ = randomized_svd(words, TOPICS, n_iter=2, random_state=0)
            self.basis = axes[:, 1:] / sizes[1:].clip(sizes[0] * 1e-3) ** 0.75
        self.topics = words @ self.basis
        words[copies], hints = with_copies, []
        for rows in _chunks(len(units)):
            strangers = units[rows, None] != units
            words[rows], found = self._combine(
                points.take(rows), words[rows], self.topics[rows], strangers
            )
            hints.append(found)
        return words, hints

    def learn(self, targets: np.ndarray, units: np.ndarray, noise: float) -> np.ndarray:
        """Returns each row's guess as the block would make it without the row's unit."""
        kernel, hints = self.kernel(units)
        self.weights, misses = solve(kernel, targets - self.mean, units, noise)
        return _joined(targets - misses, np.concatenate(hints))

    def guess(self, points: Points) -> np.ndarray:
        products, guesses = Products(self._points().words), []
        for rows in _chunks(len(points.numbers)):
            words = products(points.words[rows])
            kernel, hints = self._combine(points.take(rows), words, words @ self.basis, 1)
            guesses.append(_joined(kernel.astype(float) @ self.weights + self.mean, hints))
        return np.concatenate(guesses)

    def _points(self) -> Points:
        *arrays, width = self.words
        words = sparse.csr_matrix(tuple(arrays), (len(self.numbers), width))
        return Points(words, self.numbers, self.gaps, self.categories)

    def _combine(
        self, points: Points, words: np.ndarray, topics: np.ndarray, allowed: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows are alike in their words, topics, categories and gaps; and much more so if their
        numbers are close too."""
        close = closeness(points.numbers, self.numbers, self.sharpness)
        kind = np.full_like(close, 0.15)
        if self.gaps.size:
            kind += 0.15 * closeness(points.gaps, self.gaps)
        if self.categories.nnz:
            kind += 0.2 * Products(self.categories)(points.categories)
        for count in (BROAD_TOPICS, TOPICS) if self.basis.size else ():
            kind += 0.15 * closeness(
                normalize(topics[:, :count]), normalize(self.topics[:, :count])
            )
        kind += 0.5 * words
        views = [kind * close, words] if points.words.shape[1] else [close]
        found = [nearest(view * allowed, NEIGHBOURS) for view in views]
        hints = np.stack([neighbour_hints(*each, self.values) for each in found], 1)
        return kind * (close + 0.4) + (0.2 * points.numbers) @ self.numbers.T, hints


def solve(
    kernel: np.ndarray, targets: np.ndarray, units: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' weights, and by how much each row is missed when its unit is left out.

    Overwrites `kernel`.
    """
    kernel[np.diag_indices_from(kernel)] += noise
    factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    root = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)[0]  # inverse = root.T @ root
    weights = root.T @ (root @ targets)
    misses = weights / np.einsum("ij,ij->j", root, root)[:, None]
    for rows in pd.Series(units).groupby(units).indices.values():
        if len(rows) > 1:
            columns = root[:, rows]
            misses[rows] = np.linalg.solve(columns.T @ columns, weights[rows])
    return weights, misses


def _joined(guess: np.ndarray, hints: np.ndarray) -> np.ndarray:
    hints[:, :, :LEVELS] -= guess[:, -1, None, None]
    return np.c_[guess, hints.reshape(len(guess), -1)]


def _chunks(rows: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS))
