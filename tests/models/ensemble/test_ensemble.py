"""No label reaches its own row's guess, and no member can sink or subvert the ensemble."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from support import executed, fitted, make_run, start

import bakeoff
from bakeoff.errors import UserError
from bakeoff.launch.plan import make_plan
from bakeoff.models.ensemble.folded import assign_folds
from bakeoff.models.ensemble.stack import greedy_weights

QUICK = ["model=ensemble", "model.folds=2", "data.rows=200"]
OWN = """
import time
from bakeoff.models.classical.naive import Constant

class Crashes(Constant):
    def fit(self, *_):
        raise MemoryError("no room")

class Hangs(Constant):
    def fit(self, *_):
        time.sleep(600)

class Works(Constant):
    pass
"""


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    (tmp_path / "own_members.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)


def members_of(*overrides):
    (job,) = make_plan(["model=ensemble", *overrides], False).jobs
    return job.config["model"]["members"]


def test_members_are_named_and_take_their_own_yamls_settings():
    usual = members_of("model.members.lightgbm.num_leaves=7", "model.members.sparse_mlp=null")
    assert list(usual) == ["kernel_ridge", "lightgbm"]
    assert (usual["lightgbm"]["num_leaves"], usual["lightgbm"]["subsample"]) == (7, 0.8)
    assert list(members_of("model.members=[xgboost,w2v_svr]")) == ["xgboost", "w2v_svr"]
    mine = members_of("+model.members.mine={model:llama_lora,rank:9}")["mine"]
    assert (mine["quantise"], mine["rank"], mine["readout"]) == (False, 9, "distribution")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.members=[lightgmb]", "Did you mean 'lightgbm'"),
        ("model.members=[]", "must name models"),
        ("model.members=[ensemble]", "can't be a member"),
        ("model.members=[tiny_llama,column]", "Every member failed.*can't do regression.*an input"),
        ("model.members.sparse_mlp.hidden=0", "hidden=0"),
        ("model.folds=1", "2 to 20"),
    ],
)
def test_mistakes_are_refused_before_training(override, message, tmp_path):
    with pytest.raises(UserError, match=message):
        make_run(tmp_path, *QUICK, override)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 6), st.integers(0, 9))
def test_folds_keep_units_whole_and_classes_even(units, count, seed):
    units = np.array(units)
    folds = pd.Series(assign_folds(units % 3, units, count, seed))
    assert (folds.groupby(units).nunique() == 1).all()
    for stratum in range(3):
        own = folds[units % 3 == stratum].groupby(units[units % 3 == stratum]).first()
        assert np.ptp(np.bincount(own, minlength=count)) <= 1


def test_greedy_weights_find_the_mix_that_cancels_errors():
    error = np.random.default_rng(0).normal(size=(50, 1))
    weights = greedy_weights([error, -3 * error, error + 5], lambda mean: np.abs(mean).mean())
    assert weights == pytest.approx([0.75, 0.25, 0])


def test_labels_that_only_copies_share_cannot_be_predicted_out_of_fold(
    products, tiny_llama, tmp_path
):
    """If any member, hint or booster saw its own unit's label, it would beat the median."""
    rng = np.random.default_rng(0)
    frame = products[["title", "details"]].assign(y=rng.normal(size=300), item=np.arange(300))
    run = fitted(
        tmp_path,
        *QUICK[:2],
        "data.target=y",
        "data.group=item",
        "model.members.sparse_mlp.epochs=10",
        f"+model.members.embed_knn={{base:'{tiny_llama}',max_length:16}}",
        frame=pd.concat([frame] * 3, ignore_index=True),
    )
    details, y = run.context.details, run.dataset.train.target
    assert len(y) > 500  # enough for the correction to be tried
    errors = [details["out_of_fold"], *(each["mae"] for each in details["members"].values())]
    assert len(errors) == 5
    assert min(errors) > 0.9 * (y - y.median()).abs().mean()


