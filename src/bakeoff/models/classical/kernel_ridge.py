"""`model=kernel_ridge`: a row is predicted from the training rows that resemble it."""

import time
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.special import log_softmax, softmax

from bakeoff.console import progress
from bakeoff.errors import require_positive
from bakeoff.features.parts import Parts
from bakeoff.models.classical.kernel_block import KernelBlock, solve
from bakeoff.models.classical.kernels import Points, Weighing, widest_direction
from bakeoff.models.on_parts import OnParts
from bakeoff.training.context import FitContext

SHARPNESSES, NOISES = (0.3, 0.1, 1.0), (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
TRIAL_ROWS, ROUTING_NGRAMS = 1500, 5000


class KernelRidge(OnParts):
    """More than `block_rows` rows are halved, again and again, into blocks of similar rows."""

    def __init__(self, *, block_rows: int) -> None:
        require_positive("model", block_rows=block_rows)
        self._block_rows = max(block_rows, 2)

    def learn(
        self,
        parts: Parts,
        y: np.ndarray,
        units: np.ndarray,
        folds: np.ndarray | None,
        context: FitContext,
    ) -> np.ndarray:
        targets = self._targets(y, context)
        self.weighing = Weighing(parts, targets)
        points, rng = self.weighing.points(parts), np.random.default_rng(context.seed)
        trial = rng.permutation(len(y))[: int(np.clip(300 * context.seconds_left, 100, TRIAL_ROWS))]
        sharpness, noise, seconds = _best_settings(
            points.take(trial), targets[trial], units[trial], context
        )
        context.details.update(sharpness=sharpness, noise=noise)

        def too_large(rows: float) -> bool:
            needed = len(y) / rows * seconds * (rows / len(trial)) ** 2
            if late := 200 < rows <= self._block_rows and needed > context.seconds_left:
                context.details["cut_short"] = True
            return late or rows > self._block_rows

        self.cuts: list[tuple[np.ndarray, float]] = []
        groups, sketch = [np.arange(len(y))], _sketch(points)
        while too_large(len(y) / len(groups)):
            groups = [half for rows in groups for half in self._halve(sketch, rows, rng)]
        del sketch  # it can take gigabytes
        self.blocks, guesses = [], []
        for rows in progress("solving", groups):
            self.blocks.append(KernelBlock(points.take(rows), targets[rows], sharpness))
            guesses.append(self.blocks[-1].learn(targets[rows], units[rows], noise))
        guess = np.concatenate(guesses)[np.argsort(np.concatenate(groups))]
        if self.schema.classes:
            self.confidence = _confidence(guess[:, : targets.shape[1]], y)
        return self._finish(guess)

    def guess(self, parts: Parts) -> np.ndarray:
        points = self.weighing.points(parts)
        # The cuts are a binary heap, and the blocks its last level.
        node, sketch = np.zeros(len(parts), int), _sketch(points)
        for at, (direction, middle) in enumerate(self.cuts):
            rows = np.flatnonzero(node == at)
            node[rows] = 2 * at + 1 + (sketch[rows] @ direction > middle)
        groups = {at - len(self.cuts): np.flatnonzero(node == at) for at in np.unique(node)}
        guesses = [self.blocks[at].guess(points.take(rows)) for at, rows in groups.items()]
        return self._finish(np.concatenate(guesses)[np.argsort(np.concatenate([*groups.values()]))])

    def _halve(self, sketch: Any, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        direction = widest_direction(sketch[rng.permutation(rows)[:TRIAL_ROWS]])
        along = sketch[rows] @ direction
        self.cuts.append((direction, float(np.median(along))))
        return np.array_split(rows[np.argsort(along, kind="stable")], 2)

    def _finish(self, guess: np.ndarray) -> np.ndarray:
        if classes := len(self.schema.classes):
            shares = softmax(self.confidence * guess[:, :classes], axis=1)
            return np.c_[shares, guess[:, classes:]] if classes == 2 else shares
        return np.c_[self.scale.back(guess[:, 0]), guess[:, 1:]]


def _sketch(points: Points) -> Any:
    """What blocks are told apart by: their words if they have any, more than their numbers."""
    words = points.words[:, :ROUTING_NGRAMS]
    numbers = sparse.csr_matrix(points.numbers * (0.1 if words.shape[1] else 1))
    return sparse.hstack([words, numbers, points.categories * 0.3], "csr")


def _best_settings(
    points: Points, targets: np.ndarray, units: np.ndarray, context: FitContext
) -> tuple[float, ...]:
    """The sharpness and noise that best predict left-out units, and the seconds a block takes."""
    errors = {}
    for sharpness in SHARPNESSES:
        start = time.perf_counter()
        kernel, _ = KernelBlock(points, targets, sharpness).kernel(units)
        seconds = time.perf_counter() - start
        for noise in NOISES:
            misses = solve(kernel.copy(), targets - targets.mean(0), units, noise)[1]
            errors[sharpness, noise] = np.square(misses).mean()
        if 8 * (time.perf_counter() - start) > context.seconds_left:
            break
    return *min(errors, key=errors.__getitem__), seconds


def _confidence(scores: np.ndarray, y: np.ndarray) -> float:
    """The factor that turns left-out scores into the likeliest probabilities."""

    def loss(factor: float) -> float:
        return -log_softmax(factor * scores, axis=1)[np.arange(len(y)), y].mean()

    return float(optimize.minimize_scalar(loss, bounds=(0.1, 30)).x)
