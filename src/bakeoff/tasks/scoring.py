"""How a task's predictions are completed and measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bakeoff.errors import require, require_choice
from bakeoff.schema import Schema, Task
from bakeoff.tasks import classification, language, regression
from bakeoff.tasks.metric import Estimate, Metric

HEADLINES = {
    Task.REGRESSION: "mae",
    Task.BINARY: "roc_auc",
    Task.MULTICLASS: "accuracy",
    Task.LANGUAGE: "bits_per_byte",
}


class Scoring:
    def __init__(self, schema: Schema, hit_absolute: Sequence[float] | None = None) -> None:
        self.schema, self.hit_absolute = schema, hit_absolute
        self.metrics: dict[str, Metric]
        if schema.task is Task.REGRESSION:
            self.metrics = regression.metrics(schema.nonnegative, hit_absolute)
        else:
            self.metrics = classification.metrics() if schema.classes else language.metrics()

    def headline(self, metric: str | None) -> str:
        metric = HEADLINES[self.schema.task] if metric is None else str(metric).lower()
        require_choice("metric", metric, self.metrics)
        return metric

    def complete(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs with the fallback for NaN, clipped at 0 where due; and which rows fell back."""
        outputs = np.asarray(outputs, float).reshape(len(outputs), -1)
        failed = ~np.isfinite(outputs).all(1)
        outputs = np.where(failed[:, None], self.schema.fallback, outputs)
        if self.schema.task is not Task.REGRESSION:
            return outputs, failed
        return (outputs.clip(0) if self.schema.nonnegative else outputs)[:, 0], failed

    def lacks_probabilities(self, predicted: pd.DataFrame) -> bool:
        columns = set(getattr(predicted, "columns", ()))
        return bool(self.schema.classes) and columns - {"fallback"} == {"prediction"}

    def finish(self, predicted: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        """What a model's `predict` returned, checked and completed, with a `fallback` column."""
        wanted = self.schema.outputs
        if self.lacks_probabilities(predicted):
            at = pd.Index(self.schema.classes, object).get_indexer(predicted.prediction)[:, None]
            certain = np.where(at < 0, np.nan, at == np.arange(len(wanted)))
            predicted = predicted.assign(**dict(zip(wanted, certain.T, strict=True)))
        require(
            isinstance(predicted, pd.DataFrame)
            and predicted.index.equals(index)
            and set(wanted) <= set(predicted),
            f"The model's predict must return a DataFrame on its inputs' index, with {wanted}.",
        )
        outputs, failed = self.complete(predicted[wanted].to_numpy(float, na_value=np.nan))
        failed |= np.asarray(predicted.get("fallback", False), bool)
        return self.schema.frame(outputs, index).assign(fallback=failed)

    def arrays(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the outputs of finished predictions that have a `truth` column."""
        outputs = rows[self.schema.outputs].to_numpy(float)
        one_value = self.schema.task is Task.REGRESSION
        return self.schema.encode(rows["truth"]), outputs[:, 0] if one_value else outputs

    def estimate(self, metric: str, rows: pd.DataFrame) -> Estimate:
        return self.metrics[metric].compute(*self.arrays(rows))
