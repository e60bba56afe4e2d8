import shlex

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, make_run

from bakeoff.launch.command import as_override
from bakeoff.launch.contenders import suited
from bakeoff.launch.overrides import parse_override
from bakeoff.launch.plan import make_plan

LISTED = yaml.safe_load((ROOT / "conf/experiment/bakeoff.yaml").read_text())["contenders"]


def test_contenders_follow_the_data_and_the_hardware(tmp_path):
    text, numbers = (make_run(tmp_path, f"data={d}").dataset for d in ("demo", "breast_cancer"))
    on_text = suited(LISTED, text, gpu=False)
    assert {"column", "tfidf_linear", "ensemble", "llama_qlora"} < set(on_text)
    assert not {"tfidf_linear", "llama_qlora", "column"} & set(suited(LISTED, numbers, gpu=False))
    assert "llama_qlora" in suited(LISTED, numbers, gpu=True)
    assert "openai" not in repr(LISTED)
    assert suited(LISTED | {"also": "openai"}, text, gpu=False) == [*on_text, "openai"]


def test_the_experiment_ends_in_a_verdict(cli, tmp_path):
    kept = ("constant", "column", "tfidf_linear")
    off = [f"contenders.table.{name}=never" for name in LISTED["table"] if name not in kept]
    done = cli("train", "experiment=bakeoff", *off, "logger=none", "hydra.sweep.dir=s")
    assert done.code == 0
    assert "GPU: constant, column, tfidf_linear\n" in done.err
    assert "Verdict. Ship tfidf_linear" in done.out
    assert "bakeoff train data=demo model=tfidf_linear" in (tmp_path / "s/report.html").read_text()


def test_jobs_past_the_time_limit_are_left_for_resume(cli, monkeypatch):
    left = iter([100, 100, -1])
    monkeypatch.setattr("bakeoff.launch.job.TimeLimit.left", property(lambda _: next(left)))
    sweep = ["-m", "model=constant,random", "logger=none", "data.rows=60", "hydra.sweep.dir=s"]
    done = cli("train", *sweep, "time_limit=900")
    assert done.code == 3
    assert "random: The time limit came before its turn" in done.out
    assert cli("resume", "s").code == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["data.path=my files/a b.csv", "data.target=Price (INR)", "data.roles.zip no.1=category"],
        ["data=table", "model=column,lightgbm", "model.column=a,b", "+model.min_data=3,4"],
        ["experiment=santander", "model.max_depth=5", "model.min_child_weight=1"],
        ["model=openai", "model.shots=0,2", "data.drop=[Price (INR), città]"],
        ["model._target_=sklearn.svm.SVR", "model.C=1e-05", "seed=3"],
    ],
)
def test_a_jobs_command_plans_that_job_alone(arguments):
    job = make_plan(arguments, True).jobs[-1]
    (again,) = make_plan(shlex.split(shlex.join(job.command))[1:], False).jobs
    assert again.config == job.config


def test_a_command_holds_no_key():
    (job,) = make_plan(["+model.token=sk-one", "+model.headers={api_key:sk-two}"], False).jobs
    assert "sk-" not in repr(job.record())


PLAIN = st.none() | st.booleans() | st.integers() | st.text("a1 ,'\"\\[]:{}é=.-")


@given(PLAIN | st.lists(PLAIN, max_size=3))
def test_a_value_is_read_back_as_it_was_written(value):
    assert parse_override(as_override("model.x", value), False).values == [value]
