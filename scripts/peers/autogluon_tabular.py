"""Fits AutoGluon on FOLDER/train.csv and predicts FOLDER/test.csv. Runs in its own environment.

Usage: autogluon_tabular.py FOLDER TARGET TASK METRIC CORES [SECONDS]
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

if __name__ == "__main__":
    folder, (target, task, metric, cores, *limit) = Path(sys.argv[1]), sys.argv[2:]
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    predictor = TabularPredictor(target, task, metric, path=folder / "models", verbosity=1)
    start = time.perf_counter()
    seconds = float(limit[0]) if limit else None
    # On n-grams its forests run far past any limit, and leave no time for its better models.
    has_text = any(
        train[name].str.len().mean() > 50 for name in train.select_dtypes(["object", "string"])
    )
    predictor.fit(
        train,
        presets="medium_quality",
        time_limit=seconds,
        num_cpus=int(cores),
        excluded_model_types=["RF", "XT"] if has_text and seconds else None,
    )
    seconds = time.perf_counter() - start
    if task == "regression":
        outputs = predictor.predict(test)
    else:
        outputs = predictor.predict_proba(test).sort_index(axis=1)
    found = {"seconds": seconds, "outputs": outputs.to_numpy().tolist()}
    (folder / "peer.json").write_text(json.dumps(found | {"models": predictor.model_names()}))
