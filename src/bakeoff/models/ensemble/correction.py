"""Boosted trees that learn where the members' mean errs, from their hints and the row itself."""

from collections.abc import Sequence
from typing import Any

import joblib
import lightgbm
import numpy as np
from scipy.special import softmax

from bakeoff.features.parts import Parts
from bakeoff.features.scales import TargetScale, natural_scale
from bakeoff.schema import Schema
from bakeoff.training.context import FitContext

MOST_ROUNDS, PATIENCE = 600, 40
PARAMETERS = {
    "learning_rate": 0.03,
    "num_leaves": 15,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Correction:
    """A booster for each fold. It starts from the mean, and its loss follows the metric."""

    def __init__(self, y: np.ndarray, schema: Schema, metric: str) -> None:
        self.classes = len(schema.classes)
        self.objective = "binary" if self.classes == 2 else "multiclass"
        if not self.classes:
            squared = metric in ("rmse", "r2", "rmsle")
            self.objective = "l2" if squared else "l1"
            name = "sqrt" if natural_scale(y, squared) == "log" else "plain"
            self.scale = TargetScale("log" if metric in ("rmsle", "hit_rate") else name, y, True)

    def learn(
        self,
        mean: np.ndarray,
        guesses: Sequence[np.ndarray],
        parts: Parts,
        y: np.ndarray,
        folds: np.ndarray,
        context: FitContext,
    ) -> np.ndarray:
        """Returns each row's mean as corrected by the booster that did not see it."""
        x, start = self._features(mean, guesses, parts), self._forward(mean)
        weights = None
        if not self.classes:
            y = self.scale.forward(y)
            if self.scale.name == "sqrt":  # an error in the root counts for more in a large value
                weights = np.sqrt(mean[:, 0].clip(0) / self.scale.largest) + 1e-3

        def stop_in_time(state: Any) -> None:
            if context.seconds_left <= 0:
                raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list)

        held = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        own = {"objective": self.objective, "num_class": start.shape[1], "seed": context.seed}
        found: Any = lightgbm.cv(
            PARAMETERS | own | {"num_threads": joblib.cpu_count()},
            lightgbm.Dataset(x, y, weight=weights, init_score=start.squeeze()),
            MOST_ROUNDS,
            folds=[(np.setdiff1d(np.arange(len(y)), rows), rows) for rows in held],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False), stop_in_time],
            return_cvbooster=True,
        )
        # As bytes, which are stored far faster than text.
        self.boosters = []
        for rows, booster in zip(held, found["cvbooster"].boosters, strict=True):
            self.boosters.append(np.frombuffer(booster.model_to_string().encode(), np.uint8))
            start[rows] += _change(booster, x[rows])
        return self._back(start)

    def apply(self, mean: np.ndarray, guesses: Sequence[np.ndarray], parts: Parts) -> np.ndarray:
        x = self._features(mean, guesses, parts)
        boosters = [lightgbm.Booster(model_str=text.tobytes().decode()) for text in self.boosters]
        return self._back(self._forward(mean) + np.mean([_change(b, x) for b in boosters], axis=0))

    def _features(self, mean: np.ndarray, guesses: Sequence[np.ndarray], parts: Parts) -> Any:
        start, width = self._forward(mean), mean.shape[1]
        gaps = [self._forward(guess[:, :width]) - start for guess in guesses]
        hints = [guess[:, width:] for guess in guesses]
        return np.hstack([start, *gaps, *hints, parts.numbers, parts.codes], dtype=np.float32)

    def _forward(self, outputs: np.ndarray) -> np.ndarray:
        if not self.classes:
            return self.scale.forward(outputs)
        logs = np.log(outputs.clip(1e-6))
        return np.diff(logs) if self.classes == 2 else logs

    def _back(self, raw: np.ndarray) -> np.ndarray:
        if not self.classes:
            return self.scale.back(raw)
        return softmax(np.c_[np.zeros(len(raw)), raw] if self.classes == 2 else raw, axis=1)


def _change(booster: lightgbm.Booster, x: np.ndarray) -> np.ndarray:
    raw = booster.predict(x, raw_score=True, num_threads=joblib.cpu_count())
    return np.asarray(raw).reshape(len(x), -1)
