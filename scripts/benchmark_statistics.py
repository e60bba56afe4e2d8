"""Checks the verdict's statistics by simulation, against a known truth. About five minutes."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bakeoff.evaluation.intervals import interval, paired_margins
from bakeoff.tasks import classification, regression
from bakeoff.tasks.metric import Metric

Generator = np.random.Generator
# The truth, and each model's outputs. `skill` scales a model's own errors or its signal.
Draw = Callable[[Generator, int, list[float]], tuple[np.ndarray, list[np.ndarray]]]
TRUTH_ROWS = 4_000_000


def prices(spread: float) -> Draw:
    """Errors in proportion to a lognormal price; half of their variance is shared by all models."""

    def draw(rng: Generator, rows: int, skills: list[float]) -> tuple[np.ndarray, list[np.ndarray]]:
        truth, shared = rng.lognormal(0, spread, rows), rng.normal(size=rows)
        return truth, [truth * (1 + 0.2 * (shared + rng.normal(size=rows) / s)) for s in skills]

    return draw


def classes(positive: float) -> Draw:
    def draw(rng: Generator, rows: int, skills: list[float]) -> tuple[np.ndarray, list[np.ndarray]]:
        truth, shared = (rng.random(rows) < positive) * 1, rng.normal(size=rows)
        odds = [2 * s * (truth - 0.5) + shared + rng.normal(size=rows) for s in skills]
        return truth, [1 / (1 + np.exp(np.c_[each, -each])) for each in odds]

    return draw


class Case(NamedTuple):
    draw: Draw
    metric: Metric


METRICS = regression.metrics(False, None) | classification.metrics()
CASES = {
    # The argument of `prices` is the sigma of their logarithm.
    "mae, normal errors": Case(prices(0), METRICS["mae"]),
    "mae, skewed errors": Case(prices(1), METRICS["mae"]),
    "mae, very skewed errors": Case(prices(1.5), METRICS["mae"]),
    "rmse, normal errors": Case(prices(0), METRICS["rmse"]),
    "rmse, mildly skewed errors": Case(prices(0.5), METRICS["rmse"]),
    "rmse, skewed errors": Case(prices(1), METRICS["rmse"]),
    "accuracy": Case(classes(0.5), METRICS["accuracy"]),
    "roc_auc, 10% positive": Case(classes(0.1), METRICS["roc_auc"]),
    "log_loss": Case(classes(0.5), METRICS["log_loss"]),
}


def coverage(case: Case, rows: int, trials: int, truth_rows: int = TRUTH_ROWS) -> np.ndarray:
    """Of a model's own interval, and of the paired one for two unequal models."""
    rng, skills, units = np.random.default_rng(0), [1.0, 1.2], np.arange(rows)
    truth, outputs = case.draw(rng, truth_rows, skills)
    first, second = (case.metric.compute(truth, each).value for each in outputs)
    covered = []
    for _ in range(trials):
        truth, outputs = case.draw(rng, rows, skills)
        one, other = (case.metric.compute(truth, each) for each in outputs)
        low, high = interval(one, case.metric, units)
        missed_by = abs(one.value - other.value - (first - second))
        covered.append(
            [low <= first <= high, missed_by <= paired_margins([one, other], units)[0, 1]]
        )
    return np.mean(covered, axis=0)


def false_findings(case: Case, rows: int, trials: int) -> np.ndarray:
    """Among ten equal models: how often one is shown to beat all the rest, or any to beat any."""
    rng, found = np.random.default_rng(1), []
    for _ in range(trials):
        truth, outputs = case.draw(rng, rows, [1.0] * 10)
        estimates = [case.metric.compute(truth, each) for each in outputs]
        losses = case.metric.sign * np.array([estimate.value for estimate in estimates])
        beats = losses - losses[:, None] > paired_margins(estimates, np.arange(rows))
        found.append([beats.sum(1).max() == 9, beats.any()])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="a quarter as many of ten models")
    trials = parser.parse_args().trials
    print("| Case | Rows | Own interval | Paired interval | A winner | Any gap |")
    for name, case in CASES.items():
        for rows in (200, 2000):
            shares = *coverage(case, rows, trials), *false_findings(case, rows, trials // 4)
            print(f"| {name} | {rows:,} | {' | '.join(f'{s:.1%}' for s in shares)} |", flush=True)
