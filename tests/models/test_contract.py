"""Every model YAML faces the same checks, on every task it declares."""

import re

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SMALL_LLAMA, executed, make_run

import bakeoff
from bakeoff.errors import UserError

MODELS = sorted(path.stem for path in (ROOT / "conf" / "model").glob("*.yaml"))
LANGUAGE = [name for name in MODELS if re.match("tiny_llama|news_llama|pretrained_lm", name)]
assert LANGUAGE
# These name their own built-in data, and face the same checks in their task's folder.
OTHER_TASKS = [
    name
    for name in MODELS
    if re.search("demo_(lists|ratings)", (ROOT / "conf" / "model" / f"{name}.yaml").read_text())
]
TARGETS = {"regression": "price", "binary": "returned", "multiclass": "shelf"}
# These need not learn. The API models are asked of a mock.
FLOORS = ("random", "constant", "openai", "openai_rag", "openai_finetune")


@pytest.fixture(scope="module")
def table(products):
    """Every role, with gaps, and each target mostly told by the title."""
    rng = np.random.default_rng(0)
    table = products.drop(columns=["current_estimate", "category"])
    noisy = rng.random(len(table)) < 0.1
    return table.assign(
        shelf=products.category.mask(noisy, "Tools"),
        returned=np.where(products.category.isin(["Music", "Kitchen"]) ^ noisy, "yes", "no"),
        aisle=products.category.mask(rng.random(len(table)) < 0.3, "none given"),
        size=(products.price * rng.lognormal(0, 0.3, len(table))).mask(noisy),
        listed=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, len(table)), "D"),
    )


def small(name, base):
    if name.startswith("llama"):
        # Random weights can learn the title's words, but not to read figures.
        title = ["model.field_order=table", "model.max_length=32"]
        return [f"model.base={base}", "model.learning_rate=0.002", "model.epochs=8", *title]
    if name.startswith("w2v"):
        return ["model.features.dimensions=24"]
    if name == "embed_knn":
        return [f"model.base={base}", "model.max_length=32"]
    if name == "ensemble":
        return ["model.folds=2", "model.members.sparse_mlp.epochs=5"]
    if name == "sparse_mlp":
        return ["model.networks=1", "model.epochs=20"]
    return {"column": ["model.column=guess"], "wide_deep": ["model.epochs=40"]}.get(name, [])


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("name", [name for name in MODELS if name not in LANGUAGE + OTHER_TASKS])
def test_learns_and_reloads(name, task, table, tiny_llama, tmp_path, request):
    if name.startswith("openai"):
        request.getfixturevalue("api")
    target = TARGETS[task]
    frame = table.drop(columns=[column for column in TARGETS.values() if column != target])
    if name == "feature_linear" and task != "regression":
        frame = frame.drop(columns="details")  # or it would use the product facts alone
    if name == "column":
        frame["guess"] = frame[target].where(frame.index % 7 > 0, frame[target].iloc[1])
    overrides = [f"model={name}", f"data.target={target}", *small(name, tiny_llama)]
    if name == "linear_gd" and task != "regression":
        with pytest.raises(UserError, match=rf"can't do {task} tasks\. These can: .*lightgbm"):
            make_run(tmp_path, *overrides, frame=frame)
        return

    run = executed(tmp_path / "run", *overrides, frame=frame)
    result, stored = run.folder.result, run.folder.predictions()

    assert (result["task"], result["fallback_rows"]) == (task, 0)
    if name not in FLOORS:
        metric = "rmse" if name in ("linear_gd", "bow_linear") else "mae"
        if task == "regression":
            errors = stored.truth - stored.truth.median()
            floor = errors.abs().mean() if metric == "mae" else errors.std()
            assert result["metrics"][metric] < 0.9 * floor
        else:
            assert result["metrics"]["roc_auc"] > 0.65

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    rows = frame.iloc[stored.row].drop(columns=target)
    again = bakeoff.load(moved).predict(rows[rows.columns[::-1]])
    expected = stored.drop(columns=["row", "unit", "truth", "fallback"]).set_axis(rows.index)
    # A GPU and a CPU add in different orders.
    pd.testing.assert_frame_equal(again, expected, rtol=1e-4 if result["hardware"]["gpu"] else 1e-6)
    assert not [
        file for file in moved.rglob("*") if file.suffix in (".pkl", ".pt", ".bin", ".ckpt")
    ]
    assert len({file.stat().st_mode for file in moved.glob("model/**/*.*")}) == 1


@pytest.mark.parametrize("name", LANGUAGE)
def test_language_model_learns_and_reloads(name, tiny_llama, tmp_path):
    own = (
        [f"model.base={tiny_llama}", "model.max_length=16"]
        if name == "pretrained_lm"
        else SMALL_LLAMA
    )
    short = [
        "model.learning_rate=0.01",
        "model.warmup=0.1",
        "trainer.max_steps=40",
        "data.rows=100",
    ]
    run = executed(tmp_path / "run", f"model={name}", *own, *short)
    result, stored = run.folder.result, run.folder.predictions()
    assert result["metrics"]["loss"] < 0.7 * np.log(len(run.model.tokenizer))

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    again = bakeoff.load(moved).predict(run.dataset.test.inputs.rename(columns={"text": "note"}))
    assert again.prediction.tolist() == pytest.approx(stored.prediction.tolist(), rel=1e-5)
    assert not [file for file in moved.rglob("*") if file.suffix in (".pkl", ".pt", ".bin")]
