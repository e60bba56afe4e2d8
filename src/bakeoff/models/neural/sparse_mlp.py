"""`model=sparse_mlp`: small networks on sparse n-grams. They predict without torch."""

import time
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr, softmax

from bakeoff.errors import require_positive, require_share
from bakeoff.features.parts import Parts
from bakeoff.models.on_parts import OnParts
from bakeoff.training.context import FitContext

BINS, CATEGORY_WEIGHT = 32, 0.3


class SparseMLP(OnParts):
    """For a value, a network gives a distribution over bins and a plain estimate beside it."""

    def __init__(
        self,
        *,
        networks: int,
        hidden: int,
        max_features: int,
        epochs: int | str,
        batch_size: int,
        learning_rate: float,
        ngram_learning_rate: float,
        dropout: float,
        ngram_dropout: float,
    ) -> None:
        sizes = {"hidden": hidden, "batch_size": batch_size}
        rates = {"learning_rate": learning_rate, "ngram_learning_rate": ngram_learning_rate}
        shares = {"dropout": dropout, "ngram_dropout": ngram_dropout}
        require_positive("model", networks=networks, max_features=max_features, **sizes)
        require_positive("model", int, "auto", epochs=epochs)
        require_positive("model", float, **rates)
        require_share("model", **shares)
        self.max_features, self._count, self._epochs = max_features, networks, epochs
        self._settings: dict[str, Any] = sizes | rates | shares

    def learn(
        self,
        parts: Parts,
        y: np.ndarray,
        units: np.ndarray,
        folds: np.ndarray | None,
        context: FitContext,
    ) -> np.ndarray:
        """With folds, there is a network for each."""
        from bakeoff.models.neural.sparse_training import Recipe, train_network

        targets = self._targets(y, context)
        shares, values = (targets, None) if self.schema.classes else self._binned(targets[:, 0])
        self.gappy = np.flatnonzero(np.isnan(parts.numbers).any(0))
        self.gap_shares = np.isnan(parts.numbers[:, self.gappy]).mean(0, np.float32)
        sparse_rows, dense = partial(self._sparse, parts), self._dense(parts)
        recipe = Recipe(epochs=self._epochs_for(parts), **self._settings)
        count = self._count if folds is None else int(folds.max()) + 1
        self.networks, held_out = [], np.zeros((len(y), shares.shape[1] + 1), np.float32)
        for at in range(count):
            held = np.zeros(len(y), bool) if folds is None else folds == at
            deadline = time.perf_counter() + context.seconds_left / (count - at + 0.2)
            rows, seed = np.flatnonzero(~held), [context.seed, at]
            self.networks.append(
                train_network(sparse_rows, dense, shares, values, rows, recipe, seed, deadline)
            )
            if time.perf_counter() >= deadline:
                context.details["cut_short"] = True
            held_out[held] = forward(self.networks[-1], sparse_rows(held), dense[held])
        return self._read(held_out)

    def guess(self, parts: Parts) -> np.ndarray:
        x, dense = self._sparse(parts, slice(None)), self._dense(parts)
        return self._read(np.mean([forward(network, x, dense) for network in self.networks], 0))

    def _epochs_for(self, parts: Parts) -> int:
        if isinstance(self._epochs, int):
            return self._epochs
        # N-grams are soon learnt by heart; numbers alone take many more steps.
        steps = 260 if parts.words.shape[1] else 2500
        return int(np.clip(round(steps * self._settings["batch_size"] / len(parts)), 3, 40))

    def _sparse(self, parts: Parts, rows: Any) -> Any:
        """For some rows at a time, as a copy for all could take gigabytes."""
        if not parts.words.shape[1]:
            return parts.one_hot[rows] * CATEGORY_WEIGHT
        words = parts.words[rows][:, : self.max_features]
        return sparse.hstack([words, parts.one_hot[rows] * CATEGORY_WEIGHT], "csr")

    def _dense(self, parts: Parts) -> np.ndarray:
        gaps = np.isnan(parts.numbers[:, self.gappy]) - self.gap_shares
        return np.c_[np.nan_to_num(parts.numbers), gaps, np.ones(len(parts), np.float32)]

    def _binned(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value, spread over the bins around it. Bins are narrower where values crowd."""
        steps = np.linspace(0, 1, BINS + 1)
        self.edges = 0.7 * np.quantile(values, steps) + 0.3 * (
            values.min() + steps * np.ptp(values)
        )
        place = np.interp(values, self.edges, np.arange(BINS + 1))
        below = ndtr(np.arange(1, BINS) - place[:, None])
        return np.diff(below, prepend=0, append=1).astype(np.float32), values

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        shares, estimate = outputs[:, :-1].astype(float), outputs[:, -1]
        if self.schema.classes:
            return shares / shares.sum(1, keepdims=True).clip(1e-30)
        low, median, high = (quantile(shares, self.edges, level) for level in (0.2, 0.5, 0.8))
        centre = estimate if self.wants_mean else (median + estimate) / 2
        return np.c_[self.scale.back(centre), np.c_[low, median, high] - centre[:, None]]


def forward(weights: list[np.ndarray], x: Any, dense: np.ndarray) -> np.ndarray:
    """The shares of the bins or classes, then the plain estimate."""
    ngrams, first, second, second_bias, last, last_bias = weights
    # The largest weights are stored in half precision, and only the rows in use are widened.
    used = np.flatnonzero(np.bincount(x.indices, minlength=x.shape[1]))
    hidden = (x[:, used] @ ngrams[used].astype(np.float32) + dense @ first).clip(0)
    outputs = (hidden @ second + second_bias).clip(0) @ last + last_bias
    return np.c_[softmax(outputs[:, :-1], axis=1), outputs[:, -1]]


def quantile(shares: np.ndarray, edges: np.ndarray, level: float) -> np.ndarray:
    """Of each row's histogram: every bin adds as much of its width as lies below the level."""
    below = shares.cumsum(1) - shares
    return edges[0] + ((level - below) / shares.clip(1e-12)).clip(0, 1) @ np.diff(edges)
