"""Batches of row numbers. They follow from the seed and the step alone, so a run can resume."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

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
    # False fills every batch of an epoch but one.
    even: bool = True
    start: int = 0

    def __iter__(self) -> Iterator[np.ndarray]:
        first, done = divmod(self.start, steps_per_epoch(self.rows, self.batch_size))
        batches = (batch for epoch in count(first) for batch in self._epoch(epoch))
        return islice(batches, done, done + self.steps - self.start)

    def _epoch(self, epoch: int) -> list[np.ndarray]:
        if not self.shuffle:
            return self._cut(np.arange(self.rows))
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(self.rows)
        if self.lengths is not None:
            pool = np.arange(self.rows) // (BATCHES_SORTED_TOGETHER * self.batch_size)
            order = order[np.lexsort((self.lengths[order], pool))]
        batches = self._cut(order)
        return [batches[i] for i in rng.permutation(len(batches))]

    def _cut(self, rows: np.ndarray) -> list[np.ndarray]:
        if self.even:
            return even_batches(rows, self.batch_size)
        return np.split(rows, range(self.batch_size, len(rows), self.batch_size))


class Part(NamedTuple):
    """What one process takes of a batch in one pass."""

    rows: np.ndarray
    # Its share of the batch's loss. The shares of all passes of all processes sum to one.
    share: float
    # Among all parts of the batch.
    number: int
    batch: np.ndarray
    opens_step: bool
    closes_step: bool


def parts_of(
    batch: np.ndarray, weights: np.ndarray | None, passes: int, rank: int, size: int
) -> Iterator[Part]:
    """`weights` is how much each row counts in the loss, such as its answer's tokens."""
    counts = np.ones(len(batch)) if weights is None else weights[batch]
    for turn in range(passes):
        # Dealt like cards, so that parts have like lengths.
        own = slice(number := turn * size + rank, None, passes * size)
        # With too few rows to go round, a process must still take its turn.
        rows = batch[own] if number < len(batch) else batch[:1]
        share = float(counts[own].sum() / counts.sum())
        yield Part(rows, share, number, batch, turn == 0, turn == passes - 1)


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def even_batches(rows: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """A last batch of a few rows would give each of them a full batch's weight."""
    return np.array_split(rows, steps_per_epoch(len(rows), batch_size))
