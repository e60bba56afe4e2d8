"""A row's words boiled down to a few numbers: a ridge model's prediction from TF-IDF."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_predict

from bakeoff.features.ngrams import WordNgrams
from bakeoff.features.ridge import SparseRidge
from bakeoff.features.scales import TargetScale, natural_scale
from bakeoff.schema import Schema, Split

FOLDS, MAX_CLASSES = 5, 30


class TextScore:
    def fit_transform(self, train: Split, schema: Schema, seed: int) -> pd.DataFrame:
        """Training rows are scored out of fold, or the next model would overtrust the score."""
        self.words = WordNgrams(max_features=500_000)
        self.ridge = SparseRidge(alpha=0.3, tol=1e-3)
        matrix = self.words.fit_transform(train, schema, seed)
        self.names, targets = ridge_targets(train, schema)
        folds = GroupKFold(min(FOLDS, len(set(train.units))), shuffle=True, random_state=seed)
        scores = cross_val_predict(self.ridge, matrix, targets, groups=train.units, cv=folds)
        self.ridge.fit(matrix, targets)
        return self._frame(scores, train.inputs.index)

    def transform(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self._frame(self.ridge.predict(self.words.transform(inputs)), inputs.index)

    def _frame(self, scores: np.ndarray, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(scores.reshape(len(index), -1), index, self.names)


def ridge_targets(train: Split, schema: Schema) -> tuple[list[str], np.ndarray]:
    """The target as named columns that least squares fits well: a log scale, or one per class."""
    y = schema.encode(train.target)
    if not schema.classes:
        return ["(words)"], TargetScale(natural_scale(y), y, standardise=True).forward(y)[:, None]
    classes = np.argsort(-np.bincount(y), kind="stable")[:MAX_CLASSES]
    classes = classes[1:] if len(classes) == 2 else classes
    return [f"(words: {schema.classes[c]})" for c in classes], (y[:, None] == classes) * 1.0
