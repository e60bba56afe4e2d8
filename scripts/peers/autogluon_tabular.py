"""Fits AutoGluon on FOLDER/train.csv and predicts FOLDER/test.csv. Runs in its own environment.

Usage: autogluon_tabular.py FOLDER TARGET METRIC
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

if __name__ == "__main__":
    folder, target, metric = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    predictor = TabularPredictor(target, eval_metric=metric, path=folder / "models", verbosity=1)
    start = time.perf_counter()
    predictor.fit(train, presets="medium_quality")
    seconds = time.perf_counter() - start
    binary = metric == "roc_auc"
    guess = predictor.predict_proba(test)[1] if binary else predictor.predict(test)
    (folder / "peer.json").write_text(json.dumps({"seconds": seconds, "guess": guess.tolist()}))
