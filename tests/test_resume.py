"""Runs that are killed, stopped or finished, and go on."""

import json
import os
import shutil
import signal
import sys
import time

import pandas as pd
import pytest
import safetensors
from support import ON_CPU, ROOT, SMALL_LLAMA, result_of, start, wandb_records
from traps import TRAP

import bakeoff
from bakeoff.training.tensor_files import facts_of

TEXT = ["model=tiny_llama", *SMALL_LLAMA, "data.rows=60"]
TABLE = ["data.rows=80", "model.batch_size=8"]
STEPS = ["trainer.max_steps=14", "trainer.checkpoint_every=3", *ON_CPU]
NETWORK = ["model=wide_deep", "model.patience=null", *TABLE, *STEPS]


def assert_same_result(found, wanted):
    for key in ("metrics", "val_metrics"):
        assert result_of(found)[key] == pytest.approx(result_of(wanted)[key], rel=1e-6)
    found, wanted = (facts_of(max(run.glob("checkpoints/step-*"))) for run in (found, wanted))
    assert found["curves"]["train/loss"] == pytest.approx(wanted["curves"]["train/loss"], rel=1e-6)
    assert found["curves"].keys() == wanted["curves"].keys()
    for name, points in wanted["curves"].items():
        assert found["curves"][name].keys() == points.keys()


@pytest.mark.parametrize(
    "settings",
    [
        [*TEXT, "model.micro_batch_size=3"],
        [*TEXT, "trainer=fsdp"],
        ["model=llama_qlora", *TABLE, "model.dropout=0.3", "trainer=ddp"],
        ["model=wide_deep", *TABLE],
        ["model=linear_gd", *TABLE],
    ],
    ids=["tiny_llama", "tiny_llama fsdp", "llama_qlora ddp", "wide_deep", "linear_gd"],
)
def test_sigkill_mid_epoch(cli, tmp_path, tiny_llama, settings):
    base = [f"model.base={tiny_llama}"] * ("model=llama_qlora" in settings)
    command = ["train", *settings, *base, *STEPS, *TRAP]
    assert cli(*command, "hydra.run.dir=unbroken").code == 0
    assert "was killed" in cli(*command, "logger.step=11", "hydra.run.dir=run").err
    assert "bakeoff resume" in cli("compare", "run").err
    assert "traps.Trap" in cli("resume", "run").err

    done = cli("resume", "run", "--trust")
    assert done.code == 0, done.err
    assert "Going on from step 9 of 14" in (tmp_path / "run/run.log").read_text()
    assert_same_result(tmp_path / "run", tmp_path / "unbroken")
    saved = sorted(tmp_path.glob("run/checkpoints/step-*"))
    assert len(saved) == 3
    if base:
        with safetensors.safe_open(saved[0], "pt") as stored:
            assert all("lora_" in name or "readout" in name for name in list(stored.keys()))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    from bakeoff.cli import main

    folder = tmp_path_factory.mktemp("unbroken")
    main(["train", *NETWORK, "logger=none", f"hydra.run.dir={folder}"])
    return folder


@pytest.mark.parametrize("step", [7, 14], ids=["before a validation", "before the last"])
def test_sigterm_saves_that_very_step(cli, tmp_path, unbroken, step):
    trap = [*TRAP, f"logger.step={step}", "logger.harm=stop"]
    done = cli("train", *NETWORK, *trap, "hydra.run.dir=run")
    assert done.code == 143
    assert f"To go on: bakeoff resume {tmp_path / 'run'}" in done.err
    assert max(tmp_path.glob("run/checkpoints/step-*")).stem == f"step-{step:06d}"
    assert cli("resume", "run", "--trust").code == 0
    assert_same_result(tmp_path / "run", unbroken)


def test_a_truncated_checkpoint_falls_back(cli, tmp_path, unbroken):
    cli("train", *NETWORK, *TRAP, "logger.step=11", "hydra.run.dir=run")
    os.truncate(tmp_path / "run/checkpoints/step-000009.safetensors", 9000)
    shutil.copytree(tmp_path / "run", tmp_path / "worse")
    assert cli("resume", "run", "--trust").code == 0
    log = (tmp_path / "run/run.log").read_text()
    assert "step-000009.safetensors is cut short" in log
    assert "Going on from step 6" in log
    assert_same_result(tmp_path / "run", unbroken)

    (tmp_path / "worse/checkpoints/best.safetensors").write_bytes(b"")
    assert cli("resume", "worse", "--trust").code == 0
    assert "best.safetensors is damaged" in (tmp_path / "worse/run.log").read_text()


