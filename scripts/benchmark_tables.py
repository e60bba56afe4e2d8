"""The boosters' defaults against AutoGluon at medium_quality, on the same five 80/20 splits.

AutoGluon needs an environment of its own:
    pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]>=1.6,<1.7"
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, fit, prepare, say_machine, scratch, timed
from sklearn.metrics import mean_absolute_error, roc_auc_score

PEER = Path(__file__).parent / "peers" / "autogluon_tabular.py"
STUDIES = {
    "king_county": ("king_county.csv", "price", "lightgbm", "mean_absolute_error"),
    "santander": ("santander.csv.gz", "TARGET", "xgboost", "roc_auc"),
}


def one_split(study: str, seed: int, python: str) -> list[float]:
    name, target, model, metric = STUDIES[study]
    file = DATA / "tables" / name
    run = prepare(
        f"data.path={file}", f"data.target={target}", f"model={model}", f"data.split_seed={seed}"
    )
    seconds, _ = timed(lambda: fit(run))
    test = run.dataset.test
    guess = run.model.predict(test.inputs).iloc[:, -1]

    # The peer gets our training and validation rows, and holds out its own.
    table, folder = pd.read_csv(file), scratch()
    table.drop(index=test.target.index).to_csv(folder / "train.csv", index=False)
    table.loc[test.target.index].drop(columns=target).to_csv(folder / "test.csv", index=False)
    subprocess.run([python, PEER, folder, target, metric], check=True, capture_output=True)
    peer = json.loads((folder / "peer.json").read_text())
    score = roc_auc_score if metric == "roc_auc" else mean_absolute_error
    return [score(test.target, guess), seconds, score(test.target, peer["guess"]), peer["seconds"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of AutoGluon's environment")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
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
