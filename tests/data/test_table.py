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
    assert dataset.notes[0].endswith("no target, set aside: 7.")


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
    assert len(dataset.test) == 2237 <= len(set(dataset.test.units)) + 3
    shares = [(split.target == dataset.schema.classes[1]).mean() for split in splits(dataset)]
    assert np.ptp(shares) < 0.001


def test_a_copy_of_a_rare_class_is_a_leak():
    fraud = np.arange(60_000) % 900 == 0
    frame = pd.DataFrame({"x": np.resize(X, 60_000), "refunded": fraud, "y": fraud})
    with pytest.raises(UserError, match="'refunded' restates"):
        load_table(path=frame, target="y")


def test_a_few_stray_rows_hide_no_leak():
    with pytest.raises(UserError, match="same order"):
        load(cents=np.where(np.arange(400) < 2, 0, 100 * PRICE))
    score = np.random.default_rng(1).normal(size=2000)
    frame = pd.DataFrame({"score": score, "y": (score > 0) ^ (np.arange(2000) < 2)})
    with pytest.raises(UserError, match="ranges of it"):
        load_table(path=frame, target="y")


@pytest.mark.parametrize(("name", "copies"), [("lamp {}", 4), ("a lamp of model {} in brass", 25)])
def test_short_or_much_repeated_records_stay_on_one_side(name, copies):
    record = np.arange(400) // copies
    dataset = load(name=[name.format(i) for i in record], x=X[record])
    assert sum(split.inputs.name.nunique() for split in splits(dataset)) == 400 // copies


def test_boilerplate_links_nothing():
    text = ["No description is available"] * 200 + [f"a lamp of model {i}" for i in range(200)]
    assert len(set(load(text=text).test.units)) == 80


def test_few_prices_and_some_text_is_no_set_of_classes():
    with pytest.raises(UserError, match="are text: 'call us'"):
        load(np.resize(["9.99", "19.99", "49.99", "99", "call us"], 400))


def test_labels_that_look_missing():
    regions = np.resize(["NA", "EU", "APAC"], 400)
    with pytest.raises(UserError, match="could be a class"):
        load(regions)
    assert load(regions, {"classes": ["NA"]}).schema.classes == ["APAC", "EU", "NA"]
    assert len(load(regions, {"missing": ["NA"]}).schema.classes) == 2
    assert len(load(np.resize(["YES", "NO", "NA"], 400)).schema.classes) == 2
    assert set(load(np.resize(["+", "-"], 400)).schema.classes) == {"+", "-"}


def test_numbers_that_look_like_codes_or_identifiers():
    columns = load(index=NOISE, count=["05", *map(str, np.arange(399) % 150)]).schema.columns
    assert (columns["index"], columns["count"]) == ("number", "number")


def test_a_table_stacked_on_itself_does_not_leak_but_few_categories_are_separate_rows():
    stacked = load(np.tile(PRICE[:100], 4), x=np.tile(X[:100], 4))
    assert sum(split.inputs.x.nunique() for split in splits(stacked)) == 100
    coarse = load(NOISE > 0, x=X.round(), size=RNG.choice(["s", "m"], 400))
    assert len(set(coarse.test.units)) == len(coarse.test)


def test_subtotals_and_averages_are_set_aside():
    frame = pd.DataFrame({"city": np.repeat(["Oslo", "Rome"], 200), "x": X, "y": PRICE})
    parts = []
    for city, rows in frame.groupby("city"):
        parts += [rows, pd.DataFrame({"city": [f"{city} Total"], "y": rows.y.sum()})]
    parts.append(
        pd.DataFrame({"city": ["Grand Total", "Average"], "y": [PRICE.sum(), PRICE.mean()]})
    )
    dataset = load_table(path=pd.concat(parts), target="y")
    assert sorted(np.concatenate([split.target for split in splits(dataset)])) == sorted(PRICE)
    assert sum(map(len, splits(load(np.r_[1, 2, 3, 6, PRICE[4:]])))) == 400


def test_merged_cells_count_for_each_row(tmp_path):
    frame = pd.DataFrame({"city": np.repeat(["oslo", "rome"], 200), "x": X, "y": PRICE})
    frame.set_index(["city", "x"]).to_excel(tmp_path / "merged.xlsx")
    inputs = load_table(path=tmp_path / "merged.xlsx", target="y").train.inputs
    assert inputs.city.tolist() == frame.city[inputs.index].tolist()
