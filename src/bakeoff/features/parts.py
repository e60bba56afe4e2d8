"""All that can be read from a row without its label, so that models and folds can share it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from bakeoff.features.attributes import Attributes
from bakeoff.features.measures import Measures
from bakeoff.features.ngram_blocks import NgramBlocks
from bakeoff.schema import Schema, Split

KNOTS, RELEVANCE_ROWS = 200, 20_000


@dataclass(frozen=True)
class Parts:
    table: pd.DataFrame  # the inputs, and a column for each measure parsed from them
    words: Any  # sparse TF-IDF, the commonest n-grams first
    numbers: np.ndarray  # as normal scores of their training ranks; NaN for missing
    codes: np.ndarray  # of categories; 0 for one that is rare or new
    one_hot: Any  # the same, sparse

    def __len__(self) -> int:
        return len(self.table)


class PartsReader:
    def __init__(self, *, words: bool = True) -> None:
        self.ngrams = NgramBlocks() if words else None
        self.attributes = Attributes(json_fields=True)

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Parts:
        self.measures = Measures(train.inputs, schema)
        encoded = self.attributes.fit_transform(train, schema, seed)
        measured = self.measures.numbers(train.inputs)
        self.knots = [_knots(column) for column in np.c_[encoded.numbers, measured].T]
        words = self.ngrams.fit_transform(train.inputs, schema) if self.ngrams else None
        return self._parts(train.inputs, encoded, measured, words)

    def transform(self, inputs: pd.DataFrame) -> Parts:
        words = self.ngrams.transform(inputs) if self.ngrams else None
        encoded = self.attributes.transform(inputs)
        return self._parts(inputs, encoded, self.measures.numbers(inputs), words)

    def _parts(
        self, inputs: pd.DataFrame, encoded: Any, measured: pd.DataFrame, words: Any
    ) -> Parts:
        raw, codes = np.c_[encoded.numbers, measured], encoded.codes.to_numpy(np.int32)
        numbers = np.empty(raw.shape, np.float32)
        for at, knots in enumerate(self.knots):
            numbers[:, at] = np.where(np.isnan(raw[:, at]), np.nan, np.interp(raw[:, at], *knots))
        nothing = sparse.csr_matrix((len(inputs), 0), dtype=np.float32)
        one_hot = [
            sparse.eye(len(known) + 1, format="csr", dtype=np.float32)[codes[:, at], 1:]
            for at, known in enumerate(self.attributes.categories.values())
        ]
        return Parts(
            pd.concat([inputs, measured.astype(float).add_prefix("parsed: ")], axis=1),
            nothing if words is None else words,
            numbers,
            codes,
            sparse.hstack([nothing, *one_hot], "csr"),
        )


def _knots(column: np.ndarray) -> np.ndarray:
    """Some of a column's values, over their normal scores. Equal values share their middle rank."""
    known = np.sort(column[np.isfinite(column)])
    if not known.size:
        return np.zeros((2, 1))
    values = np.unique(known[np.linspace(0, len(known) - 1, KNOTS).astype(int)])
    middle = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    return np.stack([values, ndtri(middle / len(known))])


def relevance(parts: Parts, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each number and each category, the share of the targets' variance that it explains
    alone, less what chance would. `targets` is (rows, columns)."""
    rows = slice(None, None, -(-len(parts) // RELEVANCE_ROWS))
    targets = targets[rows] - targets[rows].mean(0)
    ranges = np.nan_to_num(parts.numbers[rows] * 3, nan=99).round().astype(int)
    shares = []
    for column in np.c_[ranges, parts.codes[rows]].T:
        group, names = pd.factorize(column)
        sums = sparse.eye(len(names), format="csr")[group].T @ targets
        share = (sums**2).sum(1) @ (1 / np.bincount(group)) / ((targets**2).sum() or 1)
        chance = (len(names) - 1) / len(group)
        shares.append(max((share - chance) / (1 - chance), 1e-6))
    found = np.array(shares, np.float32)
    return found[: ranges.shape[1]], found[ranges.shape[1] :]
