"""Metrics for predicting a class. Truth is each row's class number; outputs are probabilities."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.schema import Schema, Task
from bakeoff.tasks.metric import Estimate, Metric, average, mean_of
from bakeoff.tasks.scoring import Scoring, Words

NEED_PROBABILITIES = ("roc_auc", "pr_auc", "log_loss")


class ClassScoring(Scoring):
    words = Words(fallback="the class shares")

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.metrics = metrics()
        self.usual_metric = "roc_auc" if schema.task is Task.BINARY else "accuracy"

    def lacks_probabilities(self, predicted: pd.DataFrame) -> bool:
        return set(getattr(predicted, "columns", ())) - {"fallback"} == {"prediction"}

    def finish(self, predicted: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        if self.lacks_probabilities(predicted):
            wanted = self.schema.outputs
            at = pd.Index(self.schema.classes, object).get_indexer(predicted.prediction)[:, None]
            certain = np.where(at < 0, np.nan, at == np.arange(len(wanted)))
            predicted = predicted.assign(**dict(zip(wanted, certain.T, strict=True)))
        return super().finish(predicted, index)

    def miss(self, rows: pd.DataFrame) -> np.ndarray:
        truth, outputs = self.arrays(rows)
        return outputs.max(1) - outputs[np.arange(len(truth)), truth]

    def chart(self, rows: pd.DataFrame, title: str) -> Any:
        from bakeoff.tasks import charts

        return charts.class_chart(self, rows, title)


def metrics() -> dict[str, Metric]:
    share = partial(Metric, higher_is_better=True, is_share=True)
    return {
        "roc_auc": share(partial(_against_the_rest, roc_auc)),
        "pr_auc": share(partial(_against_the_rest, average_precision)),
        "log_loss": Metric(log_loss),
        "accuracy": share(accuracy),
        "macro_f1": share(macro_f1),
    }


def accuracy(truth: np.ndarray, probabilities: np.ndarray) -> Estimate:
    return mean_of(probabilities.argmax(1) == truth)


def log_loss(truth: np.ndarray, probabilities: np.ndarray) -> Estimate:
    return mean_of(-np.log(probabilities[np.arange(len(truth)), truth].clip(1e-15)))


def macro_f1(truth: np.ndarray, probabilities: np.ndarray) -> Estimate:
    """The mean F1 of the classes that occur or are predicted."""
    guess = probabilities.argmax(1)
    right = guess == truth
    count = partial(np.bincount, minlength=probabilities.shape[1])
    mentions = count(truth) + count(guess)
    classes, mentions = np.count_nonzero(mentions), mentions.clip(1)
    f1 = 2 * count(truth, right) / mentions
    influence = (2 * right - f1[truth]) / mentions[truth] - f1[guess] / mentions[guess]
    return Estimate(float(f1.sum() / classes), influence / classes)


def roc_auc(positive: np.ndarray, score: np.ndarray) -> Estimate:
    """The chance that a positive outscores a negative; a tie counts half."""
    level, positives, negatives = _by_score(positive, score)
    p, n = positives.sum(), negatives.sum()
    beats = (negatives.cumsum() - negatives / 2) / n
    beaten_by = 1 - (positives.cumsum() - positives / 2) / p
    value = float(positives @ beats / p)
    influence = np.where(positive, (beats[level] - value) / p, (beaten_by[level] - value) / n)
    return Estimate(value, influence)


def average_precision(positive: np.ndarray, score: np.ndarray) -> Estimate:
    """The mean, over positives, of the precision when the threshold is that row's score."""
    level, positives, negatives = _by_score(positive, score)
    flagged = (positives + negatives)[::-1].cumsum()[::-1]
    precision = positives[::-1].cumsum()[::-1] / flagged
    value = float(positives @ precision / positives.sum())
    # A row also moves the precision at every threshold at or below its score.
    gain, loss = (positives / flagged).cumsum(), (positives * precision / flagged).cumsum()
    influence = positive * (precision - value + gain)[level] - loss[level]
    return Estimate(value, influence / positives.sum())


def _by_score(positive: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's rank among the distinct scores, and the positives and negatives at each."""
    level = np.unique(score, return_inverse=True)[1]
    return level, np.bincount(level, positive), np.bincount(level, ~positive)


def _against_the_rest(
    metric: Callable[[np.ndarray, np.ndarray], Estimate], truth: np.ndarray, outputs: np.ndarray
) -> Estimate:
    """For the positive class of two; for more, the mean over the classes that occur."""
    present = np.flatnonzero(np.bincount(truth))
    if len(present) < 2:
        return Estimate(np.nan, np.zeros(len(truth)))
    classes = [1] if outputs.shape[1] == 2 else present
    return average([metric(truth == c, outputs[:, c]) for c in classes])
