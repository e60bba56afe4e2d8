import numpy as np
import pandas as pd
import pytest
from support import fitted, shared

from bakeoff.errors import UserError


def least_squares(run):
    train = run.dataset.train
    x = np.c_[train.inputs.to_numpy(float), np.ones(len(train))]
    return np.linalg.lstsq(x, train.target, rcond=None)[0]


def found(run):
    details = run.context.details
    return [
        *(details["coefficients"][name] for name in run.dataset.train.inputs),
        details["intercept"],
    ]


@pytest.mark.parametrize("rows", [60, 3000])
def test_coefficients_agree_with_least_squares_in_the_columns_own_units(tmp_path, rows):
    rng = np.random.default_rng(0)
    area = rng.lognormal(7, 0.5, rows)
    frame = pd.DataFrame(
        {
            "area": area,
            "rooms": area / 400 + rng.normal(0, 0.2, rows),
            "year": rng.normal(1980, 9, rows),
        }
    )
    frame["price"] = frame @ [150, -9000, 700] + rng.normal(0, 2e4, rows)
    run = fitted(tmp_path, "model=linear_gd", "data.target=price", frame=frame)
    np.testing.assert_allclose(found(run), least_squares(run), rtol=1e-6)
    cost = list(run.evaluator.curves["train/loss"].values())
    assert cost[-1] < cost[0] / 2


def test_coefficients_agree_on_real_houses(tmp_path):
    columns = "data.columns=[bedrooms,bathrooms,sqft_living,sqft_above,grade,waterfront,lat]"
    path = f"data.path={shared('tables/king_county.csv')}"
    run = fitted(tmp_path, "model=linear_gd", path, "data.target=price", columns)
    np.testing.assert_allclose(found(run), least_squares(run), rtol=1e-3)


@pytest.mark.parametrize(
    "overrides", [["model.learning_rate=50"], ["model.learning_rate=5", "model.max_steps=4"]]
)
def test_a_rate_that_diverges_says_so(tmp_path, overrides):
    with pytest.raises(UserError, match=r"diverged.*Lower model\.learning_rate"):
        fitted(tmp_path, "model=linear_gd", *overrides)
