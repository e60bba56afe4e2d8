"""Where scores put the rows of each list. Tied rows share their places equally."""

from functools import cached_property

import numpy as np


class Places:
    """Each row's list, the rows `above` it there, and the rows `tied` with it, itself included.

    A row that earns nothing may be left out, as long as the others' places count it.
    """

    def __init__(self, lists: np.ndarray, above: np.ndarray, tied: np.ndarray, count: int) -> None:
        self.lists, self.above, self.tied, self.count = lists, above, tied, count

    @classmethod
    def of_sorted(cls, lists: np.ndarray, scores: np.ndarray, count: int) -> Places:
        """From rows in the order of `best_first`."""
        ties = run_starts(lists, scores)
        tied = np.diff(ties, append=len(lists))
        above = ties - np.searchsorted(lists, np.arange(count))[lists[ties]]
        return cls(lists, above.repeat(tied), tied.repeat(tied), count)

    def only(self, kept: np.ndarray) -> Places:
        return Places(self.lists[kept], self.above[kept], self.tied[kept], self.count)

    @cached_property
    def rank(self) -> np.ndarray:
        """From 1; for tied rows, the mean of their places."""
        return self.above + (self.tied + 1) / 2

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """For each list."""
        return np.bincount(self.lists, values, self.count)

    def earned(self, values: np.ndarray | float, worth: np.ndarray) -> np.ndarray:
        """Each list's sum of value times the `worth` of its place. Later places are worth 0."""
        so_far, k = np.r_[0, worth.cumsum()], len(worth)
        spanned = so_far[np.minimum(self.above + self.tied, k)] - so_far[np.minimum(self.above, k)]
        return self.total(values * spanned / self.tied)


def discounts(k: int) -> np.ndarray:
    """What each of the first `k` places is worth in DCG."""
    return 1 / np.log2(np.arange(2, k + 2))


def best_first(lists: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The order of rows by list, which are numbered from 0, and then by falling score."""
    # Two plain sorts are several times as fast as one on two keys.
    by_score = np.argsort(-scores)
    keys = np.sort(lists[by_score] * np.int64(len(lists)) + np.arange(len(lists)))
    return by_score[keys % max(len(lists), 1)]


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Where each run of rows that are equal in all columns begins."""
    new = np.zeros(len(columns[0]), bool)
    new[:1] = True
    for column in columns:
        new[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(new)
