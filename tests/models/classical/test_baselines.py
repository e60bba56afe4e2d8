import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from support import fitted, make_run, shared

from bakeoff.errors import UserError
from bakeoff.models.classical.sklearn_model import _fit


def predictions(run):
    return run.model.predict(run.dataset.test.inputs)


def test_random_is_uniform_over_the_training_range_and_seeded(tmp_path):
    runs = [fitted(tmp_path / str(i), "model=random", f"seed={s}") for i, s in enumerate([0, 0, 1])]
    a, b, c = (predictions(run).prediction for run in runs)
    low, high = runs[0].dataset.train.target.agg(["min", "max"])
    assert a.between(low, high).all()
    assert a.mean() == pytest.approx((low + high) / 2, rel=0.15)
    assert a.equals(b)
    assert not a.equals(c)
    assert len({run.dataset.fingerprint for run in runs}) == 1


@pytest.mark.parametrize(("metric", "statistic"), [("mae", "median"), ("rmse", "mean")])
def test_constant_suits_the_metric(tmp_path, metric, statistic):
    run = fitted(tmp_path, "model=constant", f"metric={metric}")
    assert set(predictions(run).prediction) == {run.dataset.train.target.agg(statistic)}


def test_column_reads_probabilities_and_counts_gaps(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(200), "Old Score": rng.random(200)})
    frame["churn"] = np.where(rng.random(200) < frame["Old Score"], "yes", "no")
    frame.loc[::5, "Old Score"] = np.nan
    run = fitted(
        tmp_path, "model=column", "model.column=old score", "data.target=churn", frame=frame
    )
    rows = run.evaluator.scoring.rows(run.dataset.test, predictions(run))
    given = frame["Old Score"][rows.row].to_numpy()
    assert (rows.fallback == np.isnan(given)).all()
    np.testing.assert_allclose(rows.probability_yes[~rows.fallback], given[~np.isnan(given)])
    assert list(run.dataset.schema.columns) == ["x"]


def test_column_refuses_what_is_no_prediction(tmp_path):
    with pytest.raises(UserError, match="must hold numbers"):
        make_run(tmp_path, "model=column", "model.column=category")
    with pytest.raises(UserError, match="must hold classes"):
        fitted(tmp_path, "model=column", "data.target=returned")


def test_validation_chooses_the_target_scale(tmp_path):
    x = np.random.default_rng(0).uniform(3, 7, 300)
    noise = np.random.default_rng(1).normal(0, 0.1, 300)
    for scale, y in {"log": np.exp(x + noise), "plain": x - 2.7 + noise / 2}.items():
        frame = pd.DataFrame({"x": x, "y": y})
        run = fitted(tmp_path / scale, "data.target=y", "data.keep=[x]", frame=frame)
        assert run.context.details["target_scale"] == scale


def test_a_forest_grown_in_steps_equals_one_grown_at_once():
    x = np.random.default_rng(0).random((60, 3))
    whole = RandomForestRegressor(20, random_state=4).fit(x, x.sum(1))
    stepped = _fit(RandomForestRegressor(20), x, x.sum(1), seed=4)
    np.testing.assert_allclose(stepped.predict(x), whole.predict(x))


def test_word2vec_without_text_says_so(tmp_path):
    with pytest.raises(UserError, match="needs a text column"):
        make_run(tmp_path, "model=w2v_svr", "data=breast_cancer")


def test_tfidf_beats_the_median_on_real_products(tmp_path):
    run = fitted(tmp_path, "data=amazon", f"data.path={shared('amazon')}")
    val = run.dataset.val
    error = (run.model.predict(val.inputs).prediction - val.target).abs().mean()
    assert error < 0.7 * (val.target - val.target.median()).abs().mean()
