"""`model=lightgbm`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import lightgbm
import numpy as np

from bakeoff.models.classical.boosting import Boosting, Rows
from bakeoff.schema import Task
from bakeoff.training.context import FitContext

BOOSTER = "lightgbm.txt"
OBJECTIVES = {Task.REGRESSION: "l2", Task.BINARY: "binary", Task.MULTICLASS: "multiclass"}
MAIN_NAMES = {
    alias: name
    for name, aliases in lightgbm.basic._ConfigAliases._get_all_param_aliases().items()
    for alias in aliases
}


class LightGBM(Boosting):
    library_error = lightgbm.basic.LightGBMError

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / BOOSTER).write_text(self._booster.model_to_string(), "utf-8")

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._booster = lightgbm.Booster(model_str=(folder / BOOSTER).read_text("utf-8"))

    def _known_parameters(self) -> set[str]:
        return set(MAIN_NAMES)

    def _grow(
        self, train: Rows, val: Rows, categorical: range, context: FitContext
    ) -> Iterator[np.ndarray]:
        task = self.schema.task
        usual: dict[str, Any] = {
            "objective": OBJECTIVES[task],
            "num_class": len(self.schema.classes) if task is Task.MULTICLASS else 1,
        }
        if (
            task is Task.REGRESSION
            and not context.wants_mean
            and "objective" not in self._parameters
        ):
            # On a standardised target: close to absolute error, and far quicker to learn.
            usual |= {"objective": "huber", "alpha": 0.3}
        parameters = self._settings(len(train.y), context, **usual)
        rows = lightgbm.Dataset(*train, categorical_feature=list(categorical), params=parameters)
        yield from self._updates(parameters, rows, rows.create_valid(*val))

    def _settings(self, rows: int, context: FitContext, **usual: Any) -> dict[str, Any]:
        always = {
            "min_data_in_leaf": int(np.clip(rows // 20, 1, 20)),
            "seed": context.seed,
            "num_threads": joblib.cpu_count(),
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        # Under one name each, so that an alias typed by the user replaces the YAML's setting.
        return always | usual | {MAIN_NAMES[k]: value for k, value in self._parameters.items()}

    def _updates(
        self, parameters: dict[str, Any], rows: lightgbm.Dataset, val: lightgbm.Dataset
    ) -> Iterator[np.ndarray]:
        self._booster = lightgbm.Booster(parameters, rows)
        self._booster.add_valid(val, "val")
        seen = []

        def watch(predictions: np.ndarray, _: Any) -> tuple[str, float, bool]:
            seen.append(predictions)
            return "", 0.0, False

        for _ in range(self._rounds):
            self._booster.update()
            self._booster.eval_valid(watch)
            yield seen.pop()

    def _train_loss(self) -> float:
        return self._booster.eval_train()[0][2]

    def _keep(self, rounds: int, width: int) -> np.ndarray:
        self._booster = lightgbm.Booster(model_str=self._booster.model_to_string(rounds))
        return self._booster.feature_importance("gain")

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(x, num_threads=joblib.cpu_count()))
