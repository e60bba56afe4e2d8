"""Word n-grams, as counts or TF-IDF."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from bakeoff.console import progress
from bakeoff.errors import require_positive
from bakeoff.features.words import WORD, documents, word_columns
from bakeoff.schema import Role, Schema, Split

CHUNK_ROWS = 5000


class WordNgrams:
    """N-grams are hashed into 2³¹ slots and only the used slots are kept.

    Collisions stay rare, and there is no vocabulary of strings to build, save and load.
    """

    def __init__(
        self, *, ngrams: int = 2, tfidf: bool = True, max_features: int = 2_000_000
    ) -> None:
        require_positive("model.features", ngrams=ngrams, max_features=max_features)
        self.ngrams, self.max_features = ngrams, max_features
        self.weights = TfidfTransformer(sublinear_tf=True) if tfidf else None

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Any:
        self.columns = word_columns(schema, Role.CATEGORY) if word_columns(schema) else {}
        return self.fit_documents(documents(train.inputs, self.columns) or [""] * len(train))

    def transform(self, inputs: pd.DataFrame) -> Any:
        counts = self._known(self._hash(documents(inputs, self.columns) or [""] * len(inputs)))
        return self.weights.transform(counts, copy=False) if self.weights else counts

    def fit_documents(self, texts: list[str]) -> Any:
        hashed = self._hash(texts)
        slots, rows = np.unique(np.r_[0, hashed.indices], return_counts=True)
        self.slots = np.sort(slots[np.argsort(-rows, kind="stable")[: self.max_features]])
        counts = self._known(hashed)
        return self.weights.fit(counts).transform(counts, copy=False) if self.weights else counts

    def _hash(self, texts: list[str]) -> Any:
        hasher = HashingVectorizer(
            token_pattern=WORD,
            ngram_range=(1, self.ngrams),
            n_features=2**31 - 1,
            alternate_sign=False,
            norm=None,
        )
        starts = progress("reading words", range(0, len(texts), CHUNK_ROWS))
        return sparse.vstack([hasher.transform(texts[i : i + CHUNK_ROWS]) for i in starts], "csr")

    def _known(self, hashed: Any) -> Any:
        at = pd.Index(self.slots).get_indexer(hashed.indices)
        known = at >= 0
        starts = np.r_[0, known.cumsum()][hashed.indptr]
        shape = (hashed.shape[0], len(self.slots))
        return sparse.csr_matrix((hashed.data[known], at[known], starts), shape)