def test_validation_rows_are_never_read(tmp_path):
    run = make_run(tmp_path, *QUICK, "model.members.sparse_mlp.epochs=3")
    run.evaluator.dataset, run.evaluator._val_arrays = replace(run.dataset, val=None), None
    run.model.fit(run.dataset.train, None, run.context)
    assert run.context.details["left_out"] == {}


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_the_correction_learns_what_the_members_miss_and_is_stored(task, tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(800), "z": np.arange(800) % 7})
    classes = pd.cut(frame.x, 2 if task == "binary" else 3).astype(str)
    frame["y"] = np.exp(6 * frame.x) if task == "regression" else classes
    own = ["model.members=[constant]", "data.target=y", "data.keep=[x]"]
    run = executed(tmp_path, *QUICK[:2], *own, frame=frame)
    metrics, stored = run.folder.result["metrics"], run.folder.predictions()
    assert metrics["r2" if task == "regression" else "accuracy"] > 0.8
    again = bakeoff.load(tmp_path).predict(frame.iloc[stored.row])
    columns = run.dataset.schema.outputs
    assert again[columns].to_numpy() == pytest.approx(stored[columns].to_numpy())


def test_macro_f1_names_a_rare_class_that_accuracy_would_not(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600)})
    frame["y"] = rng.random(600) < np.where(frame.x > 1, 0.35, 0.01)
    named = {}
    for metric in ("accuracy", "macro_f1"):
        own = ["model.members=[feature_linear]", "data.target=y", f"metric={metric}"]
        run = fitted(tmp_path / metric, *QUICK[:2], *own, frame=frame)
        named[metric] = run.model.predict(frame[["x"]]).prediction.mean()
    assert named["macro_f1"] > named["accuracy"] + 0.03


def test_members_that_crash_or_hang_are_left_out_and_named(own_models, tmp_path):
    members = "{a:{_target_:own_members.Crashes},constant:{},b:{_target_:own_members.Hangs}}"
    run = make_run(tmp_path, *QUICK, f"model.members={members}", "model.time_limit=1")
    run.model.fit(run.dataset.train, run.dataset.val, run.context)
    assert run.context.details["cut_short"]
    left_out = run.context.details["left_out"]
    assert left_out["a"] == "MemoryError: no room"
    assert "ran out of time" in left_out["b"]
    assert run.model.predict(run.dataset.test.inputs).prediction.notna().all()


def test_with_no_time_at_all_it_still_answers_and_says_why(tmp_path):
    run = fitted(tmp_path, *QUICK[:2], "data.rows=400", "model.time_limit=0.001")
    details = run.context.details
    assert (list(details["members"]), details["rows_used"]) == (["constant"], 200)
    assert len(details["left_out"]) == 3
    assert run.model.predict(run.dataset.test.inputs).prediction.nunique() == 1


def test_networks_estimators_and_api_models_can_be_members(api, tmp_path):
    members = (
        "{wide_deep:{epochs:2,validations:1},knn:{_target_:sklearn.neighbors.KNeighborsRegressor},"
        "openai:{field_order:table,budget_usd:0.5}}"
    )
    run = executed(tmp_path, *QUICK[:2], "data.rows=60", f"model.members={members}")
    result = run.folder.result
    assert list(result["details"]["members"]) == ["wide_deep", "knn", "openai"]
    assert result["fallback_rows"] == 0
    is_kept = result["details"]["members"]["openai"]["weight"] > 0
    assert ("api_model" in result["details"]) == is_kept
    assert result["cost"]["fit_usd"] > result["cost"]["fit_api_usd"] > 0


def test_a_split_by_time_weighs_members_by_later_rows(tmp_path):
    days = np.arange(400.0)
    rows = pd.DataFrame({"day": days * 1.5, "y": days + 20 * np.sin(days / 15)})
    settings = ["model.members={feature_linear:{},lightgbm:{n_estimators:100,learning_rate:0.2}}"]
    settings += ["data.target=y", "data.time=day", "data.keep=[day]"]
    members = fitted(tmp_path, *QUICK[:2], *settings, frame=rows).context.details["members"]
    assert members["lightgbm"]["mae"] < members["feature_linear"]["mae"]  # out of fold
    assert members["feature_linear"]["weight"] > 0.5


