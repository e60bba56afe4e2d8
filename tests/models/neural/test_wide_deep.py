import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import fitted, make_run

import bakeoff
from bakeoff.errors import UserError

PLAIN = "{kind:categorical,column:city},{kind:bucketised,column:age,boundaries:[40]}"
CROSS = "{kind:crossed,columns:[city,age],buckets:500}"


@pytest.fixture(scope="module")
def people():
    """Buying is an exclusive or of city and age: no sum of the two can tell it."""
    rng = np.random.default_rng(0)
    city, age = rng.choice(["Oslo", "Lima"], 1500), rng.integers(20, 60, 1500)
    buys = (city == "Oslo") ^ (age >= 40)
    return pd.DataFrame(
        {"city": city, "age": age, "job": rng.choice(list("abc"), 1500), "buys": buys}
    )


@pytest.mark.parametrize(
    ("parts", "columns", "learns"),
    [
        ("linear", PLAIN, False),
        ("linear", f"{PLAIN},{CROSS}", True),
        ("deep", "{kind:embedding,column:city,dimensions:3},{kind:numeric,column:age}", True),
        ("both", "{kind:hashed,column:city,buckets:50},{kind:numeric,column:AGE}", True),
    ],
)
def test_parts_and_columns(tmp_path, people, parts, columns, learns):
    settings = [f"model.parts={parts}", f"model.columns=[{columns}]", "model.max_steps=150"]
    run = fitted(tmp_path, "model=wide_deep", "data.target=buys", *settings, frame=people)
    test = run.dataset.test
    auc = roc_auc_score(test.target, run.model.predict(test.inputs).probability_True)
    assert auc > 0.97 if learns else auc < 0.8
    assert run.model.predict(test.inputs.assign(city="Pune", age=np.nan)).notna().all(axis=None)


def test_predicts_from_a_checkpoint(tmp_path, people):
    steps = ["trainer.max_steps=40", "trainer.checkpoint_every=10", "model.shuffle=false"]
    steps += ["model.patience=null"]
    run = make_run(tmp_path, "model=wide_deep", "data.target=buys", *steps, frame=people)
    run.folder.begin(run.config)
    run.execute()
    names = sorted(file.stem for file in run.folder.checkpoints.iterdir())
    assert names == ["best", "step-000020", "step-000030", "step-000040"]
    final, best, early = (
        bakeoff.load(tmp_path, checkpoint=name).predict(people) for name in (None, *names[:2])
    )
    assert final.equals(best)
    assert not final.equals(early)
    assert run.folder.result["cost"]["train_rows_per_s"] > 0


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("{kind:bucketized,column:age}", "Did you mean 'bucketised'"),
        ("{kind:numeric,column:agee}", "Did you mean 'age'"),
        ("{kind:numeric,column:city}", "holds no numbers"),
        ("{kind:crossed,columns:[age]}", r"columns: \[A, B\]"),
        ("{kind:bucketised,column:age,boundaries:[5,1]}", "rising numbers"),
        ("{kind:hashed,column:job,bucket:5}", "Did you mean 'buckets'"),
    ],
)
def test_a_bad_column_is_named(tmp_path, people, column, message):
    with pytest.raises(UserError, match=message):
        fitted(
            tmp_path,
            "model=wide_deep",
            "data.target=buys",
            f"model.columns=[{column}]",
            frame=people,
        )
