"""What the boosted-tree models share: features, early stopping, curves and importance."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.console import progress
from bakeoff.errors import UserError, require, require_choice, require_positive, suggest
from bakeoff.features.attributes import Attributes, Encoded
from bakeoff.features.reuse import fit_features
from bakeoff.features.scales import SCALES, TargetScale, natural_scale
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split, Task
from bakeoff.training.context import FitContext

CURVE_EVERY = 10


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray


class Boosting(Stored, ABC):
    """Any setting not named here goes to the library; null leaves the library's default."""

    tasks = TABLE_TASKS
    # An ensemble adds the measures that it parses to the table.
    reads_measures = True
    library_error: type[Exception]

    def __init__(
        self,
        *,
        features: Attributes,
        n_estimators: int,
        early_stopping_rounds: int | None,
        target_scale: str,
        **parameters: Any,
    ) -> None:
        self._patience = early_stopping_rounds or n_estimators
        require_positive("model", n_estimators=n_estimators, early_stopping_rounds=self._patience)
        require_positive("model", float, None, learning_rate=parameters.get("learning_rate"))
        require_choice("model.target_scale", target_scale, ["auto", *SCALES])
        for name in parameters.keys() - (known := self._known_parameters()):
            raise UserError(
                f"model.{name} is not a {type(self).__name__} setting. {suggest(name, known)}"
            )
        self.features, self._rounds, self._scale = features, n_estimators, target_scale
        self._parameters = {name: value for name, value in parameters.items() if value is not None}
        self._keep_all = not early_stopping_rounds or "dart" in self._parameters.values()

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = schema = context.schema
        self.features, encoded = fit_features(self.features, train, schema, context.seed)
        names = [*encoded.numbers, *encoded.codes]
        require(names, "No column is left for the trees. Add model.features.text_score=true.")
        y, val_y = schema.encode(train.target), schema.encode(val.target)
        if not schema.classes:
            # An objective that the user chose, such as Poisson, expects the target as it is.
            free = "objective" not in self._parameters
            auto = natural_scale(y, context.wants_mean) if free else "plain"
            self.scale = TargetScale(auto if self._scale == "auto" else self._scale, y, free)
            y, val_y = self.scale.forward(y), self.scale.forward(val_y)
            context.details["target_scale"] = self.scale.name
        val_rows = Rows(_matrix(self.features.transform(val.inputs)), val_y)
        categorical = range(encoded.numbers.shape[1], len(names))
        rounds = self._grow(Rows(_matrix(encoded), y), val_rows, categorical, context)
        self._boost(rounds, names, context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        raw = self._predict(_matrix(self.features.transform(inputs)))
        return self.schema.frame(self._outputs(raw), inputs.index)

    def _boost(self, rounds: Iterator[np.ndarray], names: list[str], context: FitContext) -> None:
        try:
            trees = self._best_round(rounds, context)
        except self.library_error as error:
            reason = re.split(r"Stack trace| at /", str(error))[0].strip()
            raise UserError(f"{type(self).__name__} refused its settings: {reason}") from error
        gain = self._keep(trees, len(names))
        shares = {names[i]: float(gain[i] / gain.sum()) for i in np.argsort(-gain) if gain[i] > 0}
        context.details.update(trees=trees, importance=shares)

    def _best_round(self, rounds: Iterator[np.ndarray], context: FitContext) -> int:
        best, lowest, evaluator = 0, np.inf, context.evaluator
        for step, raw in enumerate(progress("boosting", rounds, total=self._rounds), 1):
            value, loss = evaluator.validate(self._outputs(raw))
            if loss < lowest or self._keep_all:
                best, lowest = step, loss
            if step % CURVE_EVERY == 0 or step < CURVE_EVERY:
                curves = {"train/loss": self._train_loss(), f"val/{context.metric}": value}
                evaluator.log_curve(step, curves)
            if step - best >= self._patience:
                break
            if context.seconds_left <= 0:
                context.details["cut_short"] = True
                break
        return best

    def _outputs(self, raw: np.ndarray) -> np.ndarray:
        if self.schema.task is Task.BINARY and raw.ndim == 1:
            return np.c_[1 - raw, raw]
        return raw if self.schema.classes else self.scale.back(raw)

    @abstractmethod
    def _known_parameters(self) -> Collection[str]: ...

    @abstractmethod
    def _grow(
        self, train: Rows, val: Rows, categorical: range, context: FitContext
    ) -> Iterator[np.ndarray]:
        """Adds a round of trees at each step, and yields the validation predictions."""

    @abstractmethod
    def _train_loss(self) -> float: ...

    @abstractmethod
    def _keep(self, rounds: int, width: int) -> np.ndarray:
        """Cuts the booster to its first `rounds`, and returns each feature's gain."""

    @abstractmethod
    def _predict(self, x: np.ndarray) -> np.ndarray: ...


def _matrix(encoded: Encoded) -> np.ndarray:
    """In single precision, as XGBoost has it anyway."""
    limit = np.finfo(np.float32).max
    numbers = encoded.numbers.to_numpy(float).clip(-limit, limit)
    return np.concatenate([numbers, encoded.codes.to_numpy(int)], axis=1, dtype=np.float32)
