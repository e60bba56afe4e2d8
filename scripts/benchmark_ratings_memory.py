"""Peak memory of each recommender that is no language model, on a million generated ratings.

python scripts/benchmark_ratings_memory.py [--users 6040] [--items 3706] [OVERRIDE...]

The default shape is ML-1M's. A shop's is more like --users 100000 --items 30000.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import say_machine, scratch

RATINGS = 1_000_000
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--users", type=int, default=6040)
parser.add_argument("--items", type=int, default=3706)
parser.add_argument("--models", default="random,popularity,like_rate,ease,bpr,hybrid")
parser.add_argument("overrides", nargs="*", default=["data.protocol=catalogue"])
arguments = parser.parse_intermixed_args()

rng, folder = np.random.default_rng(0), scratch()
busy, known = (rng.lognormal(0, 1.2, count) for count in (arguments.users, arguments.items))
user, item = (rng.choice(len(odds), 2 * RATINGS, p=odds / odds.sum()) for odds in (busy, known))
rows = pd.DataFrame({"user": user, "item": item}).drop_duplicates()[:RATINGS]
tastes, traits = (rng.normal(size=(len(each), 4)) for each in (busy, known))
stars = 3.6 + (tastes[rows["user"]] * traits[rows["item"]]).sum(1) / 2
rows = rows.assign(name="Item " + rows["item"].astype(str), rating=stars.round().clip(1, 5))
rows.to_csv(folder / "ratings.csv", index=False)

without_llm = ["model.base=null"] * ("hybrid" in arguments.models)
command = [sys.executable, Path(__file__).parents[1] / "train.py", "-m", "logger=none"]
command += [
    "data=ratings",
    f"data.path={folder / 'ratings.csv'}",
    f"hydra.sweep.dir={folder / 'runs'}",
]
command += [f"model={arguments.models}", *without_llm, *arguments.overrides]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
say_machine()
print(f"{len(rows):,} ratings; the limit is 4 GB")
for file in sorted(folder.glob("runs/*/result.json")):
    result = json.loads(file.read_text())
    cost = result["cost"]
    print(
        f"{result['model']:12}{cost['peak_memory_gb']:5.2f} GB, fit {cost['fit_seconds']:.0f} s, "
        f"{cost['predict_seconds_per_1000']:.2f} s for 1,000 users"
    )
