"""Any sklearn estimator on any features: the cheap baselines that an LLM has to beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble._forest import BaseForest
from sklearn.pipeline import Pipeline

from bakeoff.console import progress
from bakeoff.features.base import Features
from bakeoff.features.reuse import fit_features
from bakeoff.features.scales import TargetScale, check_scales
from bakeoff.features.standardised import Standardised
from bakeoff.models.storage import Stored
from bakeoff.schema import Split, Task
from bakeoff.training.context import FitContext

TREES_AT_A_TIME = 8


class SklearnModel(Stored):
    """With no `features` the estimator gets the typed columns as a DataFrame.

    Of several `target_scales`, validation chooses one.
    """

    def __init__(
        self,
        *,
        features: Features | None,
        regressor: Any = None,
        classifier: Any = None,
        target_scales: Sequence[str] = ("plain",),
        standardise_target: bool = False,
    ) -> None:
        self.features, self._regressor, self._classifier = features, regressor, classifier
        self._scales, self._standardise = check_scales(target_scales), standardise_target

    @classmethod
    def around(cls, estimator: Any) -> SklearnModel:
        """A pipeline that picks its own columns gets the table; anything else gets numbers."""
        first = estimator[0] if isinstance(estimator, Pipeline) else None
        own = isinstance(first, ColumnTransformer)
        features = None if own else Standardised(json_fields=True, text_score=True)
        kind = "classifier" if is_classifier(estimator) else "regressor"
        return cls(features=features, **{kind: estimator})

    @property
    def tasks(self) -> list[Task]:
        regression = [] if self._regressor is None else [Task.REGRESSION]
        return regression + ([] if self._classifier is None else [Task.BINARY, Task.MULTICLASS])

    def check(self, context: FitContext) -> None:
        if check := getattr(self.features, "check", None):
            check(context.schema)
        estimator = self._classifier if context.schema.classes else self._regressor
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()  # sklearn would wait until the features are made

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = schema = context.schema
        x = train.inputs
        if self.features:
            self.features, x = fit_features(self.features, train, schema, context.seed)
        y = schema.encode(train.target)
        if schema.classes:
            self.estimator = _fit(_with_probabilities(self._classifier, y), x, y, context.seed)
            return
        scales = {s.name: s for s in (TargetScale(n, y, self._standardise) for n in self._scales)}
        fits = [(s, _fit(self._regressor, x, s.forward(y), context.seed)) for s in scales.values()]
        if len(fits) > 1:
            x = self._matrix(val.inputs)
            fits.sort(
                key=lambda fit: context.evaluator.validate(fit[0].back(fit[1].predict(x))).loss
            )
            context.details["target_scale"] = fits[0][0].name
        self.scale, self.estimator = fits[0]

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        x = self._matrix(inputs)
        if self.schema.classes:
            return self.schema.frame(self.estimator.predict_proba(x), inputs.index)
        return self.schema.frame(self.scale.back(self.estimator.predict(x)), inputs.index)

    def _matrix(self, inputs: pd.DataFrame) -> Any:
        return self.features.transform(inputs) if self.features else inputs


def _with_probabilities(classifier: Any, y: np.ndarray) -> Any:
    if hasattr(classifier, "predict_proba"):
        return classifier
    return CalibratedClassifierCV(classifier, cv=int(np.bincount(y).min().clip(2, 3)))


def _fit(estimator: Any, x: Any, y: np.ndarray, seed: int) -> Any:
    estimator = clone(estimator)
    settings = estimator.get_params()
    unseeded = [k for k, value in settings.items() if k.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    if not isinstance(estimator, BaseForest):
        return estimator.fit(x, y)
    # The same forest as one call grows, with a progress bar.
    trees = settings["n_estimators"]
    for grown in progress(
        "growing trees", [*range(TREES_AT_A_TIME, trees, TREES_AT_A_TIME), trees]
    ):
        estimator.set_params(n_estimators=grown, warm_start=True).fit(x, y)
    return estimator
