"""QLoRA on Llama-3.1-8B's shape with random weights: speed, and memory against its estimate.

It downloads nothing. It needs 16 GB of GPU memory to make the weights and 16 GB of disk for them.
Overrides follow, such as trainer.memory_gb=16, trainer.compile=true or trainer.devices=2.
`--layers 2` is small enough for a CPU.
"""

import argparse
import json
import subprocess
import sys

import torch
from common import scratch
from random_llama import save_random_llama

from bakeoff.data.builtin import demo_products
from bakeoff.reporting.wording import machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--base", help="a folder from random_llama.py, to save making one")
    options = parser.parse_intermixed_args()
    if options.layers > 4 and not torch.cuda.is_available():
        sys.exit("The whole model needs a CUDA GPU. On a CPU, pass --layers 2.")

    base = options.base or save_random_llama(scratch(), num_hidden_layers=options.layers)
    folder = scratch()
    torch.cuda.empty_cache()
    products = demo_products(400)[["title", "text", "price"]]
    products.assign(text=(products.text + " ") * 6).to_csv(folder / "rows.csv", index=False)
    settings = [
        *("model=llama_qlora", f"model.base={base}", "model.max_length=256", "logger=none"),
        *(f"data.path={folder / 'rows.csv'}", "data.target=price", "trainer.max_steps=12"),
        *("data.val_size=0.015", "data.max_test_rows=2", f"hydra.run.dir={folder / 'run'}"),
    ]
    command = [sys.executable, "-m", "bakeoff", "train"]
    if subprocess.call([*command, *settings, *options.overrides], stdout=subprocess.DEVNULL):
        sys.exit(1)
    result = json.loads((folder / "run/result.json").read_text())
    cost = result["cost"]
    print(
        f"On {machine(result['hardware'])}: {cost['train_tokens_per_s']:,.0f} tokens/s in "
        f"{cost.get('peak_gpu_memory_gb', cost['peak_memory_gb']):.1f} GB; "
        f"{result['details']['estimated_memory_gb']:.1f} GB were estimated."
    )


if __name__ == "__main__":
    main()
