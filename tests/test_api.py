import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from support import ROOT, result_of

import bakeoff

QUIET = {"logger": "none"}


def test_a_dataframe_gives_the_command_lines_result(cli, products):
    table = products.drop(columns=["details", "current_estimate"])
    table.to_csv("shop.csv", index=False)
    cli("train", "data.path=shop.csv", "data.target=price", "logger=none", "hydra.run.dir=run")
    words = make_pipeline(ColumnTransformer([("words", TfidfVectorizer(), "title")]), Ridge())
    board = bakeoff.train(table, "price", ["tfidf_linear", words], settings=QUIET, folder="api")

    assert (
        board.table.set_index("model").value["tfidf_linear"] == result_of("run")["metrics"]["mae"]
    )
    assert len(bakeoff.compare("run", "api").contests) == 1
    assert "<td>Pipeline</td>" in board._repr_html_()
    rows = table[:3].set_axis(list("xyz"))
    rows.loc["y"] = None
    predicted = bakeoff.load("api/1_Pipeline").predict(rows)
    assert predicted.index.tolist() == list("xyz")
    assert predicted.prediction.notna().all()
    for one in (rows.loc["x"], rows.loc["x"].to_dict()):
        assert (
            bakeoff.load("api/1_Pipeline").predict(one).prediction.item()
            == predicted.prediction["x"]
        )


def test_arrays_and_a_classifier_with_no_probabilities(tmp_path):
    x, y = load_iris(return_X_y=True)
    board = bakeoff.train(
        x[::2],
        y[::2],
        {"ridge": RidgeClassifier()},
        test=(x[1::2], y[1::2]),
        settings=QUIET,
        folder=tmp_path,
    )
    predicted = bakeoff.load(board.best).predict(x[1::2])
    assert list(predicted) == ["prediction", "probability_0", "probability_1", "probability_2"]
    with pytest.raises(bakeoff.UserError, match="has 5 columns"):
        bakeoff.load(board.best).predict(np.c_[y, x])
    assert np.mean(predicted.prediction == y[1::2]) == board.table.value[0] > 0.75


def test_mismatched_arrays_are_refused():
    frame = pd.DataFrame({"x": range(30)})
    with pytest.raises(bakeoff.UserError, match="30 rows, but y has shape"):
        bakeoff.train(frame, np.arange(29))
    with pytest.raises(bakeoff.UserError, match="different order"):
        bakeoff.train(frame, frame.x.rename("y")[::-1])


def test_the_manuals_examples_run(tmp_path, products):
    """As one script with no main guard, which is how a notebook runs them."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for block in blocks:
        name = re.match(r"# (\w+\.py)\n", block)
        with (tmp_path / (name[1] if name else "example.py")).open("a") as file:
            file.write(block)
    products.drop(columns="current_estimate").to_csv(tmp_path / "products.csv", index=False)
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    ranked = bakeoff.compare(tmp_path).table.model
    assert {"forest", "by_category"} < set(ranked)
    assert "prediction" in done.stdout


def test_a_learning_curve_takes_its_rows_from_memory(products, tmp_path):
    board = bakeoff.train(
        products.drop(columns="returned"),
        "price",
        ["constant"],
        settings={"experiment": "learning_curve", "logger": "none"},
        folder=tmp_path,
    )
    (study,) = board.studies
    assert study.curves.xs == [100, board.contests[0].facts["rows"]["train"]]
