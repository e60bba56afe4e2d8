import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import executed

from bakeoff.reporting.curves import Curve, Curves, Point
from bakeoff.reporting.findings import Findings
from bakeoff.reporting.study import studies_of
from bakeoff.tasks.metric import Metric

SIZES = [10, 100, 1000]


def findings(**values):
    """Curves whose every gap has a ± of about 0.028."""
    rng = np.random.default_rng(0)

    def point(value):
        return Point(
            value, value, value, pd.Series(rng.normal(0, 0.0002, 2500)), value, pd.Series([value])
        )

    curves = [
        Curve(
            name,
            dict(zip(SIZES if len(own) > 1 else [...], map(point, own), strict=True)),
            len(own) > 1,
            False,
        )
        for name, own in values.items()
    ]
    study = Curves(curves, SIZES, "map@1", Metric(len, higher_is_better=True))
    return " ".join(Findings(study, "{:.2f}".format, "users").of_sizes())


def test_a_gap_that_swings_between_splits_is_not_shown():
    def point(*splits):
        return Point(
            np.mean(splits), 0, 1, pd.Series([1e-4, -1e-4] * 50) * splits[0], 0, pd.Series(splits)
        )

    study = Curves([], SIZES, "map@1", Metric(len, higher_is_better=True))
    steady, swinging = study.gaps(
        [point(0.4, 0.41, 0.39), point(0.25, 0.55, 0.4)], point(0.3, 0.3, 0.3)
    )
    assert (steady.shown, swinging.shown) == (True, False)


def test_the_crossing_point():
    text = findings(lm=[0.3], rises=[0.29, 0.31, 0.5], weak=[0.4, 0.2, 0.25])
    assert (
        "rises overtakes lm at about 32 users (between 10 and 100); the lead is shown from 1,000"
        in text
    )
    assert "weak does not overtake lm: with 1,000 users it is 0.05 ± 0.03 worse" in text


def test_whether_more_data_would_change_the_verdict():
    closing = findings(flat=[0.6, 0.6, 0.6], rises=[0.3, 0.4, 0.5])
    assert "is not shown to help" in closing and "caught by rises at about 10,000" in closing
    apart = findings(best=[0.4, 0.5, 0.6], other=[0.3, 0.4, 0.45])
    assert "should help" in apart and "unlikely to change the verdict" in apart


def test_a_learning_curve_from_runs(tmp_path):
    def run(model, rows, seed=0):
        settings = f"model={model}", f"data.max_train_rows={rows}", f"seed={seed}", "data.rows=200"
        return executed(
            tmp_path / f"{model}{rows}{seed}", "+study.x=data.max_train_rows", *settings
        ).folder

    runs = [run(model, rows) for model in ("constant", "tfidf_linear") for rows in (20, 999)]
    (study,) = studies_of(runs)
    whole = runs[1].result["rows"]["train"]
    assert study.table[0] == ["training rows", "constant", "tfidf_linear"]
    assert [row[0] for row in study.table[1]] == ["20", str(whole)]
    assert f"With {whole} rows, tfidf_linear leads" in study.sentences[0]

    constant, linear = (curve.points[whole] for curve in study.curves.curves)
    assert [linear.low, linear.high] == pytest.approx(runs[3].result["intervals"]["mae"])
    rows = [runs[i].predictions() for i in (1, 3)]
    errors = [(own.truth - own.prediction).abs() for own in rows]
    low, high = stats.ttest_rel(*errors).confidence_interval()
    assert study.curves.gaps([linear], constant)[0] == pytest.approx(
        ((low + high) / 2, (high - low) / 2), rel=0.1
    )

    # A repeat that tests the same rows must not narrow the interval.
    (pooled,) = studies_of([*runs, run("constant", 999, seed=1)])
    assert pooled.table == study.table
