"""`linear_gd`: multivariate linear regression by mini-batch gradient descent."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from bakeoff.errors import require, require_positive
from bakeoff.features.scales import TargetScale
from bakeoff.features.standardised import Standardised
from bakeoff.models.storage import Stored
from bakeoff.schema import Split, Task
from bakeoff.training.context import FitContext
from bakeoff.training.devices import Hardware
from bakeoff.training.fit import fit
from bakeoff.training.learner import Learner
from bakeoff.training.recipe import Recipe

MOST_COLUMNS, CHUNK_ROWS = 5000, 10_000


class LinearGD(Stored):
    """Descends in coordinates where the columns are uncorrelated, so one rate suits them all."""

    tasks = (Task.REGRESSION,)

    def __init__(
        self, *, features: Standardised, learning_rate: float | str, **recipe: Any
    ) -> None:
        require_positive("model", float, "auto", learning_rate=learning_rate)
        self.features, self._rate = features, learning_rate
        # The last weights, not the best on validation: it is least squares that we are after.
        self._recipe = Recipe(keep_best=False, **recipe)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema, y = context.schema, context.schema.encode(train.target)
        x = _with_ones(self.features.fit_transform(train, self.schema, context.seed))
        require(
            x.shape[1] <= MOST_COLUMNS,
            f"linear_gd takes {MOST_COLUMNS:,} columns and categories, and this table has "
            f"{x.shape[1]:,}. Use model=feature_linear.",
        )
        scale, basis = TargetScale("plain", y, standardise=True), _whitening(x)
        # One far-out row in a batch adds this much to the cost's curvature, which is otherwise 1.
        chunks = (x[i : i + CHUNK_ROWS] @ basis for i in range(0, len(y), CHUNK_ROWS))
        extra = max(np.square(c).sum(1).max() for c in chunks) / min(
            self._recipe.batch_size, len(y)
        )
        rate = 0.5 / (1 + extra) if self._rate == "auto" else float(self._rate)
        learner = _Descent(
            x, scale, y, _with_ones(self.features.transform(val.inputs)), basis, rate
        )
        cpu = Hardware(torch.device("cpu"), torch.float64)
        fit(learner, self._recipe, len(y), [np.arange(len(val))], cpu, context)

        self.weights = learner.coefficients() * scale.spread
        self.weights[-1] += scale.mean
        cost = np.mean((x @ self.weights - y) ** 2) / y.var()
        require(
            cost < 1.02,
            f"Training diverged: the cost rose {cost:.3g}-fold. Lower model.learning_rate.",
        )
        slopes, intercept = self.features.in_own_units(self.weights[:-1], self.weights[-1])
        context.details.update(coefficients=slopes, intercept=intercept, learning_rate=rate)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        x = _with_ones(self.features.transform(inputs))
        return self.schema.frame(x @ self.weights, inputs.index)


class _Descent(Learner):
    def __init__(
        self, x: Any, scale: TargetScale, y: np.ndarray, val_x: Any, basis: np.ndarray, rate: float
    ) -> None:
        super().__init__()
        self.x, self.y, self.val_x = x, scale.forward(y), val_x
        self.scale, self.basis, self.rate = scale, torch.from_numpy(basis), rate
        self.weights = torch.nn.Parameter(torch.zeros(basis.shape[1], dtype=torch.float64))
        # The coefficients at the start of the epoch, where the full gradient is taken.
        self.anchored = torch.zeros(len(basis), dtype=torch.float64)
        self.anchor: np.ndarray | None = None

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """The batch's cost. Its gradient has the batch's own noise taken out, as in SVRG
        (Johnson and Zhang, 2013), or the weights would only hover around the minimum."""
        if self.step % self.steps_per_epoch == 0:
            self.anchored.copy_(self.basis @ self.weights.detach())
            self.anchor = None
        if self.anchor is None:
            self.anchor = self.x @ self.anchored.numpy() - self.y
            self.anchor_gradient = self.x.T @ self.anchor / len(self.y)
        x, coefficients = _dense(self.x[rows]), self.basis @ self.weights
        errors = torch.from_numpy(x) @ coefficients - torch.from_numpy(self.y[rows])
        noise = torch.from_numpy(x.T @ self.anchor[rows] / len(rows) - self.anchor_gradient)
        return errors.square().mean() / 2 - noise @ (coefficients - coefficients.detach())

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        return self.scale.back(self.val_x[rows] @ self.coefficients())

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), self.rate)

    def running_state(self) -> dict[str, torch.Tensor]:
        return {"anchored": self.anchored}

    def coefficients(self) -> np.ndarray:
        return (self.basis @ self.weights).detach().numpy()


def _whitening(x: Any) -> np.ndarray:
    """Directions that the columns don't span, as with a full set of categories, are left out."""
    variances, directions = np.linalg.eigh(_dense(x.T @ x) / x.shape[0])
    spanned = variances > 1e-11 * variances.max()
    return directions[:, spanned] / np.sqrt(variances[spanned])


def _with_ones(x: Any) -> Any:
    ones = np.ones((x.shape[0], 1))
    return sparse.hstack([x, ones], "csr") if sparse.issparse(x) else np.hstack([x, ones])


def _dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x