def test_an_api_members_budget_covers_all_its_copies(api, tmp_path):
    with pytest.raises(UserError, match="budget_usd"):
        make_run(tmp_path, *QUICK, "model.members={openai:{budget_usd:0.0001}}")
    assert not api.answered
    run = executed(tmp_path, *QUICK[:2], "data.rows=60", "model.members={openai:{budget_usd:0.5}}")
    (member,) = run.model._members
    assert [one._budget.usd for one in member.copies] == [0.25, 0.25]
    key = "predict_usd_per_1000"
    each = [one._context.cost[key] for one in member.copies]
    assert run.folder.result["cost"][key] == pytest.approx(sum(each))
    assert min(each) > 0
    assert not bakeoff.compare(tmp_path).problems


def test_a_stored_ensemble_loads_others_classes_only_on_trust(own_models, tmp_path):
    folder = tmp_path / "run"
    run = executed(folder, *QUICK, "model.members={mine:{_target_:own_members.Works}}")
    with pytest.raises(UserError, match=r"own_members\.Works.*--trust"):
        bakeoff.load(folder)
    assert len(bakeoff.load(folder, trust=True).predict(run.dataset.test.inputs)) == 40

    file = folder / "model" / "state.skops"
    state = skops.io.load(file, trusted=skops.io.get_untrusted_types(file=file))
    for name in ("collections.Counter", "bakeoff.models.storage.Path"):
        skops.io.dump(state | {"classes": [[name]]}, file)
        with pytest.raises(UserError, match="not bakeoff's"):
            bakeoff.load(folder)


def test_predicting_loads_no_torch(tmp_path):
    run = make_run(tmp_path / "run", *QUICK, "model.members.sparse_mlp.epochs=3")
    run.folder.begin(run.config)
    run.evaluator.draw = lambda *_: {}
    with pytest.MonkeyPatch.context() as patch:  # so that every member is kept
        patch.setattr("bakeoff.models.ensemble.stack.greedy_weights", lambda *_: np.ones(3) / 3)
        run.execute()
    run.dataset.test.inputs.to_csv(tmp_path / "new.csv")
    code = (
        "import bakeoff, sys; bakeoff.load('run').predict('new.csv'); print('torch' in sys.modules)"
    )
    assert start(sys.executable, "-c", code, cwd=tmp_path).communicate()[0].strip() == "False"


def odd_table(kind):
    rng = np.random.default_rng(0)
    x, words = rng.normal(size=60), rng.choice(["red", "green", "blue"], 60)
    text = [f"a {word} thing with {i} parts" * (i % 4 > 0) for i, word in enumerate(words)]
    columns = {
        "categories alone": {"c": words, "y": x},
        "few rows": {"t": text[:20], "y": x[:20]},
        "mostly zero": {"x": x, "t": text, "y": np.where(x > 1, x * 1e12, 0)},
        "a rare class": {"x": x, "t": text, "y": ["odd"] * 5 + [*words[5:]]},
    }
    return pd.DataFrame(columns[kind])


@pytest.mark.parametrize("kind", ["categories alone", "few rows", "mostly zero", "a rare class"])
def test_no_default_member_fails_on_an_odd_table(kind, tmp_path):
    task = "multiclass" if "class" in kind else "regression"
    own = ["data.target=y", f"data.task={task}", "model.members.sparse_mlp.epochs=3"]
    run = fitted(tmp_path, *QUICK[:2], *own, frame=odd_table(kind))
    assert run.context.details["left_out"] == {}
    predicted = run.model.predict(run.dataset.test.inputs[:1])
    assert np.isfinite(predicted[run.dataset.schema.outputs].to_numpy()).all()
