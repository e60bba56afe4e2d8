"""`model=xgboost`."""

from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
import xgboost

from bakeoff.models.classical.boosting import Boosting, Rows
from bakeoff.schema import Task
from bakeoff.training.context import FitContext

BOOSTER = "xgboost.ubj"
OBJECTIVES = {
    Task.REGRESSION: "reg:squarederror",
    Task.BINARY: "binary:logistic",
    Task.MULTICLASS: "multi:softprob",
}
ALIASES = {
    "eta": "learning_rate",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "seed": "random_state",
    "nthread": "n_jobs",
}
# Those that XGBoost's sklearn interface does not list.
OTHER_PARAMETERS = {
    *("huber_slope", "quantile_alpha", "tweedie_variance_power", "max_cached_hist_node", "updater"),
    *("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"),
}


class XGBoost(Boosting):
    library_error = xgboost.core.XGBoostError

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / BOOSTER).write_bytes(self._booster.save_raw())

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._booster = xgboost.Booster(model_file=bytearray((folder / BOOSTER).read_bytes()))

    def _known_parameters(self) -> set[str]:
        return {*xgboost.XGBRegressor().get_xgb_params(), *ALIASES, *OTHER_PARAMETERS}

    def _grow(
        self, train: Rows, val: Rows, categorical: range, context: FitContext
    ) -> Iterator[np.ndarray]:
        task = self.schema.task
        parameters = {
            "objective": OBJECTIVES[task],
            "num_class": len(self.schema.classes) if task is Task.MULTICLASS else 0,
            "random_state": context.seed,
            "n_jobs": joblib.cpu_count(),
        } | {ALIASES.get(name, name): value for name, value in self._parameters.items()}
        types = ["c" if i in categorical else "q" for i in range(train.x.shape[1])]
        self._train, val_rows = (
            xgboost.DMatrix(*rows, feature_types=types, enable_categorical=True)
            for rows in (train, val)
        )
        self._booster = xgboost.Booster(parameters, [self._train, val_rows])
        for step in range(self._rounds):
            self._booster.update(self._train, step)
            yield self._booster.predict(val_rows, validate_features=False)

    def _train_loss(self) -> float:
        return float(self._booster.eval(self._train).rpartition(":")[2])

    def _keep(self, rounds: int, width: int) -> np.ndarray:
        del self._train
        self._booster = self._booster[:rounds]
        gain = self._booster.get_score(importance_type="total_gain")
        return np.array([gain.get(f"f{i}", 0.0) for i in range(width)])

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(x)
