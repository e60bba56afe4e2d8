"""The recommenders on MovieLens, over many splits, with hybrid's paired lead over the best other.

python scripts/benchmark_recommending.py paper|catalogue [--seeds 30] [--users 10,50] [OVERRIDE...]

The best single model is picked on the test users, which is against hybrid. A user who is tested in
several splits counts once in an interval.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from common import DATA, fit, scratch

from bakeoff.evaluation.intervals import paired_margins
from bakeoff.launch.build import build
from bakeoff.launch.plan import make_plan
from bakeoff.launch.worker import checked_run
from bakeoff.tasks.metric import Estimate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("protocol", choices=["paper", "catalogue"])
parser.add_argument("--seeds", type=int, default=30)
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--users", default="null", help="numbers of training users; null is all")
parser.add_argument("--models", default="popularity,like_rate,ease,bpr,hybrid")
parser.add_argument("overrides", nargs="*")
arguments = parser.parse_intermixed_args()
source = ["data=movielens", f"data.path={DATA / 'ml-latest-small'}", *arguments.overrides]
models = arguments.models.split(",")


def measure(model, seed, users):
    split = f"data.split_seed={seed}", f"data.max_train_rows={users}"
    overrides = [*source, f"data.protocol={arguments.protocol}", *split, f"model={model}"]
    (job,) = make_plan(["logger=none", f"hydra.run.dir={scratch()}", *overrides], False).jobs
    if split not in loaded:
        loaded[split] = build("data", job.config["data"])
    run = checked_run(job, loaded[split])
    fit(run)
    scoring, test = run.evaluator.scoring, run.dataset.test
    rows = scoring.rows(test, run.model.predict(test.inputs))
    values = {name: scoring.estimate(name, rows).value for name in scoring.metrics}
    influence = scoring.estimate(run.context.metric, rows).influence
    return values, pd.Series(influence / arguments.seeds, scoring.units(rows))


for users in arguments.users.split(","):
    values, influences = defaultdict(list), defaultdict(list)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        loaded = {}
        for model in models:
            own, influence = measure(model, seed, users)
            values[model].append(own)
            influences[model].append(influence)
    table = pd.DataFrame({model: pd.DataFrame(own).mean() for model, own in values.items()}).T
    by_user = pd.DataFrame({m: pd.concat(i).groupby(level=0).sum() for m, i in influences.items()})

    def margin(influence):
        pair = [Estimate(0, influence.to_numpy()), Estimate(0, np.zeros(len(influence)))]
        return paired_margins(pair, np.arange(len(influence)))[0, 1]

    headline = table.iloc[:, 0]
    table.insert(1, "±", by_user.apply(margin))
    print(f"\n{arguments.protocol}, training users: {users}, {arguments.seeds} splits")
    print(table.round(3).to_string())
    if "hybrid" in models:
        for other in dict.fromkeys([headline.drop("hybrid").idxmax(), *{"like_rate"} & {*models}]):
            gap, reach = (
                headline["hybrid"] - headline[other],
                margin(by_user["hybrid"] - by_user[other]),
            )
            print(
                f"hybrid - {other}: {gap:+.3f} ± {reach:.3f} ({gap / headline[other]:+.1%})",
                flush=True,
            )
