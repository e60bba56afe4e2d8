"""Ranking rows gathered into their lists."""

import numpy as np
import pandas as pd

from bakeoff.schema import QUERY_ID


def row_hashes(inputs: pd.DataFrame) -> np.ndarray:
    """Numbers count to single precision, as formats differ in the last digits."""
    with np.errstate(over="ignore"):
        single = inputs.astype(dict.fromkeys(inputs.select_dtypes(float), np.float32))
    return pd.util.hash_pandas_object(single, index=False).to_numpy()


def content_order(inputs: pd.DataFrame) -> np.ndarray:
    """List by list, and within each as if at random: a file's own order can give answers away."""
    lists = pd.factorize(inputs[QUERY_ID], sort=True)[0]
    return np.lexsort((row_hashes(inputs.drop(columns=QUERY_ID)), lists))


class Lists:
    """Of rows in which each list's are together, as `content_order` leaves them."""

    def __init__(self, ids: pd.Series) -> None:
        self.of_row = pd.factorize(ids)[0]
        self.sizes = np.bincount(self.of_row)
        self.starts = self.sizes.cumsum() - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self, number: int) -> np.ndarray:
        return np.arange(self.starts[number], self.starts[number] + self.sizes[number])

    def batches(self, rows: int) -> list[np.ndarray]:
        """Row numbers, in whole lists, about so many at a time."""
        firsts = np.unique(self.starts // rows, return_index=True)[1]
        return np.split(np.arange(len(self.of_row)), self.starts[firsts[1:]])
