import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from bakeoff.schema import Schema, Task
from bakeoff.tasks import classification, regression
from bakeoff.tasks.choice import scoring_for

OURS = regression.metrics(True, None) | classification.metrics()


def against_the_rest(score):
    def oracle(y, p, sample_weight):
        classes = [1] if p.shape[1] == 2 else range(p.shape[1])
        return np.mean([score(y == c, p[:, c], sample_weight=sample_weight) for c in classes])

    return oracle


ORACLES = {
    "mae": sk.mean_absolute_error,
    "rmse": sk.root_mean_squared_error,
    "rmsle": sk.root_mean_squared_log_error,
    "r2": sk.r2_score,
    "log_loss": sk.log_loss,
    "roc_auc": against_the_rest(sk.roc_auc_score),
    "pr_auc": against_the_rest(sk.average_precision_score),
    "accuracy": lambda y, p, **weights: sk.accuracy_score(y, p.argmax(1), **weights),
    "macro_f1": lambda y, p, **weights: sk.f1_score(y, p.argmax(1), average="macro", **weights),
}


@pytest.mark.parametrize("name", ORACLES)
@given(seed=st.integers(0, 10_000), classes=st.integers(2, 4))
def test_value_and_influence_match_sklearn(name, seed, classes):
    rng, rows = np.random.default_rng(seed), 30
    if name in classification.metrics():
        y = np.r_[np.arange(classes), rng.integers(0, classes, rows - classes)]
        outputs = rng.integers(1, 4, (rows, classes))  # many ties
        outputs = outputs / outputs.sum(1, keepdims=True)
    else:
        y, outputs = rng.lognormal(3, 1, (2, rows))
    value, influence = OURS[name].compute(y, outputs)
    assert value == pytest.approx(ORACLES[name](y, outputs, sample_weight=None))
    nudge = rng.normal(0, 1e-6, rows)
    moved = ORACLES[name](y, outputs, sample_weight=1 + nudge) - value
    assert moved == pytest.approx(influence @ nudge, rel=1e-2, abs=1e-10)


def test_hit_bands():
    truth = np.array([100, 100, 100, 100, 10, 10, 10, 0, -100])
    guess = np.array([119, 120, 139, 140, 49, 50, 90, 0, -90])
    assert regression.hit_bands(truth, guess, None).tolist() == [0, 1, 1, 2, 2, 2, 2, 0, 0]
    assert regression.hit_bands(truth, guess, [40, 80]).tolist() == [0, 0, 0, 1, 0, 1, 2, 0, 0]


@pytest.mark.parametrize(("nonnegative", "first"), [(True, 0), (False, -3)])
def test_clipping_and_rmsle_go_with_a_nonnegative_target(nonnegative, first):
    scoring = scoring_for(Schema(Task.REGRESSION, "y", {}, [7.0], nonnegative=nonnegative))
    outputs, failed = scoring.complete(np.array([-3, np.nan, np.inf, 2]))
    assert (outputs.tolist(), failed.tolist()) == ([first, 7, 7, 2], [False, True, True, False])
    assert ("rmsle" in scoring.metrics) == nonnegative
