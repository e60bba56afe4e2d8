"""The memory estimate against a job's measured peak, over two steps of each kind of training."""

import json
import subprocess
import sys
from pathlib import Path

from common import DATA, say_machine, scratch

PRICES = f"data=amazon data.path={DATA / 'amazon'} model.field_order=table"
PRICES += " model.base=HuggingFaceTB/SmolLM2-135M"
NEWS = f"data.path={DATA / 'news/bbc.csv.gz'} model.prompts=[]"
SHORT = "trainer.max_steps=2 data.val_size=0.001 data.max_test_rows=2 logger=none"
CASES = [
    (PRICES, "model=llama_qlora model.max_length=64"),
    (PRICES, "model=llama_qlora model.max_length=64 trainer.compile=true"),
    (
        PRICES,
        "model=llama_lora model.max_length=256 model.batch_size=4 "
        "model.gradient_checkpointing=true",
    ),
    (NEWS, "model=tiny_llama"),
    (NEWS, "model=tiny_llama_30m model.batch_size=6"),
    (NEWS, "model=news_llama model.batch_size=32"),
    (NEWS, "model=pretrained_lm model.max_length=256 model.batch_size=2"),
]

if __name__ == "__main__":
    say_machine()
    for data, case in CASES:
        folder, train = scratch(), Path(__file__).parents[1] / "train.py"
        settings = f"{data} {case} {SHORT} hydra.run.dir={folder}".split()
        subprocess.run([sys.executable, train, *settings], check=True, capture_output=True)
        result = json.loads((folder / "result.json").read_text())
        estimate, cost = result["details"]["estimated_memory_gb"], result["cost"]
        peak = cost.get("peak_gpu_memory_gb", cost["peak_memory_gb"])
        print(f"{case}: {estimate:.2f} GB for {peak:.2f} ({estimate / peak - 1:+.0%})", flush=True)
