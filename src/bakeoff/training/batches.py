"""Batches of row numbers. Their order follows from the seed alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

BATCHES_SORTED_TOGETHER = 50


@dataclass(frozen=True)
class Batches:
    """A whole run's batches, epoch after epoch. With `lengths`, like lengths go together."""

    rows: int
    batch_size: int
    steps: int
    seed: int
    shuffle: bool = True
    lengths: np.ndarray | None = None

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[np.ndarray]:
        return islice((batch for epoch in count() for batch in self._epoch(epoch)), self.steps)

    def _epoch(self, epoch: int) -> list[np.ndarray]:
        if not self.shuffle:
            return even_batches(np.arange(self.rows), self.batch_size)
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(self.rows)
        if self.lengths is not None:
            pool = np.arange(self.rows) // (BATCHES_SORTED_TOGETHER * self.batch_size)
            order = order[np.lexsort((self.lengths[order], pool))]
        batches = even_batches(order, self.batch_size)
        return [batches[i] for i in rng.permutation(len(batches))]


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def even_batches(rows: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """A last batch of a few rows would give each of them a full batch's weight."""
    return np.array_split(rows, steps_per_epoch(len(rows), batch_size))
