"""What `sparse_mlp` predicts for each metric, and its hand-written steps."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse, stats
from support import fitted, make_run

from bakeoff.models.neural.sparse_mlp import quantile
from bakeoff.models.neural.sparse_training import _adagrad


@pytest.mark.parametrize("level", [0.2, 0.5, 0.8])
def test_quantiles_are_those_of_the_histogram(level):
    rng = np.random.default_rng(0)
    shares, edges = rng.dirichlet(np.ones(6), 4), np.sort(rng.normal(size=7))
    expected = [stats.rv_histogram((row, edges), density=False).ppf(level) for row in shares]
    assert quantile(shares, edges, level) == pytest.approx(expected)


def test_a_sparse_step_is_adagrad_on_the_rows_in_use():
    """With one unit and one row, a step size for each n-gram is one for each weight."""
    words = sparse.csr_matrix(np.float32([[0.5, 0, 2, 0]]))
    ngrams, squares = np.zeros((4, 1), np.float32), np.full(4, 0.1, np.float32)
    weights = torch.zeros((4, 1), requires_grad=True)
    optimiser = torch.optim.Adagrad([weights], lr=0.3, initial_accumulator_value=0.1)
    for gradient in (0.7, -1.5):
        _adagrad(ngrams, squares, words, np.float32([[gradient]]), 0.3)
        optimiser.zero_grad()
        (torch.from_numpy(words.toarray()) @ weights * gradient).sum().backward()
        optimiser.step()
    assert ngrams == pytest.approx(weights.detach().numpy(), abs=1e-6)


@pytest.mark.parametrize(("metric", "wanted"), [("mae", np.median), ("rmse", np.mean)])
def test_it_predicts_what_the_metric_rewards(metric, wanted, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(1500), "y": rng.lognormal(3, 1, 1500)})
    quick = ["model.networks=1", "model.epochs=10"]
    run = fitted(
        tmp_path, "model=sparse_mlp", "data.target=y", f"metric={metric}", *quick, frame=frame
    )
    predicted = run.model.predict(run.dataset.test.inputs).prediction
    assert predicted.mean() == pytest.approx(wanted(run.dataset.train.target), rel=0.15)


@pytest.mark.parametrize("model", ["sparse_mlp", "lightgbm"])
def test_a_deadline_ends_training_that_would_go_on_and_on(model, tmp_path):
    endless = {
        "sparse_mlp": ["model.epochs=20000", "model.networks=1"],
        "lightgbm": ["model.n_estimators=1000000", "model.early_stopping_rounds=null"],
    }
    run = make_run(tmp_path, f"model={model}", "data.rows=100", *endless[model])
    run.model.fit(
        run.dataset.train, run.dataset.val, replace(run.context, deadline=time.time() + 0.5)
    )
    assert run.model.predict(run.dataset.test.inputs).prediction.nunique() > 1
