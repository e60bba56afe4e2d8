"""The base of models that learn from `Parts`. In an ensemble they share one reading of the rows."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from bakeoff.features.parts import Parts, PartsReader
from bakeoff.features.reuse import fit_features
from bakeoff.features.scales import gentle_scale
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.context import FitContext

# Predicted at a time, so that memory does not grow with the input.
CHUNK_ROWS = 50_000


class OnParts(Stored, ABC):
    """A guess is (rows, columns): the schema's outputs, then any hints for a stacker."""

    tasks = TABLE_TASKS
    reads_ngrams = True

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        reader = PartsReader(words=self.reads_ngrams)
        self.reader, parts = fit_features(reader, train, context.schema, context.seed)
        self.learn(parts, context.schema.encode(train.target), train.units, None, context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        chunks = (inputs.iloc[at : at + CHUNK_ROWS] for at in range(0, len(inputs), CHUNK_ROWS))
        guess = np.concatenate([self.guess(self.reader.transform(rows)) for rows in chunks])
        return self.schema.frame(guess[:, : len(self.schema.outputs)], inputs.index)

    @abstractmethod
    def learn(
        self,
        parts: Parts,
        y: np.ndarray,
        units: np.ndarray,
        folds: np.ndarray | None,
        context: FitContext,
    ) -> np.ndarray:
        """Given each row's fold, returns its guess as made without the labels of its unit."""

    @abstractmethod
    def guess(self, parts: Parts) -> np.ndarray: ...

    def _targets(self, y: np.ndarray, context: FitContext) -> np.ndarray:
        """Sets the schema and scale. Returns a column for each class, or one for the value."""
        self.schema, self.wants_mean = context.schema, context.wants_mean
        if self.schema.classes:
            return (y[:, None] == np.arange(len(self.schema.classes))).astype(np.float32)
        self.scale = gentle_scale(y, context.wants_mean)
        return self.scale.forward(y).astype(np.float32)[:, None]
