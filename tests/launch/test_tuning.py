import shlex
import time

import pytest
from support import ROOT, make_run, result_of

from bakeoff.errors import Stopped, UserError
from bakeoff.launch import tuning
from bakeoff.launch.build import build_model
from bakeoff.launch.plan import make_plan
from bakeoff.launch.search import with_settings
from bakeoff.reporting.page import command
from bakeoff.run_folder import RunFolder

QUICK = ["logger=none", "data.rows=150"]
# It notes the test rows that it is shown. At a shift of 13 it fails.
SHIFTED = """
import time
import numpy as np
from bakeoff.models.classical.naive import Constant

class Shifted(Constant):
    def __init__(self, shift, pause=0):
        self.shift, self.pause = shift, pause

    def fit(self, train, val, context):
        super().fit(train, val, context)
        assert self.shift != 13, "unlucky"
        for step in range(6):
            value = context.evaluator.validate(self.predict(val.inputs).to_numpy()).value
            context.evaluator.log_curve(step, {"val/mae": value})
            time.sleep(self.pause)
        with open("seen", "a") as file:
            print(self.shift, *context.test_inputs.index, file=file)

    def predict(self, inputs):
        return super().predict(inputs) + self.shift
"""


def own_config(tmp_path, search, pause=0):
    (tmp_path / "shifted.py").write_text(SHIFTED)
    (tmp_path / "conf/model").mkdir(parents=True)
    text = f"_target_: shifted.Shifted\nshift: 200\npause: {pause}\nsearch: {{shift: {search}}}"
    (tmp_path / "conf/model/shifted.yaml").write_text(text)
    return ["-cd", "conf", "model=shifted", *QUICK, "hydra.run.dir=run"]


def test_it_prunes_resumes_and_shows_the_test_rows_to_the_winner_alone(cli, tmp_path, monkeypatch):
    given = own_config(tmp_path, [0, 13, 100, 150, 900, 2000, 5000])
    monkeypatch.setattr(tuning, "UNPRUNED_TRIALS", 2)
    run_apart, calls = tuning.run_apart, []

    def stopping_once(job, *rest):
        calls.append(job.config["model"]["shift"])
        if len(calls) == 3:
            raise Stopped(2)
        run_apart(job, *rest)

    monkeypatch.setattr(tuning, "run_apart", stopping_once)
    monkeypatch.setattr(tuning, "RANDOM_TRIALS", 1000)
    assert "bakeoff resume" in cli("tune", *given, "trials=50").err
    done = cli("resume", "run", "--trust")
    assert (done.code, "Going on after 2 trials" in done.err) == (0, True)
    assert calls[2] == calls[3]
    assert len(set(calls)) == len(calls) - 1

    run = RunFolder(tmp_path / "run")
    trials = run.result["tuning"]["trials"]
    outcomes = {trial["settings"].get("shift"): trial["outcome"] for trial in trials}
    assert (outcomes[None], outcomes[13], outcomes[0]) == ("complete", "failed", "complete")
    assert "pruned" in outcomes.values()
    assert run.config["model"]["shift"] == 0
    assert run.result["val_metrics"]["mae"] == trials[run.result["tuning"]["best"]]["value"]

    test = set(map(str, run.predictions().row))
    seen = [line.split() for line in (tmp_path / "seen").read_text().splitlines()]
    assert [bool(test & set(rows)) for _, *rows in seen] == [False] * (len(seen) - 1) + [True]
    assert not {int(shift) for shift, *_ in seen} & {k for k in outcomes if outcomes[k] == "pruned"}
    assert "already holds a result" in cli("tune", *given).err


def test_a_trial_is_stopped_at_the_time_limit(cli, tmp_path):
    done = cli("tune", *own_config(tmp_path, [1, 2], pause=600), "time_limit=3")
    assert "No trial finished in half the time" in done.err
    assert not (tmp_path / "run/result.json").exists()


def test_a_booster_is_tuned_and_its_command_gives_the_same_run(cli):
    fixed = [
        "model=lightgbm",
        "model.n_estimators=20",
        "model.subsample=0.9",
        "data.target=returned",
    ]
    done = cli("tune", "-m", *fixed, "model.search.extra_trees=null", "trials=3", *QUICK)
    assert "Verdict" in done.out
    (run,) = RunFolder.under("outputs")
    tried = run.result["tuning"]["trials"][1]["settings"]
    assert set(tried) == {"num_leaves", "min_child_samples", "colsample_bytree", "reg_lambda"}
    assert cli(*shlex.split(command(run))[1:], "hydra.run.dir=again").code == 0
    assert result_of("again")["metrics"] == run.result["metrics"]
    assert RunFolder("again").config == run.config
    assert "search" not in run.config["model"]


SEARCHED = [f.stem for f in sorted(ROOT.glob("conf/model/*.yaml")) if "search:" in f.read_text()]


def test_every_search_space_holds_settings_that_its_model_takes():
    jobs = make_plan([f"model={','.join(SEARCHED)}"], True, tunes=True).jobs
    assert len(jobs) > 10
    for job in jobs:
        for end, i in (("low", 0), ("high", -1)):
            space = job.search["space"]
            ends = {
                k: span[end] if end in span else span["choices"][i] for k, span in space.items()
            }
            build_model(with_settings(job.config, ends)["model"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=constant"], "no setting left to tune"),
        (["model=openai"], "pays for every trial"),
        (["model=xgboost", "model.search.max_dept=[1,2]"], "Did you mean 'max_depth'"),
        (["model=xgboost", "model.search.gamma={low:0,high:1,log:true}"], "low must be above 0"),
        (["model=xgboost", "model.search.gamma=3"], "must be a list of values"),
        (["trials=0"], "whole number above 0"),
        (["time_limit=10m"], "number of seconds"),
    ],
)
def test_mistakes_are_refused_before_any_work(overrides, message):
    with pytest.raises(UserError, match=message):
        make_plan(overrides, False, tunes=True)


def test_a_network_ends_its_training_at_the_deadline_and_is_scored(tmp_path):
    run = make_run(tmp_path, "model=wide_deep", "data.rows=150", "trainer.max_steps=500")
    run.deadline = time.time()
    run.check()
    run.evaluator.draw = lambda *_: {}
    run.folder.begin(run.config)
    run.execute()
    details = run.folder.result["details"]
    assert (details["steps"], details["cut_short"]) == (1, True)
