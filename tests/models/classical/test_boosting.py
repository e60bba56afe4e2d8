import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import fitted, make_run

from bakeoff.errors import UserError

pytestmark = pytest.mark.parametrize("model", ["model=lightgbm", "model=xgboost"])


def test_breast_cancer(tmp_path, model):
    run = fitted(tmp_path, model, "data=breast_cancer")
    test = run.dataset.test
    scores = run.model.predict(test.inputs).probability_malignant
    assert roc_auc_score(test.target == "malignant", scores) >= 0.98


def test_keeps_the_round_that_validated_best(tmp_path, model):
    run = fitted(tmp_path, model, "model.learning_rate=0.5", "model.early_stopping_rounds=30")
    val, curve = run.dataset.val, run.evaluator.curves["val/mae"]
    error = (run.model.predict(val.inputs).prediction.clip(0) - val.target).abs().mean()
    assert error <= min(curve.values()) + 1e-4
    assert run.context.details["trees"] < max(curve) < 1000
    losses = list(run.evaluator.curves["train/loss"].values())
    assert losses[-1] < losses[0]


def test_categories_and_gaps_are_native(tmp_path, model):
    """One split can part the odd shops from the even ones only if they are categories."""
    rng = np.random.default_rng(0)
    shop, gap = rng.integers(0, 12, 4000), rng.random(4000) < 0.5
    frame = pd.DataFrame(
        {
            "shop": [f"shop {chr(97 + i)}" for i in shop],
            "stock": np.where(gap, np.nan, rng.normal(size=4000)),
            "noise": rng.normal(size=4000),
            "y": 10 * (shop % 2) + 5 * gap + rng.normal(0, 0.1, 4000),
        }
    )
    stumps = ["model.max_depth=1", "model.n_estimators=2", "model.learning_rate=1", "metric=rmse"]
    whole = ["model.colsample_bytree=1", "model.subsample=1"]
    run = fitted(tmp_path, model, "data.target=y", *stumps, *whole, frame=frame)
    test = run.dataset.test
    assert (run.model.predict(test.inputs).prediction - test.target).abs().max() < 1
    assert list(run.context.details["importance"]) == ["shop", "stock"]
    unseen = run.model.predict(test.inputs.assign(shop="a new shop"))
    assert unseen.prediction.between(-1, 16).all()


def test_any_library_parameter_is_open_and_a_typo_is_not(tmp_path, model):
    a, b = (
        fitted(tmp_path / str(i), model, "model.n_estimators=5", *extra)
        for i, extra in enumerate([["model.learning_rate=0.4"], ["+model.eta=0.4"]])
    )
    inputs = a.dataset.test.inputs
    pd.testing.assert_frame_equal(a.model.predict(inputs), b.model.predict(inputs))
    with pytest.raises(UserError, match="Did you mean 'max_bin'"):
        make_run(tmp_path, model, "+model.max_binn=4")
    with pytest.raises(UserError, match="refused its settings"):
        fitted(tmp_path / "c", model, "model.subsample=7")
