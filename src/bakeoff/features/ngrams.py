"""Word n-grams, as counts or TF-IDF."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bakeoff.console import progress
from bakeoff.errors import require_positive
from bakeoff.features.hashing import count_ngrams
from bakeoff.features.terms import Terms
from bakeoff.features.words import WORD, documents, word_columns
from bakeoff.schema import Role, Schema, Split

CHUNK_ROWS, SLOT_BITS = 10_000, 30


class WordNgrams:
    """N-grams are hashed into so many slots that collisions stay rare. The used slots are kept."""

    def __init__(
        self, *, ngrams: int = 2, tfidf: bool = True, max_features: int = 2_000_000
    ) -> None:
        require_positive("model.features", ngrams=ngrams, max_features=max_features)
        self.ngrams, self.tfidf, self.max_features = ngrams, tfidf, max_features

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Any:
        self.columns = word_columns(schema, Role.CATEGORY) if word_columns(schema) else {}
        return self._fit(list(self._counts(train.inputs)))

    def fit_documents(self, texts: list[str]) -> Any:
        return self._fit([self._count(texts)])

    def transform(self, inputs: pd.DataFrame) -> Any:
        return self._weighted(self._counts(inputs))

    def _counts(self, inputs: pd.DataFrame) -> Iterator[Any]:
        for start in progress("reading words", range(0, len(inputs), CHUNK_ROWS)):
            rows = inputs.iloc[start : start + CHUNK_ROWS]
            yield self._count(documents(rows, self.columns) or [""] * len(rows))

    def _count(self, texts: list[str]) -> Any:
        first, *longer = count_ngrams(Terms(texts, WORD), range(1, self.ngrams + 1), SLOT_BITS)
        return sum(longer, first)

    def _fit(self, chunks: list[Any]) -> Any:
        # One slot is always there, so that the matrix has a column.
        used = np.concatenate([np.zeros(1, np.int32), *(chunk.indices for chunk in chunks)])
        slots, holding = np.unique(used, return_counts=True)
        del used
        kept = np.sort(np.argsort(-holding, kind="stable")[: self.max_features])
        rows = sum(chunk.shape[0] for chunk in chunks)
        self.slots = slots[kept]
        self.rarity = 1 + np.log((rows + 1) / (holding[kept] + 1), dtype=np.float32)
        return self._weighted(chunks.pop(0) for _ in range(len(chunks)))

    def _weighted(self, chunks: Iterator[Any]) -> Any:
        """With `tfidf`, as sklearn's with sublinear counts."""
        slots, done = pd.Index(self.slots), []
        for counts in chunks:
            at = slots.get_indexer(counts.indices)
            known = at >= 0
            starts, at, values = (
                np.r_[0, known.cumsum()][counts.indptr],
                at[known],
                counts.data[known],
            )
            if self.tfidf:
                values = (1 + np.log(values)) * self.rarity[at]
                row = np.arange(counts.shape[0]).repeat(np.diff(starts))
                values /= np.sqrt(np.bincount(row, values**2))[row]
            done.append(sparse.csr_matrix((values, at, starts), (counts.shape[0], len(slots))))
        return sparse.vstack(done, "csr")
