"""The boosters' defaults against AutoGluon at medium_quality, on the same five 80/20 splits.

benchmark_ensemble.py says how to install AutoGluon.
"""

import argparse

import numpy as np
from benchmark_ensemble import STUDIES, ask_peer, estimate
from common import fit, say_machine, timed

MODELS = {"king_county": "lightgbm", "santander": "xgboost"}


def one_split(name: str, seed: int, python: str) -> list[float]:
    run = STUDIES[name].prepare(f"model={MODELS[name]}", f"data.split_seed={seed}")
    seconds, _ = timed(lambda: fit(run))
    test = run.dataset.test
    ours = estimate(run, test, run.model.predict(test.inputs)[run.dataset.schema.outputs])
    peer = ask_peer(python, STUDIES[name], run, test, None)
    return [ours.value, seconds, estimate(run, test, peer["outputs"]).value, peer["seconds"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of AutoGluon's environment")
    parser.add_argument("--studies", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    say_machine()
    line = "{}: ours {:.5g} in {:.1f} s, AutoGluon {:.5g} in {:.0f} s"
    for study in options.studies:
        rows = []
        for seed in range(options.splits):
            rows.append(one_split(study, seed, options.python))
            print(line.format(f"{study}, split {seed}", *rows[-1]), flush=True)
        print(line.format(f"{study}, mean", *np.mean(rows, axis=0)), flush=True)
