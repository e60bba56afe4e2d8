"""Texts as sequences of terms. Each distinct text is read once."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

CHUNK_ROWS = 20_000


class Terms:
    """`ids` holds the distinct texts' terms end to end, as positions in `names`.

    No match of `pattern` may hold a space.
    """

    def __init__(
        self, texts: pd.Series | Sequence[str], pattern: str, stem: Callable | None = None
    ) -> None:
        self.text_of_row, distinct = pd.factorize(pd.array(texts, dtype="str"))
        find, seen = re.compile(pattern).findall, dict[str, int]()

        def number(piece: str) -> list[int]:
            return [seen.setdefault(word, len(seen)) for word in find(piece.lower())]

        starts = range(0, max(len(distinct), 1), CHUNK_ROWS)
        found = [_read(distinct[start : start + CHUNK_ROWS], number) for start in starts]
        ids, self.lengths = map(np.concatenate, zip(*found, strict=True))
        merged, self.names = pd.Index([*map(stem or str, seen)], object).factorize()
        self.ids = merged[ids]

    @property
    def text_of_term(self) -> np.ndarray:
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def counts(self) -> sparse.csr_array:
        """(distinct texts, names)"""
        return self._matrix(self.text_of_term, self.ids, len(self.names))

    def pair_counts(self) -> sparse.csr_array:
        """The same for pairs of neighbouring terms."""
        text = self.text_of_term
        within = text[1:] == text[:-1]
        pairs, names = pd.factorize((self.ids[:-1] * len(self.names) + self.ids[1:])[within])
        return self._matrix(text[1:][within], pairs, len(names))

    def texts_holding(self) -> np.ndarray:
        """For each of `names`."""
        return np.bincount(self.counts().indices, minlength=len(self.names))

    def _matrix(self, texts: np.ndarray, ids: np.ndarray, width: int) -> sparse.csr_array:
        shape = len(self.lengths), max(width, 1)
        return sparse.csr_array((np.ones(len(ids)), (texts, ids)), shape)


def _read(texts: Any, number: Callable[[str], list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Arrow splits at spaces, so that Python only looks at each distinct piece, and only once."""
    pieces = pc.utf8_split_whitespace(pa.table({"text": texts})["text"].combine_chunks())
    coded = pieces.flatten().dictionary_encode()
    numbered = pa.array(map(number, coded.dictionary.to_pylist()), pa.large_list(pa.int32()))
    terms = numbered.take(coded.indices)
    return terms.flatten().to_numpy(), np.diff(terms.offsets.to_numpy()[pieces.offsets.to_numpy()])
