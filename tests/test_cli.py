"""The commands, with jobs in real processes."""

import gc
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from support import ROOT, result_of

import bakeoff
from bakeoff.launch.processes import call_apart

QUICK = ["logger=none", "data.rows=150"]
MISBEHAVING = """
import os, signal, time
from pathlib import Path
import numpy as np
from bakeoff.models.classical.naive import Constant

class Misbehaving(Constant):
    def __init__(self, how):
        self.how = how

    def fit(self, train, val, context):
        print("library chatter")
        if self.how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "raises":
            raise RuntimeError("no good")
        if self.how == "hungry":
            np.ones(100_000_000)
        if self.how == "slow":
            Path("pid").write_text(str(os.getpid()))
            time.sleep(600)
        super().fit(train, val, context)
"""


@pytest.fixture
def misbehaving(tmp_path):
    (tmp_path / "mine.py").write_text(MISBEHAVING)
    return "model._target_=mine.Misbehaving"


def test_train_then_predict(cli, tmp_path, products):
    table = products.drop(columns=["price", "current_estimate"])
    table.insert(0, "sku", [f"{i:05d}" for i in range(len(table))])
    table.to_csv("shop.csv", index=False)
    done = cli(
        "train", "data.path=shop.csv", "data.target=Returned", "logger=none", "hydra.run.dir=run"
    )
    assert done.code == 0
    assert "left out (an identifier): sku" in done.err
    assert "roc_auc" in done.out

    new = table[:3].drop(columns="returned").assign(prediction="=old", category="never seen")
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    assert cli("predict", "run", "new.csv", "--output", "out.csv").code == 0
    out = pd.read_csv("out.csv", dtype={"sku": str})
    assert out.sku.tolist() == ["00000", "00001", "00002"]
    assert list(out)[-3:] == ["prediction", "probability_no", "probability_yes"]
    assert set(out.prediction) <= {"yes", "no"}
    assert set(out.input_prediction) == {"'=old"}
    assert cli("predict", "run", "new.csv").out == (tmp_path / "out.csv").read_text()

    new.drop(columns="title").to_csv("short.csv", index=False)
    assert "no column 'title'" in cli("predict", "run", "short.csv").err
    for needed in ("new.csv", "run/predictions.parquet"):
        assert "would overwrite" in cli("predict", "run", "new.csv", "-o", needed).err

    script = (
        "import sys; from bakeoff.cli import main; main(['predict', 'run', 'new.csv']);"
        "main(['compare', 'run']); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_failed_job_loses_no_other_and_memory_is_each_jobs_own(cli, tmp_path, misbehaving):
    done = cli(
        "train",
        "-m",
        misbehaving,
        "model.how=hungry,killed,raises,well",
        *QUICK,
        "hydra.sweep.dir=s",
    )
    assert done.code == 3
    assert "how=killed: Its process was killed" in done.out
    assert "how=raises: RuntimeError: no good" in done.out
    assert "Traceback" not in done.out + done.err
    hungry, _, raises, well = sorted((tmp_path / "s").glob("*_Misbehaving"))
    assert (
        result_of(hungry)["cost"]["peak_memory_gb"]
        > result_of(well)["cost"]["peak_memory_gb"] + 0.6
    )
    assert "Traceback" in (raises / "run.log").read_text()
    assert "library chatter" in (well / "run.log").read_text()
    assert (tmp_path / "s/report.html").exists()

    with pytest.raises(bakeoff.UserError, match=r"mine\.Misbehaving.*--trust"):
        bakeoff.load(well)


def test_a_finished_folder_is_refused_and_an_unfinished_one_kept(cli, tmp_path):
    failing = ["model=linear_gd", "model.learning_rate=99", "hydra.run.dir=run"]
    assert "diverged" in cli("train", *failing, *QUICK).err
    assert cli("train", "model=constant", "hydra.run.dir=run", *QUICK).code == 0
    assert list(tmp_path.glob("run/unfinished-*/checkpoints/step-000000.safetensors"))

    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for again in (["hydra.run.dir=run"], ["-m", "hydra.sweep.dir=run"]):
        assert "already holds a result" in cli("train", *again, *QUICK).err
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    result = result_of("run") | {"format_version": 2}
    (tmp_path / "run/result.json").write_text(json.dumps(result))
    assert "later bakeoff" in cli("compare", "run").err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.path=shp.csv", "data.target=price"], "Did you mean 'shop.csv'"),
        (["data.path=shop.csv", "data.target=prise"], "Did you mean 'price'"),
        (["data.path=shop.csv"], "data.target=COLUMN"),
        (["data.path=shop.csv", "data.target=price"], "At least 20"),
        (["metric=roc_auc"], "metric=roc_auc is not known"),
        (["model=wide_deep", "model.batch_size=0"], "model.batch_size=0"),
        (["model.regressor.alhpa=3"], "alhpa"),
        (["model.regressor.alpha=-3"], "alpha"),
        (["model._target_=no.such.Model"], "no.such.Model"),
        (["model=tiny_llama", "trainer=cpu", "trainer.devices=9999"], "9999 devices were asked"),
        (["model=llama_qlora", "trainer=fsdp"], "can't shard 4-bit"),
        (["model=tiny_llama", "trainer.num_nodes=2"], "MASTER_ADDR"),
        (["model=tiny_llama", "data=demo"], "use data=corpus"),
        (
            ["model=lightgbm", "data=demo_corpus"],
            "These can: news_llama, pretrained_lm, tiny_llama",
        ),
        (["-m", "model=column", "data=breast_cancer"], "model.column=NAME"),
    ],
)
def test_bad_input_leaves_one_message_and_no_folder(cli, tmp_path, overrides, message):
    (tmp_path / "shop.csv").write_text("size,price\n1,2\n2,5\n3,7\n")
    done = cli("train", "logger=none", *overrides)
    assert done.code == 1
    assert message in done.err.partition("Error: ")[2]
    assert not (tmp_path / "outputs").exists()


