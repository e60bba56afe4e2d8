"""Several real processes over gloo, against one."""

import os
import socket
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
import safetensors.torch
import torch
from support import ON_CPU, ROOT, SMALL_LLAMA, result_of, start
from traps import TRAP

import bakeoff
from bakeoff.errors import UserError
from bakeoff.launch.cluster import Place, place
from bakeoff.training.tensor_files import facts_of

pytestmark = pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
TEXT = ["model=tiny_llama", *SMALL_LLAMA, "data.rows=60", "trainer.max_steps=4", *ON_CPU]
TEXT += ["model.zero_init=false"]  # or only the output layer would have a first gradient
TRAIN = [sys.executable, ROOT / "train.py"]


def assert_same_training(folder, alone):
    """Step 1's momentum is the first gradient, scaled."""
    found, wanted = (
        safetensors.torch.load_file(run / "checkpoints/step-000001.safetensors")
        for run in (folder, alone)
    )
    names = [name for name in wanted if name.endswith(("exp_avg", "momentum"))]
    assert all(wanted[name].any() for name in names if "lora_A" not in name)
    found, wanted = (
        torch.cat([each[name].flatten() for name in names]) for each in (found, wanted)
    )
    assert (found - wanted).norm() < 1e-4 * wanted.norm()
    found, wanted = (
        facts_of(max(run.glob("checkpoints/step-*")))["curves"] for run in (folder, alone)
    )
    assert found["train/loss"] == pytest.approx(wanted["train/loss"], rel=1e-4)
    found, wanted = (pd.read_parquet(run / "predictions.parquet") for run in (folder, alone))
    assert not found.duplicated(["split", "row"]).any()
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-3)


