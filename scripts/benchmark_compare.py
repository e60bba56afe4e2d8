"""Times `bakeoff compare` on 50 runs of 100,000 test rows, and weighs its report. Two minutes."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import prepare, say_machine, scratch, timed

RUNS, ROWS = 50, 100_000


def real_run(target: str) -> Path:
    """A booster's, as that has the most charts."""
    rng, folder = np.random.default_rng(0), scratch()
    for name, rows in (("train", 20_000), ("test", ROWS)):
        table = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
        signal = table.a + table.b * table.c + rng.normal(size=rows)
        table["shop"] = rng.choice(list("pqrstu"), rows)
        table[target] = np.exp(signal / 2) if target == "price" else signal > 1
        table.to_parquet(folder / f"{name}.parquet")
    files = f"data.path={folder}/train.parquet", f"data.test_path={folder}/test.parquet"
    run = prepare(*files, f"data.target={target}", "model=lightgbm", "model.n_estimators=50")
    run.folder.begin(run.config)
    run.execute()
    return run.folder.path


def many_like(run: Path) -> Path:
    """Copies under other names, each with noise of its own in its predictions."""
    rng, root = np.random.default_rng(0), scratch()
    rows = pd.read_parquet(run / "predictions.parquet")
    result = json.loads((run / "result.json").read_text())
    outputs = list(rows.filter(like="probability_")) or ["prediction"]
    for i in range(RUNS):
        copy = shutil.copytree(run, root / str(i))
        noisy = rows[outputs] * rng.lognormal(0, 0.02 * (i + 1), (len(rows), len(outputs)))
        noisy = noisy.div(noisy.sum(axis=1), axis=0) if len(outputs) > 1 else noisy
        rows.assign(**noisy).to_parquet(copy / "predictions.parquet")
        (copy / "result.json").write_text(json.dumps(result | {"label": f"model_{i}"}))
    return root


if __name__ == "__main__":
    say_machine()
    for target in ("price", "sold"):
        root = many_like(real_run(target))
        command = [Path(sys.executable).with_name("bakeoff"), "compare", root]
        before = os.times().children_user + os.times().children_system
        seconds, done = timed(partial(subprocess.run, command, check=True, capture_output=True))
        cpu = os.times().children_user + os.times().children_system - before
        assert done.stdout.count(b" \xc2\xb1 ") >= RUNS - 1, done.stdout
        size = (root / "report.html").stat().st_size / 1e6
        print(f"{target}: {seconds:.1f} s ({cpu:.1f} s of CPU), report {size:.1f} MB", flush=True)
