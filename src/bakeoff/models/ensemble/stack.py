"""Joins the members' guesses: a weighted mean, which trees then correct where they can."""

from collections.abc import Callable, Sequence

import numpy as np

from bakeoff.features.parts import Parts
from bakeoff.models.ensemble.correction import Correction
from bakeoff.training.context import FitContext

PICKS, MOST_CORRECTED_CLASSES, LEAST_CORRECTED_ROWS = 20, 10, 500


class Stack:
    """Every choice is made by the headline metric, on guesses made out of fold."""

    def learn(
        self,
        guesses: Sequence[np.ndarray],
        parts: Parts,
        y: np.ndarray,
        folds: np.ndarray,
        context: FitContext,
    ) -> np.ndarray:
        """Returns the stack's own outputs for the training rows."""

        def loss(outputs: np.ndarray) -> float:
            return context.evaluator.judge(y, outputs).loss

        schema = context.schema
        self.width = len(schema.outputs)
        outputs = [guess[:, : self.width] for guess in guesses]
        self.weights = greedy_weights(outputs, loss)
        joined = np.tensordot(self.weights, outputs, 1)
        self.correction: Correction | None = None
        worth_trying = len(y) >= LEAST_CORRECTED_ROWS and self.width <= MOST_CORRECTED_CLASSES
        if worth_trying and context.seconds_left > 0:
            correction = Correction(y, schema, context.metric)
            corrected = correction.learn(joined, guesses, parts, y, folds, context)
            if loss(corrected) < loss(joined):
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


def _tilted(outputs: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    return outputs if len(tilt) == 1 else outputs * tilt / (outputs @ tilt)[:, None]
