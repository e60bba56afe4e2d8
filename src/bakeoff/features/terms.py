"""Texts as sequences of terms. Each distinct text is read once."""

import re
from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse


class Terms:
    """`ids` holds the distinct texts' terms end to end, as positions in `names`."""

    def __init__(self, texts: pd.Series, pattern: str, stem: Callable | None = None) -> None:
        self.text_of_row, distinct = pd.factorize(texts)
        find, seen = re.compile(pattern).findall, dict[str, int]()
        found = [
            [seen.setdefault(word, len(seen)) for word in find(text.lower())]
            for text in distinct.tolist()
        ]
        merged, self.names = pd.Index([*map(stem or str, seen)], object).factorize()
        self.lengths = np.array([len(each) for each in found], int)
        self.ids = merged[np.fromiter(chain.from_iterable(found), int, self.lengths.sum())]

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
