"""How a task's predictions are completed, measured and shown. Each task has a subclass."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.errors import require, require_choice
from bakeoff.schema import Role, Schema, Split
from bakeoff.tasks.metric import Estimate, Metric

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST_MISSES, EXCERPT = 10, 80


class Words(NamedTuple):
    """What reports call a task's things."""

    # What a model is given, and what is counted for an interval.
    rows: str = "rows"
    units: str = "rows"
    fallback: str = "the median"
    # The headings of `worst`'s input, row, truth and prediction.
    misses: tuple[str, ...] = ("worst misses", "row", "truth", "prediction")


class Scoring:
    words: ClassVar = Words()
    metrics: dict[str, Metric]
    usual_metric: str

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def headline(self, metric: str | None) -> str:
        metric = self.usual_metric if metric is None else str(metric).lower()
        require_choice("metric", metric, self.metrics)
        return metric

    def complete(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs with the fallback for NaN, and which rows fell back."""
        outputs = np.asarray(outputs, float).reshape(len(outputs), -1)
        failed = ~np.isfinite(outputs).all(1)
        return np.where(failed[:, None], self.schema.fallback, outputs), failed

    def lacks_probabilities(self, predicted: pd.DataFrame) -> bool:
        return False

    def finish(self, predicted: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        """What a model's `predict` returned, checked and completed, with a `fallback` column."""
        wanted = self.schema.outputs
        require(
            isinstance(predicted, pd.DataFrame)
            and predicted.index.equals(index)
            and set(wanted) <= set(predicted),
            f"The model's predict must return a DataFrame on its inputs' index, with {wanted}.",
        )
        outputs, failed = self.complete(predicted[wanted].to_numpy(float, na_value=np.nan))
        failed |= np.asarray(predicted.get("fallback", False), bool)
        return self.schema.frame(outputs, index).assign(fallback=failed)

    def rows(self, split: Split, predicted: pd.DataFrame) -> pd.DataFrame:
        """A model's predictions beside the truth, as the run folder stores them."""
        known = {"row": split.target.index, "unit": split.units, "truth": split.target.array}
        finished = self.finish(predicted, split.inputs.index).reset_index(drop=True)
        return pd.concat([pd.DataFrame(known), finished], axis=1)

    def arrays(self, rows: pd.DataFrame) -> tuple[Any, ...]:
        """What the metrics take, from stored rows: here the truth and the outputs."""
        outputs = self.complete(rows[self.schema.outputs].to_numpy(float))[0]
        return self.schema.encode(rows["truth"]), outputs

    def validator(self, val: Split) -> Callable[[np.ndarray], tuple[Any, ...]]:
        """Makes the same from a model's bare outputs for `val`, many times in a fit."""
        truth = self.schema.encode(val.target)
        return lambda outputs: (truth, self.complete(outputs)[0])

    def units(self, rows: pd.DataFrame) -> np.ndarray:
        """The independent unit of each of an estimate's influences."""
        return rows["unit"].to_numpy()

    def estimate(self, metric: str, rows: pd.DataFrame) -> Estimate:
        return self.metrics[metric].compute(*self.arrays(rows))

    def extras(self, rows: pd.DataFrame) -> dict[str, Any]:
        """More for result.json. `units` is the count of `words.units`, if those are not rows, and
        `terms` is a sentence on how the scores were worked out."""
        return {}

    def chart(self, rows: pd.DataFrame, title: str) -> Figure:
        raise NotImplementedError

    def miss(self, rows: pd.DataFrame) -> np.ndarray:
        """How badly each row was predicted; 0 is not at all."""
        raise NotImplementedError

    def cases(self, split: Split) -> pd.DataFrame:
        """A row of inputs for each of an estimate's influences."""
        return split.inputs

    def case_rows(self, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
        """For each of the same: `row`, `truth`, `prediction` and `miss`."""
        return rows[["row", "truth", "prediction"]].assign(miss=self.miss(rows))

    def worst(self, rows: pd.DataFrame, split: Split, metric: str) -> list[dict[str, Any]]:
        cases = self.case_rows(rows, metric)
        miss = cases.pop("miss").to_numpy()
        worst = np.argsort(-miss, kind="stable")[: min(WORST_MISSES, np.count_nonzero(miss))]
        inputs = self.excerpts(self.cases(split).iloc[worst])
        return cases.iloc[worst].assign(input=inputs).to_dict("records")

    def excerpts(self, inputs: pd.DataFrame) -> list[str]:
        """Enough of each row to know it by."""
        shown = self.schema.names(Role.TEXT)[:1]
        return [
            excerpt(", ".join(cell if shown else f"{name}: {cell}" for name, cell in row.items()))
            for _, row in inputs[shown or list(self.schema.columns)[:5]].iterrows()
        ]


def excerpt(text: str) -> str:
    return " ".join(text[: 20 * EXCERPT].split())[:EXCERPT]
