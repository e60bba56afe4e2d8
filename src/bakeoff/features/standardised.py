"""Matrices for linear models: numbers filled and scaled, categories one-hot."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bakeoff.features.attributes import Attributes, Encoded
from bakeoff.features.ngrams import WordNgrams
from bakeoff.features.products import ProductFacts, details_column
from bakeoff.features.words import word_columns
from bakeoff.schema import Role, Schema, Split

MOST_DENSE_CELLS = 30_000_000


class Scaler:
    """Missing values take the training mean."""

    def __init__(self, train: pd.DataFrame) -> None:
        self.mean = train.mean().fillna(0).to_numpy(float)
        self.scale = train.std(ddof=0).fillna(0).replace(0, 1).to_numpy(float)

    def __call__(self, numbers: pd.DataFrame) -> np.ndarray:
        return np.nan_to_num((numbers.to_numpy(float) - self.mean) / self.scale)


class Standardised:
    """`product_facts` puts the hand-made product features in place of a table's own columns,
    if it has Amazon's details. The other options are those of `Attributes`."""

    def __init__(self, *, product_facts: bool = False, **options: bool) -> None:
        self.use_facts, self.dense = product_facts, True
        self.attributes = Attributes(**options)
        self.facts: ProductFacts | None = None

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Any:
        if self.use_facts and (details := details_column(train.inputs, schema)):
            self.facts = ProductFacts(train.inputs, details, schema.names(Role.TEXT))
            encoded, categories = self._encode(train.inputs), {}
        else:
            encoded = self.attributes.fit_transform(train, schema, seed)
            categories = self.attributes.categories
        self.scaler = Scaler(encoded.numbers)
        self.widths = [len(known) for known in categories.values()]
        self.names = [*encoded.numbers, *(f"{k}={v}" for k in categories for v in categories[k])]
        self.dense &= len(train) * sum(self.widths) <= MOST_DENSE_CELLS
        return self._matrix(encoded)

    def transform(self, inputs: pd.DataFrame) -> Any:
        return self._matrix(self._encode(inputs))

    def in_own_units(self, weights: np.ndarray, intercept: float) -> tuple[dict[str, float], float]:
        """A linear model of this matrix, as one of the columns before they were scaled."""
        slopes, numbers = weights.copy(), len(self.scaler.scale)
        slopes[:numbers] /= self.scaler.scale
        named = dict(zip(self.names, slopes.tolist(), strict=False))
        return named, float(intercept - slopes[:numbers] @ self.scaler.mean)

    def _encode(self, inputs: pd.DataFrame) -> Encoded:
        if self.facts:
            return Encoded(self.facts.numbers(inputs), inputs[[]])
        return self.attributes.transform(inputs)

    def _matrix(self, encoded: Encoded) -> Any:
        numbers = self.scaler(encoded.numbers)
        one_hot = [
            sparse.eye(width + 1, format="csr")[encoded.codes[name].to_numpy(), 1:]
            for name, width in zip(encoded.codes, self.widths, strict=True)
        ]
        if not self.names:
            return np.zeros((len(numbers), 1))
        if self.dense:
            return np.hstack([numbers, *(part.toarray() for part in one_hot)])
        return sparse.hstack([sparse.csr_matrix(numbers), *one_hot], "csr")


class WordsAndColumns:
    """Word n-grams beside the table's numbers and categories. Takes `WordNgrams`' options."""

    # A row's TF-IDF has length 1; at full size the other columns would drown it out.
    COLUMN_WEIGHT = 0.2

    def __init__(self, **options: Any) -> None:
        self.words, self.columns = WordNgrams(**options), Standardised()

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Any:
        self.columns.dense = not word_columns(schema)
        parts = (part.fit_transform(train, schema, seed) for part in (self.words, self.columns))
        return self._join(*parts)

    def transform(self, inputs: pd.DataFrame) -> Any:
        return self._join(self.words.transform(inputs), self.columns.transform(inputs))

    def _join(self, words: Any, columns: Any) -> Any:
        if not self.words.columns:
            return columns
        return sparse.hstack(
            [words, sparse.csr_matrix(columns * self.COLUMN_WEIGHT, dtype=words.dtype)], "csr"
        )
