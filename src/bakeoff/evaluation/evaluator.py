"""The one Evaluator. It alone scores and logs, during training and after, for every model."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pytorch_lightning import Callback, Trainer

from bakeoff.console import log
from bakeoff.errors import require
from bakeoff.evaluation.conformal import USUAL_LEVEL, Conformal, rows_needed
from bakeoff.evaluation.intervals import interval
from bakeoff.evaluation.trackers import Tracker
from bakeoff.schema import Dataset, Task
from bakeoff.tasks import charts
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.classification import NEED_PROBABILITIES
from bakeoff.tasks.pictures import write_chart

CURVE_POINTS = 200


class Validation(NamedTuple):
    value: float  # of the headline metric
    loss: float  # to choose by: lower is better


class Evaluator(Callback):
    def __init__(self, dataset: Dataset, metric: str | None, tracker: Tracker) -> None:
        self.dataset, self.tracker = dataset, tracker
        self.scoring = scoring_for(dataset.schema, dataset.hit_absolute)
        self.metric = self.scoring.headline(metric)
        self.curves: dict[str, dict[int, float]] = defaultdict(dict)
        self._val_arrays = self.scoring.validator(dataset.val)
        self._steps: list[tuple[float, float]] = []
        # Told each validation score during training. Tuning prunes by it.
        self.on_validated: Callable[[float], None] | None = None

    def validate(self, outputs: np.ndarray) -> Validation:
        """Judges values, scores or class probabilities for the validation rows."""
        return self._judge(self._val_arrays(outputs))

    def judge(self, truth: np.ndarray, outputs: np.ndarray) -> Validation:
        """The same for any rows of a table, given their encoded truth."""
        return self._judge((truth, self.scoring.complete(outputs)[0]))

    def _judge(self, arrays: tuple[Any, ...]) -> Validation:
        metric = self.scoring.metrics[self.metric]
        value = metric.compute(*arrays).value
        loss = metric.sign * np.nan_to_num(value)
        if self.dataset.schema.classes:
            # On few rows accuracy and AUC move in jumps, and would stop a model that has barely
            # started. Log loss steadies them, and counts for less as the rows grow.
            steady = self.scoring.metrics["log_loss"].compute(*arrays).value
            loss += steady / np.sqrt(len(arrays[0]))
        return Validation(value, float(loss))

    def log_curve(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.curves[name][step] = float(value)
        self.tracker.curve(step, values)
        if self.on_validated and f"val/{self.metric}" in values:
            self.on_validated(float(values[f"val/{self.metric}"]))

    def log_samples(self, step: int, samples: Mapping[str, str]) -> None:
        """How a language model continues each prompt."""
        for prompt, text in samples.items():
            log.info("step %d: %r -> %r", step, prompt, text)
        self.tracker.samples(step, samples)

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, part: Any, index: int
    ) -> None:
        if not part.closes_step:
            return
        self._steps.append((module.batch_loss, module.tokens_per_s))
        if module.step % -(-module.steps // CURVE_POINTS) == 0:
            (losses, speeds), self._steps = np.transpose(self._steps), []
            speed = {"train/tokens_per_s": np.median(speeds)} if speeds.any() else {}
            self.log_curve(module.step, {"train/loss": losses.mean(), **speed})

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        outputs = module.validated()
        self.latest = self.validate(outputs)
        values = {f"val/{self.metric}": self.latest.value}
        if self.dataset.schema.task is Task.LANGUAGE:  # to set beside the training loss
            values["val/loss"] = self.scoring.metrics["loss"].compute(*self._val_arrays(outputs))[0]
        self.log_curve(module.step, values)

    def drop_probabilities(self) -> None:
        """For a model that names classes alone. Its headline may have to change."""
        for name in NEED_PROBABILITIES:
            del self.scoring.metrics[name]
        self.metric = self.metric if self.metric in self.scoring.metrics else "accuracy"

    def score(self, test: pd.DataFrame, val: pd.DataFrame) -> dict[str, Any]:
        """The final scores, from `scoring.rows`, as result.json has them."""
        metrics, intervals = self._measure(test)
        require(
            self.metric in metrics,
            f"{self.metric} is undefined on these test rows. Choose another with metric=NAME.",
        )
        scores = {
            "metric": self.metric,
            "metrics": metrics,
            "intervals": intervals,
            "val_metrics": self._measure(val)[0] if len(val) else {},
            "fallback_rows": int(test.fallback.sum()),
            "worst_misses": self.scoring.worst(test, self.dataset.test, self.metric),
            **self.scoring.extras(test),
        }
        if (overlap := self.dataset.overlap).any():
            fresh = self._measure(test[~overlap])[0] if not overlap.all() else {}
            scores["overlap"] = {"rows": int(overlap.sum()), "metrics_without": fresh}
        schema = self.dataset.schema
        if schema.task is Task.REGRESSION and len(val) >= rows_needed(USUAL_LEVEL):
            conformal = Conformal.calibrated(val, USUAL_LEVEL, schema.nonnegative)
            scores["prediction_interval"] = {"level": USUAL_LEVEL, **conformal.measure(test)}
        return scores

    def draw(
        self, test: pd.DataFrame, title: str, importance: Mapping[str, float], folder: Path
    ) -> dict[str, Path]:
        figures = {"predictions": partial(self.scoring.chart, test, title)}
        if self.curves:
            figures["curves"] = partial(charts.curves_chart, self.curves)
        if importance:
            figures["importance"] = partial(charts.importance_chart, importance)
        return {
            name: write_chart(figure, folder / f"{name}.png") for name, figure in figures.items()
        }

    def log_results(
        self, result: Mapping[str, Any], test: pd.DataFrame, drawn: Mapping[str, Path]
    ) -> None:
        groups = {"test": "metrics", "val": "val_metrics", "cost": "cost", "bands": "hit_bands"}
        summary = {
            f"{prefix}/{name}": value
            for prefix, key in groups.items()
            for name, value in result.get(key, {}).items()
        }
        low, high = result["intervals"][self.metric]
        summary |= {f"test/{self.metric}_low": low, f"test/{self.metric}_high": high}
        summary |= {key: result[key] for key in ("label", "fingerprint", "fallback_rows")}
        table = test.drop(columns=["unit", "fallback"])
        if self.tracker.log_inputs:
            inputs = self.dataset.test.inputs.astype(str)
            table = table.join(inputs, on="row", rsuffix=" (input)")
        self.tracker.results(summary, drawn, table)

    def _measure(self, rows: pd.DataFrame) -> tuple[dict[str, float], dict[str, list[float]]]:
        values, intervals = {}, {}
        arrays, units = self.scoring.arrays(rows), self.scoring.units(rows)
        for name, metric in self.scoring.metrics.items():
            if np.isfinite((estimate := metric.compute(*arrays)).value):
                values[name] = estimate.value
                intervals[name] = list(interval(estimate, metric, units))
        return values, intervals
