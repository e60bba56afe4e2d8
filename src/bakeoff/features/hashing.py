"""Counts of n-grams by their hashes, so that there is no vocabulary to build, save and load."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from bakeoff.features.terms import Terms

MIX = np.uint64(0x9E3779B97F4A7C15)


def count_ngrams(terms: Terms, sizes: range, bits: int) -> list[Any]:
    """For each size, a row of counts for each of the texts that were read."""
    hashes = pd.util.hash_array(terms.names.to_numpy(), categorize=False)[terms.ids]
    return [count_runs(hashes, terms.lengths, n, bits)[terms.text_of_row] for n in sizes]


def count_runs(items: np.ndarray, lengths: ArrayLike, n: int, bits: int) -> Any:
    """Counts of each run of `n` items, for rows of these lengths laid end to end."""
    rows = np.size(lengths)
    row = np.arange(rows, dtype=np.uint64).repeat(np.asarray(lengths, int))
    starts = max(len(items) - n + 1, 0)
    hashes = np.zeros(starts, np.uint64)
    for offset in range(n):
        hashes = (hashes + items[offset : offset + starts]) * MIX
    # Row and slot in one number, which numpy sorts far faster than scipy sorts each row.
    cells = (row[:starts] << bits | hashes >> (64 - bits))[row[:starts] == row[n - 1 :]]
    cells, counts = np.unique(cells, return_counts=True)
    ends = cells.searchsorted(np.arange(rows + 1, dtype=np.uint64) << bits)
    slots = (cells & ((1 << bits) - 1)).astype(np.int32)
    return sparse.csr_matrix((counts.astype(np.float32), slots, ends), (rows, 1 << bits))
