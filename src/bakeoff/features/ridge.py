"""Ridge regression on the n-grams of many rows."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

MANY_ROWS, MOST_PASSES = 10_000, 2000
# As many on any machine, so that sums round alike.
BANDS = 4


class SparseRidge(Ridge):
    """sklearn's, except that on many sparse rows each column is scaled by its size while solving.

    Without that the commonest words set the pace, and the passes grow with the rows.
    """

    def fit(self, X: Any, y: np.ndarray, sample_weight: Any = None) -> SparseRidge:
        usual = self.solver == "auto" and self.fit_intercept and not self.positive
        if not (usual and sparse.issparse(X) and len(y) >= MANY_ROWS and sample_weight is None):
            return super().fit(X, y, sample_weight)
        # BLAS's idle threads would spin on the cores that the products need.
        with _Bands(X.tocsr()) as x, threadpool_limits(1, "blas"):
            scale = (x.squares() + self.alpha + 1e-9) ** -0.5
            weights = np.stack(
                [self._solve(x, scale, column) for column in y.reshape(len(y), -1).T]
            )
        self.coef_, self.n_features_in_ = weights.reshape(*y.shape[1:], -1), X.shape[1]
        self.intercept_ = (y - X @ self.coef_.T).mean(0)
        return self

    def _solve(self, x: _Bands, scale: np.ndarray, y: np.ndarray) -> np.ndarray:
        def centred(values: np.ndarray) -> np.ndarray:  # which takes care of the intercept
            return (values - values.mean(dtype=float)).astype(scale.dtype)

        def times(scaled: np.ndarray) -> np.ndarray:
            weights = scale * scaled
            return scale * (x.back(centred(x.forward(weights))) + self.alpha * weights)

        system = LinearOperator((len(scale), len(scale)), times, dtype=scale.dtype)
        spread, passes = float(y.std()) or 1.0, self.max_iter or MOST_PASSES
        # Scaled, ten times the tolerance gives as good a fit.
        found, unfinished = cg(
            system, scale * x.back(centred(y / spread)), rtol=10 * self.tol, maxiter=passes
        )
        if unfinished:
            warnings.warn(f"Ridge stopped after {passes} passes.", ConvergenceWarning, stacklevel=2)
        return spread * scale * found


class _Bands(ThreadPoolExecutor):
    """A matrix's rows, shared among the cores. scipy's products release the interpreter's lock."""

    def __init__(self, x: Any) -> None:
        super().__init__(min(joblib.cpu_count(), BANDS))
        self.ends, self.pairs = np.linspace(0, x.shape[0], BANDS + 1).astype(int), []
        for start, stop in pairwise(self.ends):
            shape, cells = (stop - start, x.shape[1]), slice(*x.indptr[[start, stop]])
            self.pairs.append(pair := (sparse.csr_array(shape), sparse.csc_array(shape[::-1])))
            for band in pair:  # set afterwards, as the constructors would copy them
                band.data, band.indices = x.data[cells], x.indices[cells]
                band.indptr = x.indptr[start : stop + 1] - cells.start

    def forward(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate(list(self.map(lambda pair: pair[0] @ weights, self.pairs)))

    def back(self, values: np.ndarray) -> Any:
        parts = np.split(values, self.ends[1:-1])
        return sum(self.map(lambda pair, part: pair[1] @ part, self.pairs, parts))

    def squares(self) -> Any:
        """Of each column."""
        return sum(band.power(2).sum(0) for band, _ in self.pairs)