KEEP_ALL = ["trainer.checkpoint_every=1", "trainer.checkpoints_kept=9"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    from bakeoff.cli import main

    folder = tmp_path_factory.mktemp("alone")
    main(["train", *TEXT, *KEEP_ALL, "logger=none", f"hydra.run.dir={folder}"])
    return folder


def test_pretraining_gradients_have_the_right_size_before_clipping(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    unclipped = [*TEXT, *KEEP_ALL, *TRAP, "logger.clip=false", "trainer.max_steps=2"]
    assert cli("train", "-m", *unclipped, "trainer=cpu,ddp", "hydra.sweep.dir=s").code == 0
    assert_same_training(tmp_path / "s/1_tiny_llama", tmp_path / "s/0_tiny_llama")
    assert int((tmp_path / "s/1_tiny_llama/threads").read_text()) == max(joblib.cpu_count() // 2, 1)


def test_pretraining_inside_a_multirun(cli, tmp_path, alone):
    settings = ["trainer=ddp,fsdp", "trainer.devices=2", "model.micro_batch_size=2"]
    done = cli("train", "-m", *TEXT, *KEEP_ALL, *settings, "hydra.sweep.dir=s")
    assert done.code == 0, done.err
    for run in (tmp_path / "s/0_tiny_llama", tmp_path / "s/1_tiny_llama"):
        assert_same_training(run, alone)
        result = result_of(run)
        assert (result["hardware"]["devices"], result["details"]["accumulation"]) == (2, 2)
        assert len(list(run.glob("wandb/offline-run-*"))) == 1
        assert (run / "run.log").read_text().count("kinds of token") == 1
        greedy = [bakeoff.load(each).generate("The", temperature=0) for each in (run, alone)]
        assert greedy[0] == greedy[1]


@pytest.mark.parametrize(("model", "trainer"), [("llama_qlora", "ddp"), ("llama_lora", "fsdp")])
def test_fine_tuning_on_answers_of_uneven_length(cli, tmp_path, tiny_llama, model, trainer):
    settings = [
        *(f"model={model}", f"model.base={tiny_llama}", "model.readout=digits", "data.rows=40"),
        *("model.batch_size=5", "model.max_length=128", "trainer.max_steps=2"),
        *(*KEEP_ALL, *ON_CPU, *TRAP, "logger.clip=false"),
    ]
    team = [f"trainer={trainer}", "trainer.devices=2", "model.gradient_checkpointing=true"]
    for name, more in (("one", []), ("two", team)):
        done = cli("train", *settings, *more, f"hydra.run.dir={name}")
        assert done.code == 0, done.err
    assert_same_training(tmp_path / "two", tmp_path / "one")
    one, two = (
        safetensors.torch.load_file(f"{name}/model/adapter/adapter_model.safetensors")
        for name in ("one", "two")
    )
    torch.testing.assert_close(two, one, atol=1e-4, rtol=0)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def nodes(tmp_path, *overrides):
    """Two commands on loopback, each in its own folder with its own cache."""
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "GLOO_SOCKET_IFNAME": LOOP}
    command = [*TRAIN, *TEXT, "trainer=ddp", "trainer.devices=1", "trainer.num_nodes=2", *overrides]
    started = []
    for rank in "01":
        (tmp_path / rank).mkdir()
        cache = str(tmp_path / f"cache{rank}")
        started.append(
            start(*command, cwd=tmp_path / rank, NODE_RANK=rank, XDG_CACHE_HOME=cache, **meeting)
        )
    return [(node.communicate(timeout=200)[0], node.returncode) for node in started]


LOOP = "lo" if sys.platform == "linux" else "lo0"


def test_two_nodes_and_only_the_first_writes(tmp_path, alone):
    (first, code), second = nodes(tmp_path, *KEEP_ALL, "logger=none")
    assert (code, second) == (0, ("", 0)), first
    assert not list((tmp_path / "1").iterdir())
    assert_same_training(next(tmp_path.glob("0/outputs/*/*")), alone)


def test_when_a_node_dies_the_other_exits(tmp_path):
    (first, code), (second, other_code) = nodes(tmp_path, *TRAP, "logger.step=2")
    assert (code, other_code) == (1, 1)
    assert "was killed" in first
    assert "Another of its processes has gone" in second


def test_when_a_rank_dies_the_other_exits(cli):
    done = cli("train", *TEXT, "trainer=ddp", *TRAP, "logger.step=2", "logger.harm=kill another")
    assert done.code == 1
    assert "was killed" in done.err


def test_torchrun(tmp_path, alone):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [
        *torchrun,
        *address,
        ROOT / "train.py",
        *TEXT,
        *KEEP_ALL,
        "trainer=ddp",
        "logger=none",
    ]
    process = start(*command, cwd=tmp_path, GLOO_SOCKET_IFNAME=LOOP)
    output = process.communicate(timeout=200)[0]
    assert process.returncode == 0, output
    (run,) = tmp_path.glob("outputs/*/*")
    assert_same_training(run, alone)
    assert output.count("Run: ") == 1


def test_the_slurm_script_trains_then_resumes(tmp_path):
    for name, status in (("srun", 143), ("scontrol", 0)):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@"\nexit {status}\n')
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_NNODES": "2", "PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def command():
        script = ["bash", ROOT / "scripts/slurm.sh", "model=tiny_llama", "data.path=my text"]
        return start(*script, cwd=tmp_path, **slurm).communicate()[0]

    assert (
        "bakeoff train trainer=ddp trainer.num_nodes=2 hydra.run.dir=outputs/slurm-7 " in command()
    )
    Path(tmp_path, "outputs/slurm-7").mkdir(parents=True)
    Path(tmp_path, "outputs/slurm-7/job.json").touch()
    assert command().endswith("bakeoff resume outputs/slurm-7 trainer.num_nodes=2\nrequeue 7\n")


@pytest.mark.parametrize(
    ("tasks", "expected"), [("2", Place(1, 2)), ("8", Place(1, 8, 1, 4)), ("1", Place())]
)
def test_srun_starts_a_task_for_each_node_or_each_device(monkeypatch, tasks, expected):
    given = {"STEP_NUM_TASKS": tasks, "STEP_NUM_NODES": "2", "PROCID": "1", "LOCALID": "1"}
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert place(1) == expected


def test_a_sweep_under_torchrun_is_refused(monkeypatch, products):
    for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.setenv(name, "2")
    monkeypatch.setenv("LOCAL_RANK", "0")
    with pytest.raises(UserError, match="A sweep can't be started by torchrun"):
        bakeoff.train(products, "price")


def test_a_sweep_through_submitit(cli, tmp_path, alone):
    settings = ["trainer=ddp", "hydra/launcher=submitit_local", "hydra.sweep.dir=my sweep"]
    done = cli("train", "-m", *TEXT, *KEEP_ALL, *settings, "logger=none")
    assert done.code == 0, done.err
    assert_same_training(tmp_path / "my sweep/0_tiny_llama", alone)


def test_a_sweep_through_joblib_outlives_a_failed_job(cli):
    models = ["model=constant,linear_gd", "model.learning_rate=99", "data.rows=60", "logger=none"]
    done = cli("train", "-m", *models, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    assert (done.code, "leader" in done.out, "diverged" in done.out) == (3, True, True)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")
@pytest.mark.parametrize("trainer", ["ddp", "fsdp"])
def test_on_two_gpus(cli, tmp_path, alone, trainer):
    gpus = [f"trainer={trainer}", "trainer.accelerator=gpu", "trainer.devices=2"]
    assert cli("train", *TEXT, *KEEP_ALL, *gpus, "logger=none", "hydra.run.dir=run").code == 0
    assert_same_training(tmp_path / "run", alone)
