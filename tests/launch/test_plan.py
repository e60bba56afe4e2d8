import pytest

from bakeoff.errors import UserError
from bakeoff.launch.plan import make_plan


def jobs(*arguments, multirun=True, **options):
    return make_plan(arguments, multirun, **options).jobs


def test_a_setting_applies_to_the_models_that_have_it():
    planned = jobs("model=constant,xgboost", "model.max_depth=3,5", "hydra.sweep.dir=out")
    assert [job.title for job in planned] == [
        "constant",
        "xgboost model.max_depth=3",
        "xgboost model.max_depth=5",
    ]
    assert [job.folder.path.name for job in planned] == ["0_constant", "1_xgboost", "2_xgboost"]
    assert len({job.folder.path.parent for job in jobs("seed=range(3)")}) == 1


@pytest.mark.parametrize(
    ("argument", "key", "value"),
    [
        ("data.target=Price (INR)", "target", "Price (INR)"),
        ("data.target='a,b'", "target", "a,b"),
        ("data.target=1e3", "target", "1e3"),
        ("data.path=my files/가격=1,2.csv", "path", "my files/가격=1,2.csv"),
        ("data.drop=[Price (INR), città]", "drop", ["Price (INR)", "città"]),
        ("data.roles.zip no.1=category", "roles", {"zip no.1": "category"}),
        ("data.missing.var3=-999999", "missing", {"var3": -999999}),
    ],
)
def test_names_arrive_as_typed(argument, key, value):
    (job,) = jobs("data=table", argument, multirun=False)
    assert job.config["data"][key] == value


def test_a_path_alone_means_the_users_table():
    assert jobs("data.path=a.csv")[0].data_name == "table"
    assert jobs("experiment=price", "data.path=folder")[0].data_name == "amazon"
    assert jobs("model=tiny_llama_1b", "data.path=a.txt")[0].data_name == "corpus"
    assert jobs("model=pretrained_lm")[0].data_name == "demo_corpus"


def test_experiments():
    assert {"w2v_svr", "tfidf_linear", "llama_lora", "llama_qlora"} < {
        j.name for j in jobs("experiment=price")
    }
    assert [job.name for job in jobs("experiment=price", "model=constant")] == ["constant"]
    santander = jobs("experiment=santander", "model.learning_rate=0.1", multirun=False)
    assert len(santander) == 18
    assert {
        (j.config["model"]["n_estimators"], j.config["model"]["learning_rate"]) for j in santander
    } == {(1000, 0.1)}


def test_a_scored_column_is_hidden_from_every_job():
    planned = jobs("data=table", "model=column,lightgbm", "model.column=a,b")
    assert [job.config["data"]["prediction_columns"] for job in planned] == [
        ["a", "b"],
        ["b", "a"],
        ["a", "b"],
    ]


def test_own_configs(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.yaml").write_text("_target_: sklearn.svm.SVR\nC: ${seed}")
    (job,) = jobs("model=mine", "seed=4", "model.epsilon=0.5", config_dir=str(tmp_path))
    assert job.config["model"] == {"_target_": "sklearn.svm.SVR", "C": 4, "epsilon": 0.5}


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("model=lightgmb", "Did you mean 'lightgbm'"),
        ("modle=lightgbm", "Did you mean 'model'"),
        ("data.taget=x", "Did you mean 'target'"),
        ("model.max_depth=3", "not a setting of tfidf_linear"),
        ("model=constant,random", "Add -m"),
        ("lightgbm", "Write KEY=VALUE"),
        ("seed=-1", "whole number"),
        ("seed=${nope}", "can't be composed"),
        ("hydra/launcher=joblib", "Add -m"),
        ("hydra/launcher=jobilb", "Did you mean 'joblib'"),
    ],
)
def test_mistakes_are_named(argument, message):
    with pytest.raises(UserError, match=message):
        jobs(argument, multirun=False)


def test_keys_stay_out_of_the_stored_config(monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-one")
    (job,) = jobs("+model.api_key=${oc.env:MY_KEY}", "+model.token=sk-two", "data.roles.key=text")
    assert (job.config["model"]["api_key"], job.config["model"]["token"]) == ("sk-one", "sk-two")
    assert "sk-" not in repr(job.public_config)
    assert job.public_config["model"]["api_key"] == "${oc.env:MY_KEY}"
    assert job.public_config["data"] == job.config["data"]