def test_dry_run_trains_nothing(cli, tmp_path):
    done = cli("train", "-m", "model=constant,lightgbm", "dry_run=true", *QUICK)
    assert (done.code, done.out) == (0, "")
    assert "text: title, text" in done.err
    assert not list(tmp_path.iterdir())


def test_ctrl_c_stops_the_job_quietly(tmp_path, misbehaving):
    command = [sys.executable, ROOT / "train.py", misbehaving, "model.how=slow", *QUICK]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (
        (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()
    ):
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "Traceback" not in output
    assert "chatter" not in output
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_help_and_config_listing_import_nothing_heavy():
    def output(*arguments):
        command = [sys.executable, "-X", "importtime", ROOT / "train.py", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert " pandas" not in done.stderr
        return done.stdout + done.stderr

    assert "llama_qlora" in output("--help")
    assert "rank: 32" in output("model=llama_qlora", "--cfg", "job")
    assert "Did you mean" in output("model=lama_qlora")
    assert "There is no file shp.csv" in output("data.path=shp.csv", "data.target=price")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("python train.py model=llama_q", "model=llama_qlora"),
        ("bakeoff tune model=lightgbm model.num_l", "model.num_leaves="),
        ("bakeoff pre", "predict"),
    ],
)
def test_completion_in_bash(line, offered):
    program = "bakeoff" if line.startswith("bakeoff") else "python train.py"
    script = f"""eval "$({program} -sc install=bash)"
        COMP_LINE='{line}' COMP_CWORD={line.count(" ")}; hydra_bash_completion; echo $COMPREPLY"""
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    said = subprocess.check_output(["bash", "-c", script], cwd=ROOT, env=os.environ | path)
    assert said.decode().strip() == offered


def test_jobs_start_with_the_libraries_loaded():
    """The server says nothing if an import fails, and every job would be slow."""
    assert call_apart(gc.get_freeze_count)[0] > 100_000