def test_ctrl_c_on_two_processes_then_resume_as_the_same_wandb_run(cli, tmp_path):
    command = [
        sys.executable,
        ROOT / "train.py",
        *TEXT,
        *ON_CPU,
        "trainer=ddp",
        "hydra.run.dir=run",
    ]
    process = start(
        *command,
        "trainer.max_steps=99999",
        "trainer.compile=false",
        "trainer.checkpoint_every=9999",
        cwd=tmp_path,
    )
    while process.poll() is None and not list(tmp_path.glob("run/checkpoints/step-*")):
        time.sleep(0.1)
    assert "Another process is training" in cli("resume", "run", "trainer.devices=1").err
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130, output
    assert "Traceback" not in output
    step = facts_of(max(tmp_path.glob("run/checkpoints/step-*")))["step"]
    assert f"Saved step {step:,} of 99,999" in output
    assert step > 0

    assert cli("resume", "run", "trainer=cpu", f"trainer.max_steps={step + 2}").code == 0
    first, second = sorted(tmp_path.glob("run/wandb/offline-run-*"))
    assert first.name.split("-")[-1] == second.name.split("-")[-1]
    records = wandb_records(second)
    assert all(key in records for key in ("train/tokens_per_s", "samples", "test/bits_per_byte"))


def test_a_finished_run_trains_further_into_a_new_folder(cli, tmp_path):
    cli("train", *TEXT, "trainer.max_steps=6", "logger=none", "hydra.run.dir=run")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for too_few in ([], ["trainer.max_steps=6"]):
        assert "finished at step 6" in cli("resume", "run", *too_few).err
    assert "can't change" in cli("resume", "run", "model.learning_rate=1").err
    shutil.rmtree(os.environ["XDG_CACHE_HOME"] + "/bakeoff")

    assert cli("resume", "run", "trainer.max_steps=30", "hydra.run.dir=more").code == 0
    assert before == {file: file.read_bytes() for file in before}
    assert "Going on from step 6 of 30" in (tmp_path / "more/run.log").read_text()
    old, new = result_of("run"), result_of("more")
    assert new["val_metrics"]["loss"] < 0.8 * old["val_metrics"]["loss"]
    assert (
        new["cost"]["fit_seconds"]
        > facts_of(max(tmp_path.glob("run/checkpoints/step-*")))["seconds"]
    )


def test_a_sweep_skips_what_finished_and_refuses_other_data(cli, tmp_path, products, monkeypatch):
    products[:80].to_csv("shop.csv", index=False)
    sweep = ["-m", "model=constant,wide_deep,random", "data.path=shop.csv", "data.target=price"]
    trap = [*TRAP, "logger.step=5", "logger.harm=stop"]
    assert cli("train", *sweep, *STEPS, *trap, "hydra.sweep.dir=s").code == 143
    assert not (tmp_path / "s/2_random").exists()
    finished = (tmp_path / "s/0_constant/result.json").read_bytes()

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    products[:81].to_csv("other.csv", index=False)
    refused = cli("resume", "../s/1_wide_deep", "--trust", "data.path=other.csv")
    assert "not what this run began with" in refused.err
    done = cli("resume", "../s", "--trust")
    assert done.code == 0, done.err
    assert "1 of 3 jobs have finished" in done.err
    assert all(name in done.out for name in ("constant", "wide_deep", "random"))
    assert (tmp_path / "s/0_constant/result.json").read_bytes() == finished


def test_from_python_with_the_rows_given_again(tmp_path):
    texts = pd.Series([f"Note {i}: the {i % 7} cats sat on {i % 5} mats." for i in range(60)])
    small = {key: json.loads(value) for key, value in (s.split("=") for s in SMALL_LLAMA[:-1])}
    settings = small | {"logger": "none", "trainer.max_steps": 2}
    run = bakeoff.train(texts, settings=settings, folder=tmp_path / "s").best
    more = {"trainer.max_steps": 4, "hydra.run.dir": str(tmp_path / "more")}
    with pytest.raises(bakeoff.UserError, match="was trained on a DataFrame"):
        bakeoff.resume(run, settings=more)
    assert result_of(bakeoff.resume(run, texts, settings=more).best)["details"]["steps"] == 4
