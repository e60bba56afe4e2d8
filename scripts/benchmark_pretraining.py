"""Pretraining against the Hugging Face Trainer, each side in a process of its own.

speed: news_llama's tokens a second and peak memory, with the same batch and accumulation.
race:  the Trainer gets so many minutes at each of three learning rates, and validation picks one.
       tiny_llama runs at its defaults, timed from the command's start with an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from common import DATA, say_machine, scratch, timed

from bakeoff.training.context import TrainerSettings
from bakeoff.training.devices import choose_hardware

HERE = Path(__file__).parent
HARDWARE = choose_hardware(TrainerSettings())
# The Trainer gets the fastest precision that this machine has. Some CPUs only emulate bfloat16.
BEST = {
    "use_cpu": HARDWARE.device.type == "cpu",
    "bf16": HARDWARE.dtype == torch.bfloat16,
    "fp16": HARDWARE.dtype == torch.float16,
}
RATES = (5e-4, 1e-3, 2e-3)


def output_of(*command: Any, **environment: str) -> str:
    words = [sys.executable, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def ours(corpus: Path, *overrides: str) -> dict[str, Any]:
    folder = scratch()
    settings = [
        f"data.path={corpus}",
        "logger=none",
        "trainer.devices=1",
        f"hydra.run.dir={folder}",
    ]
    output_of(HERE.parent / "train.py", *settings, *overrides, XDG_CACHE_HOME=str(scratch()))
    return json.loads((folder / "result.json").read_text())


def trainer(corpus: Path, folder: Path, **settings: Any) -> dict[str, float]:
    printed = output_of(HERE / "peers/hf_pretrain.py", corpus, folder, json.dumps(BEST | settings))
    return json.loads(printed.splitlines()[-1])


def speed(options: argparse.Namespace) -> None:
    corpus, steps, passes = options.corpus, options.steps, options.passes
    recipe = ["model=news_llama", f"model.batch_size={32 * passes}", f"trainer.max_steps={steps}"]
    # Scoring is not timed, so few documents are held out.
    recipe += ["trainer.compile=true", "data.val_size=0.002", "data.max_test_rows=4"]
    own = ours(corpus, *recipe)["cost"]
    memory = "peak_gpu_memory_gb" if "peak_gpu_memory_gb" in own else "peak_memory_gb"
    print(
        f"news_llama: {own['train_tokens_per_s']:,.0f} tokens/s in {own[memory]:.2f} GB", flush=True
    )
    for compiled in (False, True):
        settings = {"max_steps": steps, "gradient_accumulation_steps": passes}
        peer = trainer(corpus, scratch(), torch_compile=compiled, **settings)
        print(
            f"Trainer, {HARDWARE.dtype}{', compiled' * compiled}: "
            f"{peer['train_tokens_per_s']:,.0f} tokens/s in {peer[memory]:.2f} GB; ours has "
            f"{own['train_tokens_per_s'] / peer['train_tokens_per_s']:.2f}x its speed and "
            f"{own[memory] / peer[memory]:.2f}x its memory",
            flush=True,
        )


def race(options: argparse.Namespace) -> None:
    corpus, alone = options.corpus, {"gradient_accumulation_steps": 1}
    pace = trainer(corpus, scratch(), max_steps=3, **alone)["train_rows_per_s"]
    steps, tried = round(60 * options.minutes * pace / 32), []
    for rate in RATES:
        folder, schedule = scratch(), {"max_steps": steps, "warmup_steps": round(steps / 10)}
        seconds = trainer(corpus, folder, learning_rate=rate, **alone, **schedule)["fit_seconds"]
        scored = ours(corpus, "model=pretrained_lm", f"model.base={folder}")
        validation, test = (scored[key]["bits_per_byte"] for key in ("val_metrics", "metrics"))
        print(
            f"Trainer at {rate}: {steps} steps, {seconds:.0f} s, validation {validation:.3f}",
            flush=True,
        )
        tried.append((validation, test, seconds))
    _, test, seconds = min(tried)
    took, result = timed(lambda: ours(corpus, "model=tiny_llama"))
    print(f"Best Trainer run: {test:.3f} bits per byte on the test documents, in {seconds:.0f} s")
    print(f"tiny_llama: {result['metrics']['bits_per_byte']:.3f}, in {took:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["speed", "race"])
    parser.add_argument("--corpus", type=Path, default=DATA / "news/bbc.csv.gz")
    parser.add_argument("--steps", type=int, default=3, help="speed: the first is not timed")
    parser.add_argument("--passes", type=int, default=8, help="speed: micro-batches of 32 a step")
    parser.add_argument("--minutes", type=float, default=20, help="race: for each Trainer run")
    options = parser.parse_args()
    say_machine()
    {"speed": speed, "race": race}[options.part](options)


if __name__ == "__main__":
    main()
