"""QLoRA against TRL's SFTTrainer, and prediction against `generate`. Needs `pip install trl`.

Every side gets the same base, adapters and token rows, in a process of its own. A step is timed
from its start to the end of its update, and steps that warm up or compile are left out.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from common import DATA, fit, prepare, say_machine, scratch, timed

from bakeoff.memory import peak_memory_gb
from bakeoff.schema import Split
from bakeoff.training.context import TrainerSettings
from bakeoff.training.devices import choose_hardware
from bakeoff.training.throughput import Stopwatch

BATCH, LENGTH = 8, 180
HARDWARE = choose_hardware(TrainerSettings())
TUNED = {"gradient_checkpointing": False, "train_sampling_strategy": "group_by_length"}
# TRL's default is bfloat16, which some processors only emulate.
BEST = TUNED | {"bf16": HARDWARE.dtype == torch.bfloat16, "fp16": HARDWARE.dtype == torch.float16}
TRL = {
    "trl-defaults": {},
    "trl-tuned": TUNED,
    "trl-tuned-best-precision": BEST,
    "trl-packed-compiled": BEST
    | {"packing": True, "torch_compile": True, "train_sampling_strategy": "random"},
}
SIDES = ["ours", "ours-compiled", "ours-checkpointed", *TRL, "predict"]


def our_run(options: argparse.Namespace, *overrides: str) -> Any:
    data = [
        "data=amazon",
        f"data.path={options.data}",
        f"data.max_train_rows={BATCH * options.steps}",
    ]
    run = prepare(
        "model=llama_qlora",
        f"model.base={options.base}",
        "model.field_order=table",
        *data,
        *overrides,
    )
    # Only training steps are timed, so the validation pass is cut to two rows.
    val = run.dataset.val
    run.dataset = replace(run.dataset, val=Split(val.inputs[:2], val.target[:2], val.units[:2]))
    run.check()
    return run


def train_ours(options: argparse.Namespace) -> dict[str, float]:
    run = our_run(
        options,
        *("model.readout=digits", f"model.max_length={LENGTH}", f"model.batch_size={BATCH}"),
        *("model.epochs=1", f"trainer.compile={options.side == 'ours-compiled'}"),
        f"model.gradient_checkpointing={options.side == 'ours-checkpointed'}",
    )
    fit(run)
    module = run.model.module
    pairs = zip(module.prompts, module.readout.answers(module.y), strict=True)
    rows = [{"input_ids": p + a, "labels": [-100] * len(p) + a} for p, a in pairs]
    options.rows.write_text(json.dumps(rows))
    return {
        "rows_per_s": run.context.cost["train_rows_per_s"],
        "compile_s": run.context.cost["compile_seconds"],
    }


def plain_model(base: str, dtype: torch.dtype) -> tuple[Any, Any]:
    nf4 = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(
        base, quantization_config=nf4, dtype=dtype, device_map={"": HARDWARE.device}
    )
    targets = ["q_proj", "k_proj", "v_proj", "o_proj"]
    return network, peft.LoraConfig(
        r=32, lora_alpha=64, target_modules=targets, task_type="CAUSAL_LM"
    )


class StepTimer(transformers.TrainerCallback):
    """Times TRL's steps with the callback that times ours."""

    def __init__(self, patience: float) -> None:
        self.patience, self.throughput = patience, Stopwatch()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.throughput.begin()

    def on_step_end(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self.throughput.end(1, 0)
        control.should_training_stop |= sum(s[0] for s in self.throughput.steps) > self.patience


def train_trl(options: argparse.Namespace) -> dict[str, float]:
    import datasets
    import trl

    settings, rows = TRL[options.side], json.loads(options.rows.read_text())
    network, adapters = plain_model(
        options.base, HARDWARE.dtype if "bf16" in settings else torch.bfloat16
    )
    timer = StepTimer(options.patience)
    arguments = trl.SFTConfig(
        str(scratch()),
        per_device_train_batch_size=BATCH,
        max_length=LENGTH,
        num_train_epochs=1,
        use_cpu=HARDWARE.device.type == "cpu",
        save_strategy="no",
        report_to="none",
        **settings,
    )
    dataset = datasets.Dataset.from_list(rows)
    trainer = trl.SFTTrainer(
        network, arguments, train_dataset=dataset, peft_config=adapters, callbacks=[timer]
    )
    trainer.train()
    per_step = len(rows) / len(trainer.get_train_dataloader())
    timed_steps = timer.throughput
    return {
        "rows_per_s": per_step * timed_steps.cost()["train_rows_per_s"],
        "compile_s": sum(timed_steps.compiling),
        "steps": len(timed_steps.steps),
    }


def predict(options: argparse.Namespace) -> dict[str, float]:
    """Rows a second from the table's rows for us, and from ready token rows for `generate`."""
    run = our_run(options, "trainer.max_steps=1", "model.batch_size=2")
    fit(run)
    inputs = run.dataset.test.inputs[:128]
    run.model.predict(inputs[:8])
    speeds = {"ours": len(inputs) / timed(lambda: run.model.predict(inputs))[0]}

    network, adapters = plain_model(options.base, HARDWARE.dtype)
    network, tokenizer = peft.get_peft_model(network, adapters).eval(), run.model.tokenizer
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    prompts = sorted(run.model._prompts(inputs), key=len)
    new = len(tokenizer.encode("129.00", add_special_tokens=False)) + 1

    def generate(rows: list[list[int]], size: int) -> None:
        for i in range(0, len(rows), size):
            batch = tokenizer.pad({"input_ids": rows[i : i + size]}, return_tensors="pt").to(
                HARDWARE.device
            )
            network.generate(**batch, min_new_tokens=new, max_new_tokens=new, do_sample=False)

    generate(prompts[:2], 2)
    for size in (8, 64):
        speeds[f"generate, batch {size}"] = (
            len(prompts) / timed(lambda n=size: generate(prompts, n))[0]
        )
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES, help="ours comes first")
    parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--data", type=Path, default=DATA / "amazon")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--patience", type=float, default=70, help="seconds for a slow peer")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        work = (
            train_trl
            if options.side in TRL
            else predict
            if options.side == "predict"
            else train_ours
        )
        measured = work(options) | {"peak_gb": peak_memory_gb()}
        if torch.cuda.is_available():
            measured["peak_gpu_gb"] = torch.cuda.max_memory_allocated() / 1e9
        print("\n" + ", ".join(f"{name} {value:.3g}" for name, value in measured.items()))
        return
    say_machine()
    rows = scratch() / "rows.json"
    for side in options.sides:
        command = [sys.executable, *sys.argv, "--side", side, "--rows", str(rows)]
        done = subprocess.run(command, capture_output=True, text=True)
        lines = (done.stderr if done.returncode else done.stdout).strip().splitlines()
        print(
            f"{side}: {'failed: ' * bool(done.returncode)}{lines[-1] if lines else ''}", flush=True
        )


if __name__ == "__main__":
    main()
