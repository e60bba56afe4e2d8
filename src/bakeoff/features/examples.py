"""Which training rows to show a language model, with their answers."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from bakeoff.features.standardised import WordsAndColumns
from bakeoff.schema import Schema, Split


class Examples:
    """The same varied rows for every prompt, or with `retrieve` each row's most similar ones."""

    def __init__(self, train: Split, schema: Schema, count: int, retrieve: bool, seed: int) -> None:
        self.count, self.features = min(count, len(train)), None
        if retrieve and count:
            self.features = WordsAndColumns()
            self.matrix = self.features.fit_transform(train, schema, seed)
            self.rows = np.arange(len(train))
        else:
            self.rows = _varied(schema.encode(train.target), bool(schema.classes), self.count, seed)

    def choose(self, inputs: pd.DataFrame) -> np.ndarray:
        """For each input, positions in `rows`. The most similar comes last."""
        if self.features is None:
            return np.tile(np.arange(self.count), (len(inputs), 1))
        index = NearestNeighbors(n_neighbors=self.count, algorithm="brute").fit(self.matrix)
        return index.kneighbors(self.features.transform(inputs), return_distance=False)[:, ::-1]


def _varied(y: np.ndarray, are_classes: bool, count: int, seed: int) -> np.ndarray:
    """Classes take turns; values come from bands of equal size."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    bands = y if are_classes else np.argsort(np.argsort(y, kind="stable")) * count // len(y)
    turn = pd.Series(order).groupby(bands[order]).cumcount().to_numpy()
    return rng.permutation(order[np.argsort(turn, kind="stable")[:count]])
