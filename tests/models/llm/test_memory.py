"""Plans for the real Llama-3.1-8B shape, and estimates against real processes."""

import shutil

import pytest
import torch
from random_llama import save_random_llama
from support import ON_CPU, make_run, result_of

from bakeoff.errors import UserError
from bakeoff.models.llm.adapters import add_adapters
from bakeoff.models.llm.bases import fetch_base
from bakeoff.models.llm.footprint import Footprint
from bakeoff.training.devices import Hardware

GPU = ["trainer=gpu", "dry_run=true", "data.rows=40", f"model.question={'Why? ' * 30}"]


@pytest.fixture(scope="module")
def shape_8b(tmp_path_factory):
    return save_random_llama(tmp_path_factory.mktemp("8b"), weights=False)


def test_the_8b_shape_on_the_meta_device(shape_8b):
    config = fetch_base(str(shape_8b), None, weights=False).config
    adapters = {"rank": 32, "alpha": 64, "dropout": 0.0, "targets": None}
    shape = Footprint(config, Hardware(torch.device("cuda"), torch.bfloat16), 256, adapters, True)
    assert (shape.parameters, shape.trained) == (8_030_261_248, 27_262_976)
    with torch.device("meta"):
        adapted = add_adapters(shape.skeleton, **adapters)
    assert adapted.get_nb_trainable_parameters()[0] == 27_262_976
    # The published 4-bit checkpoints of this model have 5.70 GB.
    assert shape.fixed_bytes() - 16 * shape.trained == pytest.approx(5.70e9, rel=0.01)


def planned(tmp_path, base, *overrides):
    model = make_run(tmp_path, f"model.base={base}", *GPU, *overrides).model
    assert model.footprint.length == 256
    return (
        model.memory.needed_gb,
        model.memory.passes,
        model.memory.rows,
        model.memory.checkpointing,
    )


@pytest.mark.parametrize(
    ("memory", "expected"), [(80, (1, 16, False)), (16, (4, 4, False)), (12, (1, 16, True))]
)
def test_8b_qlora_at_256_tokens_fits(tmp_path, shape_8b, memory, expected):
    gb, *plan = planned(tmp_path, shape_8b, "model=llama_qlora", f"trainer.memory_gb={memory}")
    assert 6 < gb <= 0.9 * memory
    assert tuple(plan) == expected


def test_what_cannot_fit_is_refused_with_the_numbers_and_fits_sharded(cli, tmp_path, shape_8b):
    settings = ["model=llama_lora", "trainer.memory_gb=16"]
    with pytest.raises(
        UserError, match=r"8,030M parameters needs at least 17\.\d GB.*16\.0 GB.*qlora"
    ):
        planned(tmp_path, shape_8b, *settings)
    sharded = ["trainer.strategy=fsdp", "trainer.devices=4", f"model.base={shape_8b}"]
    assert "micro-batches of 4 (1 a step)" in cli("train", *settings, *GPU, *sharded).err


@pytest.mark.parametrize("name", ["30m", "125m", "350m", "1b"])
def test_sizes_are_as_named(tmp_path, name):
    settings = [
        f"model=tiny_llama_{name}",
        f"model.vocab_size={16384 if name == '30m' else 32768}",
        "data.rows=200",
    ]
    run = make_run(tmp_path, "trainer=gpu", "dry_run=true", "trainer.memory_gb=40", *settings)
    named = float(name[:-1]) * {"m": 1e6, "b": 1e9}[name[-1]]
    assert run.context.details["parameters"] == pytest.approx(named, rel=0.1)


def test_real_steps_on_full_width_layers_take_the_estimated_memory(cli, tmp_path):
    base = save_random_llama(tmp_path / "wide", num_hidden_layers=1, vocab_size=512)
    rows = ["data.rows=40", "data.max_test_rows=2", "data.val_size=0.05", "model.question=Cost?"]
    steps = ["model.max_length=32", "model.batch_size=2", "trainer.max_steps=2", *ON_CPU]
    done = cli(
        "train",
        "model=llama_qlora",
        f"model.base={base}",
        *rows,
        *steps,
        "logger=none",
        "hydra.run.dir=run",
    )
    shutil.rmtree(base)
    assert done.code == 0, done.err
    result = result_of("run")
    assert (result["details"]["steps"], result["fallback_rows"]) == (2, 0)
    assert result["details"]["estimated_memory_gb"] == pytest.approx(
        result["cost"]["peak_memory_gb"], rel=0.2
    )
