import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from support import make_run, result_of

import bakeoff

TARGET = "<script>document.title='run'</script>[bold]$x$"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The guesses in `a` are better on validation, and those in `b` on the test rows."""
    root, rng = tmp_path_factory.mktemp("runs"), np.random.default_rng(0)
    y = rng.normal(100, 20, 400)
    frame = pd.DataFrame({TARGET: y, "x": y + rng.normal(0, 9, 400)})
    test = make_run(root, "model=constant", f"data.target={TARGET}", frame=frame).dataset.test
    in_test = frame.index.isin(test.target.index)
    frame["a"] = y + rng.normal(0, np.where(in_test, 4, 2))
    frame["b"] = y + rng.normal(0, np.where(in_test, 1, 5))
    cases = {
        "a": ["model=feature_linear", "data.columns=[a]"],
        "b": ["model=feature_linear", "data.columns=[b]"],
        "random0": ["model=random"],
        "random1": ["model=random", "seed=1"],
        "x": ["model=column", "model.column=x"],
        "other": ["model=constant", "data.split_seed=1"],
    }
    for name, overrides in cases.items():
        run = make_run(root / name, f"data.target={TARGET}", *overrides, frame=frame)
        run.folder.begin(run.config)
        run.execute()
    return root


def test_validation_chooses_settings_seeds_pool_and_other_rows_stand_apart(runs):
    assert result_of(runs / "b")["metrics"]["mae"] < result_of(runs / "a")["metrics"]["mae"]
    board = bakeoff.compare(runs)
    table = board.table
    assert table.model.tolist() == [
        "feature_linear data.columns=['a']",
        "column (x)",
        "random",
        "constant",
    ]
    assert table.test_rows.nunique() == 2
    seeds = [result_of(runs / f"random{i}")["metrics"]["mae"] for i in (0, 1)]
    assert table.value[2] == pytest.approx(np.mean(seeds))
    assert "every other model is shown to be worse" in str(board)
    assert TARGET in str(board)
    with pytest.raises(bakeoff.UserError, match="different test rows"):
        _ = board.best


def test_the_gap_is_the_paired_one(runs):
    board = bakeoff.compare(runs / "a", runs / "x", runs / "a")
    rows = [
        pd.read_parquet(runs / name / "predictions.parquet").query("split == 'test'")
        for name in "xa"
    ]
    low, high = ttest_rel(*((r.truth - r.prediction).abs() for r in rows)).confidence_interval()
    behind, margin = board.table.loc[1, ["behind", "margin"]]
    assert (behind - margin, behind + margin) == pytest.approx((low, high), rel=0.02)
    assert board.best == runs / "a"
    assert bakeoff.compare(runs / "a", runs / "x", metric="r2").best == runs / "a"


def test_damaged_runs_are_named_and_skipped(runs, tmp_path):
    for name, file in {
        "cut": "predictions.parquet",
        "foreign": "result.json",
        "unfinished": None,
    }.items():
        shutil.copytree(runs / "x", tmp_path / name)
        (tmp_path / name / file).write_text("{}") if file else (
            tmp_path / name / "result.json"
        ).unlink()
    (tmp_path / "unfinished/predictions.parquet").unlink()
    board = bakeoff.compare(tmp_path, runs / "a")
    assert len(board.table) == 1
    assert [
        name in problem
        for name, problem in zip(["cut", "foreign", "unfinished"], board.problems, strict=True)
    ] == [True] * 3
    assert "To finish it: bakeoff resume" in board.problems[-1]


def test_the_report_is_one_file_and_users_text_stays_text(runs, tmp_path):
    board = bakeoff.compare(runs)
    report = board.write_report(tmp_path / "report.html")
    page = report.read_text()
    assert page.count("<script") == 1
    assert "<script" not in board._repr_html_()
    assert page.count("src=") == page.count('src="data:image/png') == 4
