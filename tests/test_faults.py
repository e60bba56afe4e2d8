"""Full disks, signals, races and odd paths. A result is whole or absent, and can be resumed."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, result_of, start

import bakeoff
from bakeoff.run_folder import RunFolder

UNLUCKY = """
import os, resource, signal, sys, time
from pathlib import Path
from bakeoff.models.classical.naive import Constant

def strike(stage):
    if os.environ.get("STAGE") != stage:
        return
    if (fault := os.environ["FAULT"]) == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, resource.RLIM_INFINITY))
    elif fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    else:
        os.kill(int(fault), signal.SIGINT)
        time.sleep(60)

class Unlucky(Constant):
    def check(self, context):
        strike("check")
        sys.addaudithook(lambda event, given: event == "open" and strike(Path(str(given[0])).name))

    def fit(self, train, val, context):
        strike("fit")
        super().fit(train, val, context)

    def predict(self, inputs):
        strike("predict")
        return super().predict(inputs)
"""
QUICK = ["logger=none", "data.rows=60"]
# A file's name stands for the moment at which it is opened.
STAGES = ["check", "config.yaml", "fit", "predict", "cases.parquet", "result.json"]


@pytest.mark.parametrize("fault", ["full", "kill", "ctrl-c"])
@pytest.mark.parametrize("stage", [*STAGES, "predictions.png"])
def test_a_fault_at_any_stage_leaves_all_of_a_result_or_none(cli, monkeypatch, stage, fault):
    Path("unlucky.py").write_text(UNLUCKY)
    command = ["train", "model._target_=unlucky.Unlucky", "hydra.run.dir=run", *QUICK]
    monkeypatch.setenv("STAGE", stage)
    monkeypatch.setenv("FAULT", str(os.getpid()) if fault == "ctrl-c" else fault)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    done = cli(*command)
    signal.signal(signal.SIGINT, before)
    monkeypatch.delenv("STAGE")

    run = RunFolder("run")
    assert run.finished == (stage == "predictions.png")
    if run.finished:
        assert done.code == (130 if fault == "ctrl-c" else 0)
    else:
        said = {"full": "The disk is full", "kill": "was killed", "ctrl-c": "Stopped."}[fault]
        assert said in done.err
        again = cli("resume", "run", "--trust") if run.record() else cli(*command)
        assert again.code == 0
        assert not list(run.path.rglob(".draft-*"))
    run.check_whole()
    assert (run.model / "state.skops").is_file()


def test_a_full_disk_leaves_an_earlier_output_as_it_was(stored_runs, tmp_path):
    run, output = stored_runs / "format-1/runs/constant", tmp_path / "out.csv"
    output.write_text("earlier")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))"
    script = f"{limited}; import bakeoff.__main__"
    command = [sys.executable, "-c", script, "predict", run, run / "new.csv", "-o", output]
    assert "Make room" in subprocess.run(command, capture_output=True, text=True).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("out.csv", "earlier")
    ]


def test_a_private_output_stays_private(stored_runs, cli):
    run = stored_runs / "format-1/runs/constant"
    Path("out.csv").touch(0o600)
    assert cli("predict", run, run / "new.csv", "-o", "out.csv").code == 0
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def read_only(stored_runs):
    """A folder that holds a run, and refuses even root, who becomes nobody to try it."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(stored_runs / "format-1/runs/constant", Path(name, "run"))
        for folder in (name, Path(name, "run")):
            os.chmod(folder, 0o555)
        yield Path(name)


def test_a_read_only_folder_is_read_and_is_refused_for_output_at_once(read_only, cli, monkeypatch):
    run, own = read_only / "run", os.geteuid()
    commands = {
        "hydra.run.dir=FOLDER": ["train", f"hydra.run.dir={read_only}/new", *QUICK],
        "Name another place": ["predict", run, run / "new.csv", "-o", read_only / "out.csv"],
        "-o FILE": ["compare", run],
    }
    cli("compare", run, "-o", "report.html"), cli("predict", run, run / "new.csv")  # to import
    cli("train", "dry_run=true", *QUICK)
    monkeypatch.chdir(read_only)
    os.seteuid(own or 65534)
    try:
        done = {fix: cli(*command) for fix, command in commands.items()}
        assert cli("predict", run, run / "new.csv").code == 0
    finally:
        os.seteuid(own)
    for fix, outcome in done.items():
        assert "Nothing can be written in" in outcome.err and fix in outcome.err
        assert "Data:" not in outcome.err
    assert "leader" in done["-o FILE"].out


