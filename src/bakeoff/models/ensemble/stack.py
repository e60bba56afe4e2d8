"""Joins the members' guesses: a weighted mean, which trees then correct where they can."""

from collections.abc import Callable, Sequence

import numpy as np

from bakeoff.features.parts import Parts
from bakeoff.models.ensemble.correction import Correction
from bakeoff.training.context import FitContext

PICKS, MOST_CORRECTED_CLASSES, LEAST_CORRECTED_ROWS = 20, 10, 500
MOST_JUDGED_ROWS = 100_000
# To prepare the trees' data, which can't be cut short.
SECONDS_A_NUMBER = 2e-7


class Stack:
    """Every choice is made by the headline metric, on guesses made out of fold."""

    def learn(
        self,
        guesses: Sequence[np.ndarray],
        parts: Parts,
        y: np.ndarray,
        folds: np.ndarray | None,
        context: FitContext,
    ) -> np.ndarray:
        """Returns the stack's own outputs for these rows. Without `folds` it only weighs."""
        schema, step = context.schema, -(-len(y) // MOST_JUDGED_ROWS)

        def loss(outputs: np.ndarray) -> float:
            return context.evaluator.judge(y[::step], outputs[::step]).loss

        self.width = len(schema.outputs)
        outputs = [guess[:, : self.width] for guess in guesses]
        self.weights = greedy_weights(outputs, loss)
        joined = np.tensordot(self.weights, outputs, 1)
        self.correction: Correction | None = None
        numbers = parts.numbers.size + sum(guess.size for guess in guesses)
        worth_trying = len(y) >= LEAST_CORRECTED_ROWS and self.width <= MOST_CORRECTED_CLASSES
        if folds is not None and worth_trying and context.seconds_left > SECONDS_A_NUMBER * numbers:
            correction = Correction(y, schema, context.metric)
            corrected = correction.learn(joined, guesses, parts, y, folds, context)
            if _clearly_better(corrected, joined, y, context):
                self.correction, joined = correction, corrected
        self.tilt = np.ones(self.width)
        if context.metric == "macro_f1":  # it pays to name rare classes more often than is likely
            tilts = [np.clip(schema.fallback, 1e-9, 1) ** -power for power in np.linspace(0, 1, 11)]
            self.tilt = min(tilts, key=lambda tilt: loss(_tilted(joined, tilt)))
        return _tilted(joined, self.tilt)

    def outputs(self, guesses: Sequence[np.ndarray], parts: Parts) -> np.ndarray:
        joined = np.tensordot(self.weights, [guess[:, : self.width] for guess in guesses], 1)
        if self.correction:
            joined = self.correction.apply(joined, guesses, parts)
        return _tilted(joined, self.tilt)


def greedy_weights(outputs: list[np.ndarray], loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """Adds to the mean, again and again, the member that helps it most; keeps the best mean."""
    counts, total, tried = np.zeros(len(outputs)), np.zeros(outputs[0].shape), []
    for picked in range(1, PICKS + 1 if len(outputs) > 1 else 2):
        losses = [loss((total + each) / picked) for each in outputs]
        best = int(np.argmin(losses))
        counts[best] += 1
        total += outputs[best]
        tried.append((losses[best], counts / picked))
    return min(tried, key=lambda each: each[0])[1]


def _clearly_better(new: np.ndarray, old: np.ndarray, y: np.ndarray, context: FitContext) -> bool:
    """By over a standard error, since the trees were stopped where these same rows liked best."""
    scoring = context.evaluator.scoring
    metric = scoring.metrics[context.metric]
    after, before = (metric.compute(y, scoring.complete(each)[0]) for each in (new, old))
    gain = metric.sign * (before.value - after.value)
    return bool(gain > np.linalg.norm(after.influence - before.influence))


def _tilted(outputs: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    return outputs if len(tilt) == 1 else outputs * tilt / (outputs @ tilt)[:, None]
