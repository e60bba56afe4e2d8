"""By simulation, against a known truth."""

import numpy as np
import pytest

from bakeoff.evaluation import intervals
from bakeoff.evaluation.intervals import interval, paired_margins
from bakeoff.tasks import classification
from bakeoff.tasks.metric import Metric, mean_of


@pytest.mark.parametrize("copies", [1, 5])
def test_intervals_cover_a_skewed_mean_also_when_rows_are_copies(copies):
    rng, units = np.random.default_rng(0), np.arange(300).repeat(copies)
    ends = np.array(
        [
            interval(mean_of(rng.lognormal(0, 1, 300)[units]), Metric(mean_of), units)
            for _ in range(1500)
        ]
    )
    assert 0.93 < np.mean((ends[:, 0] < np.exp(0.5)) & (np.exp(0.5) < ends[:, 1])) < 0.97


def test_intervals_cover_an_auc():
    rng, y, metric = (
        np.random.default_rng(0),
        (np.arange(400) < 60) * 1,
        classification.metrics()["roc_auc"],
    )
    truth, covered = 0.7602, []  # the normal distribution function at 1 / sqrt(2)
    for _ in range(1000):
        score = rng.normal(y)
        low, high = interval(metric.compute(y, np.c_[-score, score]), metric, np.arange(400))
        covered.append(low < truth < high)
    assert 0.93 < np.mean(covered) < 0.97


def test_a_perfect_share_still_has_an_interval():
    metric = classification.metrics()["accuracy"]
    assert interval(mean_of(np.ones(50)), metric, np.arange(50)) == pytest.approx(
        (0.925, 1), abs=0.005
    )


def test_among_equal_models_any_gap_is_seldom_declared(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 2000)
    rng, declared = np.random.default_rng(0), []
    for _ in range(400):
        errors = rng.exponential(5, 200) + rng.exponential(1, (8, 200))
        margins = paired_margins([mean_of(e) for e in errors], np.arange(200))
        means = errors.mean(1)
        declared.append((np.abs(means[:, None] - means) > margins).any())
    assert 0.02 < np.mean(declared) < 0.08


def test_two_models_get_the_paired_t_interval():
    from scipy.stats import ttest_rel

    a, b = np.random.default_rng(0).normal(size=(2, 40))
    low, high = ttest_rel(a, b).confidence_interval()
    margins = paired_margins([mean_of(a), mean_of(b)], np.arange(40))
    assert margins[0, 1] == pytest.approx((high - low) / 2, rel=0.02)


def test_the_benchmarks_simulations_in_brief(monkeypatch):
    from benchmark_statistics import CASES, coverage, false_findings

    monkeypatch.setattr(intervals, "DRAWS", 2000)
    case = CASES["mae, skewed errors"]
    assert coverage(case, 500, 1000, truth_rows=1_000_000) == pytest.approx([0.95] * 2, abs=0.02)
    assert false_findings(case, 200, 200)[0] <= 0.05
