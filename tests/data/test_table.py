"""Tasks, roles, splits and leaks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared

from bakeoff.data.splits import hold_out
from bakeoff.data.table import load_table
from bakeoff.errors import UserError

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 400))
PRICE = np.exp(4 + X + NOISE / 2).round(2)


def load(y=PRICE, options=None, **columns):
    return load_table(path=pd.DataFrame({"x": X, **columns, "y": y}), target="y", **(options or {}))


def splits(dataset):
    return dataset.train, dataset.val, dataset.test


@pytest.mark.parametrize(
    ("y", "task", "classes"),
    [
        (PRICE, "regression", []),
        (RNG.integers(0, 60, 400), "regression", []),
        (RNG.choice([9.99, 19.99, 49.99], 400), "regression", []),
        (RNG.choice([0, 1], 400), "binary", [0, 1]),
        (RNG.choice([0.0, 1.0], 400), "binary", [0, 1]),
        (RNG.choice(["Yes", "Yes", "yes ", "No"], 400), "binary", ["No", "Yes"]),
        (RNG.choice(["spam", "ham", "ham"], 400), "binary", ["ham", "spam"]),
        (RNG.choice(["None", "Low", "High"], 400), "multiclass", ["High", "Low", "None"]),
        (RNG.choice(["007", "010", "020"], 400), "multiclass", ["007", "010", "020"]),
        (RNG.integers(0, 3, 400), "multiclass", [0, 1, 2]),
    ],
    ids=range(10),
)
def test_the_task_is_inferred(y, task, classes):
    schema = load(y).schema
    assert (schema.task, schema.classes) == (task, classes)


def test_the_task_can_be_set():
    assert load(RNG.integers(1, 6, 400), {"task": "regression"}).schema.task == "regression"


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([""] * 400, "is empty"),
        (["a"] * 400, "single class"),
        (["a"] * 200 + ["b"] * 198 + ["c"] * 2, "under 5 rows: 'c'"),
        ([*map(str, PRICE[:390]), *["call us"] * 10], "10 cells are text: 'call us'"),
        ([f"name {i}" for i in range(400)], "not numeric"),
        ([*PRICE[:9], *[None] * 391], "At least 20"),
    ],
    ids=range(6),
)
def test_a_bad_target_is_explained(y, message):
    with pytest.raises(UserError, match=message):
        load(y)


def test_rows_without_a_target_are_counted():
    dataset = load(np.where(np.arange(400) < 7, np.nan, PRICE))
    assert sum(map(len, splits(dataset))) == 393
    assert dataset.notes[0].startswith("7 rows")


def test_identifiers_and_constants_are_dropped_unless_kept():
    columns = {
        "customerId": RNG.permutation(400),
        "n": np.arange(400),
        "hash": [f"a{i:x}9" for i in range(400)],
        "one": 1,
    }
    assert list(load(**columns).schema.columns) == ["x"]
    assert list(load(options={"keep": ["N"], "drop": ["x"]}, **columns).schema.columns) == ["n"]


def test_sentinels_are_missing():
    age = np.where(np.arange(400) % 4, 30 + X.round(), -999999)
    dataset = load(options={"missing": {"age": -999999}}, age=age)
    assert sum(split.inputs.age.isna().sum() for split in splits(dataset)) == 100


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (PRICE, PRICE * 1.2),
        (PRICE, np.log(PRICE)),
        (PRICE, [f"${p:,.2f}" for p in PRICE]),
        (PRICE, pd.qcut(PRICE, 4, labels=list("abcd"))),
        (PRICE, [f"A fine thing, yours for {p} today" for p in PRICE]),
        (PRICE, [{"cost": p, "colour": "red"} for p in PRICE]),
        (NOISE > 0, np.where(NOISE > 0, "left", "stayed")),
        (NOISE > 0, NOISE),
    ],
    ids=range(8),
)
def test_a_restated_target_stops_the_run_until_kept_or_dropped(y, leak):
    with pytest.raises(UserError, match=r"restates the target.*data\.drop=\[leak\].*data\.keep"):
        load(y, leak=leak)
    assert "leak" in load(y, {"keep": ["leak"]}, leak=leak).schema.columns
    assert "leak" not in load(y, {"drop": ["leak"]}, leak=leak).schema.columns


def test_a_merely_strong_feature_passes():
    assert "appraisal" in load(appraisal=PRICE * RNG.lognormal(0, 0.06, 400)).schema.columns
    assert "score" in load(NOISE > 0, score=NOISE + RNG.normal(0, 0.1, 400)).schema.columns


def test_groups_stay_whole_and_time_runs_forward():
    user, day = (
        RNG.integers(0, 50, 400),
        pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(0, 90, 400), "D"),
    )
    users = [set(user[s.target.index]) for s in splits(load(options={"group": "user"}, user=user))]
    assert sum(map(len, users)) == 50
    train, val, test = (s.inputs.day for s in splits(load(options={"time": "day"}, day=day)))
    assert train.max() < val.min() <= val.max() < test.min()


def test_own_validation_and_test_rows_are_used_as_given():
    frame = pd.DataFrame({"x": X, "y": PRICE})
    given = {"val_path": frame[300:330], "test_path": frame[330:].rename(columns=str.upper)}
    dataset = load_table(path=frame[:300], target="y", **given)
    assert np.concatenate([split.target for split in splits(dataset)]).tolist() == PRICE.tolist()


def test_the_fingerprint_follows_the_test_rows_alone():
    plain = load(z=NOISE).fingerprint
    assert load(options={"drop": ["z"], "max_train_rows": 50}, z=NOISE).fingerprint == plain
    assert load(options={"split_seed": 1}, z=NOISE).fingerprint != plain
    assert load(z=NOISE[::-1]).fingerprint != plain
    assert load(PRICE + 1, z=NOISE).fingerprint != plain


@given(st.integers(0, 999), st.integers(1, 6))
def test_a_split_keeps_units_whole_and_classes_in_proportion(seed, size):
    rng = np.random.default_rng(seed)
    units = rng.integers(0, 1200 // size, 1200)
    strata = rng.choice(3, 1200, p=[0.8, 0.15, 0.05])[units]
    rest, held = hold_out(np.arange(1200), 0.2, units, strata, seed)
    assert sorted([*rest, *held]) == list(range(1200))
    assert not set(units[rest]) & set(units[held])
    assert (
        np.abs(np.bincount(strata[held]) - 0.2 * np.bincount(strata)).max()
        <= np.bincount(units).max()
    )


@pytest.mark.parametrize(
    ("file", "target", "texts"),
    [
        ("myntra/catalog.csv", "Price (INR)", ["ProductName", "Description"]),
        ("news/bbc.csv.gz", "topic", ["article"]),
    ],
)
def test_real_copies_never_straddle_a_split(file, target, texts):
    dataset = load_table(path=shared(file), target=target)
    for name in texts:
        parts = [split.inputs[name].str.lower() for split in splits(dataset)]
        assert pd.concat(parts).duplicated().any()
        assert sum(part.nunique() for part in parts) == pd.concat(parts).nunique()


def test_rows_that_merely_coincide_are_separate():
    dataset = load_table(path=shared("tables/mammography.csv"), target="label")
    assert len(set(dataset.test.units)) == len(dataset.test) == 2237
    shares = [(split.target == dataset.schema.classes[1]).mean() for split in splits(dataset)]
    assert np.ptp(shares) < 0.001