def test_runs_started_together_get_their_own_folders():
    from bakeoff.launch.plan import make_plan

    assert len({make_plan([], False).jobs[0].folder.path for _ in range(4)}) == 4


def test_a_run_that_waited_for_the_folder_leaves_the_finished_one_alone(tmp_path):
    first, second = RunFolder(tmp_path), RunFolder(tmp_path)
    claimed = threading.Event()

    def finish_first():
        with first.begin({}):
            first.model.mkdir()
            claimed.set()
            threading.Event().wait(0.3)
            first.finish({}, pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [1]}))

    threading.Thread(target=finish_first).start()
    claimed.wait()
    with pytest.raises(bakeoff.UserError, match="already holds a result"):
        second.begin({})
    assert first.model.is_dir()


@pytest.fixture
def nobody_home():
    """A loopback address that refuses every connection."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{taken.getsockname()[1]}"


def test_an_unreachable_wandb_costs_no_run(cli, monkeypatch, nobody_home):
    online = {"MODE": "online", "BASE_URL": nobody_home, "API_KEY": "a" * 40, "INIT_TIMEOUT": "1"}
    for name, value in online.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    done = cli("train", "model=constant", "data.rows=60", "hydra.run.dir=run")
    assert (done.code, "offline-run" in result_of("run")["tracker"]) == (0, True)


@pytest.mark.parametrize(
    ("logger", "library"), [("wandb", "wandb"), ("tensorboard", "tensorboardX")]
)
def test_a_broken_logger_costs_no_run(cli, monkeypatch, tmp_path, logger, library):
    Path(f"{library}.py").write_text("raise RuntimeError('broken')")
    monkeypatch.syspath_prepend(tmp_path)
    done = cli("train", "model=constant", "data.rows=60", f"logger={logger}", "hydra.run.dir=run")
    assert done.code == 0
    assert "RuntimeError: broken" in Path("run/run.log").read_text()


def test_with_no_hub_a_cached_base_still_works_and_a_new_one_is_named(
    stored_runs, tmp_path, nobody_home
):
    models = ["model=pretrained_lm", "model.base=stored/llama,stored/absent", "dry_run=true"]
    online = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": nobody_home}
    job = start(sys.executable, ROOT / "train.py", "-m", *models, *QUICK, cwd=tmp_path, **online)
    said = job.communicate(timeout=120)[0]
    assert job.returncode == 3
    assert "Can't fetch model.base=stored/absent from the Hugging Face Hub" in said
    assert "ready to train pretrained_lm model.base=stored/llama." in said


@pytest.mark.parametrize("odd", ["my data, v=2 (가격's)", "a[1] {x} 100%;$HOME"])
def test_odd_paths_and_column_names_and_a_moved_sweep(cli, tmp_path, monkeypatch, products, odd):
    (home := tmp_path / odd / "conf/model").mkdir(parents=True)
    (home / "mine.yaml").write_text("_target_: sklearn.linear_model.Ridge")
    monkeypatch.chdir(tmp_path / odd)
    names = {"price": "Price (INR)", "title": "상품명, 이름", "category": "a=b: [c]"}
    products[list(names)].rename(columns=names).to_csv(file := f"{odd}.csv", index=False)
    given = [f"data.path={file}", "data.target=Price (INR)", "model=mine,lightgbm", "logger=none"]
    done = cli("train", "-m", *given, "--config-dir", "conf", f"hydra.sweep.dir={odd}")
    assert done.code == 0

    moved = Path(odd).rename(tmp_path / "elsewhere")
    assert "Price (INR) in" in cli("compare", moved).out
    assert cli("predict", moved / "1_lightgbm", file, "-o", f"{odd}.parquet").code == 0
    assert len(pd.read_parquet(f"{odd}.parquet")) == len(products)
    assert cli(*result_of(moved / "0_mine")["command"], "dry_run=true").code == 0


def test_a_closed_pipe_ends_predict_quietly(stored_runs):
    run = stored_runs / "format-1/runs/constant"
    command = [sys.executable, "-m", "bakeoff", "predict", run, run / "new.csv"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 141)
