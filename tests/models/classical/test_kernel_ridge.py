"""The closed-form left-out predictions against refitting, and routing to blocks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from support import fitted

from bakeoff.models.classical.kernel_block import solve
from bakeoff.models.classical.kernels import closeness


def test_left_out_units_are_missed_as_if_refitted_without_them():
    rng = np.random.default_rng(0)
    x, y, units = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.integers(0, 20, 40)
    assert closeness(x, x, 0.3) == pytest.approx(rbf_kernel(x, gamma=0.3))

    weights, misses = solve(closeness(x, x, 0.3).astype(np.float32), y, units, 0.1)

    oracle = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.3)
    refitted = cross_val_predict(oracle, x, y, groups=units, cv=LeaveOneGroupOut())
    assert y - misses == pytest.approx(refitted, abs=1e-3)
    assert weights == pytest.approx(oracle.fit(x, y).dual_coef_, abs=1e-3)


def test_new_rows_go_to_the_block_of_their_neighbours(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-3, 3, (700, 2)), columns=["a", "b"])
    frame["y"] = frame.a + frame.b + np.sin(frame.a)
    run = fitted(
        tmp_path, "model=kernel_ridge", "data.target=y", "model.block_rows=100", frame=frame
    )
    test = run.dataset.test
    assert len(run.model.blocks) == 8
    assert (run.model.predict(test.inputs).prediction - test.target).abs().mean() < 0.15
