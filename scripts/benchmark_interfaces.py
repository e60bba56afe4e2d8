"""Times every model and command through each interface, on a small input and on ten times it.

It prints Markdown. Every timing starts with an empty cache. Name some models to time only those.
"""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import made_up
import pandas as pd
from common import command, empty_the_cache, result_of, say_machine, scratch, timed
from mock_openai import KEY, MockOpenAI

import bakeoff

TRAIN = (sys.executable, Path(__file__).parents[1] / "train.py")


class Group(NamedTuple):
    """Models that share their data. The slow ones get less of it."""

    make: Callable[[int], pd.DataFrame]
    size: int
    unit: str
    settings: dict[str, Any]
    models: str


TABLE = {"data": "table", "data.target": "price", "data.prediction_columns": "estimate"}
ONE_PASS, PAID = {"trainer.max_epochs": 1}, {"model.budget_usd": 100}  # to a mock
LISTS, RATINGS = {"data": "lists", "data.target": "label"}, {"data": "ratings"}
GROUPS = [
    Group(
        made_up.catalogue,
        500,
        "rows",
        TABLE,
        "random constant column feature_linear bow_linear tfidf_linear w2v_linear w2v_svr "
        "w2v_forest lightgbm xgboost linear_gd wide_deep kernel_ridge sparse_mlp ensemble",
    ),
    Group(made_up.catalogue, 100, "rows", TABLE, "embed_knn"),
    Group(made_up.catalogue, 100, "rows", TABLE | PAID, "openai openai_rag openai_finetune"),
    Group(made_up.catalogue, 20, "rows", TABLE | ONE_PASS, "llama_lora llama_qlora"),
    Group(made_up.articles, 20, "documents", {"data": "corpus"}, "pretrained_lm"),
    Group(made_up.articles, 200, "documents", {"data": "corpus"} | ONE_PASS, "tiny_llama"),
    Group(made_up.searches, 100, "queries", LISTS, "bm25 lambdamart neural_ranker"),
    Group(made_up.searches, 20, "queries", LISTS | ONE_PASS, "cross_encoder"),
    Group(made_up.ratings, 100, "users", RATINGS, "popularity like_rate ease bpr hybrid"),
    Group(made_up.ratings, 30, "users", RATINGS, "lm_zeroshot bert_nsp"),
]


def time_group(group: Group, models: list[str], size: int) -> dict[str, dict[str, float]]:
    """Seconds, by model or command and then by interface."""
    file, new, rows = scratch() / "rows.csv", scratch() / "new.csv", group.make(size)
    rows.to_csv(file, index=False)
    # To score a whole catalogue by a language model takes a minute a user.
    asks = "lm_zeroshot" not in group.models
    rows[: len(rows) // 5].to_csv(new, index=False)
    settings = group.settings | {"logger": "none"}
    words = [f"data.path={file}", *(f"{key}={value}" for key, value in settings.items())]
    found: dict[str, dict[str, float]] = {}

    def cold(work: Callable[[], Any]) -> float:
        empty_the_cache()
        return timed(work)[0]

    for model in models:
        run, target = scratch(), settings.get("data.target")
        one = *words, f"model={model}", f"hydra.run.dir={run}"
        train = partial(bakeoff.train, file, target, model, settings=settings, folder=scratch())
        found[model] = {
            "train.py": cold(partial(command, *one, program=TRAIN)),
            "of which fit": result_of(run)["cost"]["fit_seconds"],
            "bakeoff.train": cold(train),
        }
        if asks:
            out = "-o", scratch() / "out.csv"
            found[model]["predict"] = cold(partial(command, "predict", run, new, *out))
            found[model]["load, predict"] = cold(lambda run=run: bakeoff.load(run).predict(new))
        for name, arguments in other_commands(model, run, file, words).items():
            found[f"{name} ({model})"] = {"command": cold(partial(command, name, *arguments))}
    if len(models) > 2:
        sweep = "-m", *words, f"model={','.join(models)}", f"hydra.sweep.dir={(runs := scratch())}"
        found[f"sweep of these {len(models)}"] = {
            "train.py": cold(partial(command, *sweep, program=TRAIN)),
            "command": command("compare", runs),
            "bakeoff.compare": timed(lambda: bakeoff.compare(runs).verdict)[0],
        }
    return found


def other_commands(model: str, run: Path, file: Path, words: list[str]) -> dict[str, list[Any]]:
    """Each is timed with one model that it suits."""
    folder = f"hydra.run.dir={scratch()}"
    if model == "lightgbm":
        return {
            "tune": [*words, "model=lightgbm", "trials=5", folder],
            "report": [run, "--offline"],
        }
    if model == "tiny_llama":
        further = f"trainer.max_steps={2 * result_of(run)['details']['steps']}"
        return {
            "generate": [run, "ba"],
            "export": [run, scratch()],
            "resume": [run, further, folder],
        }
    if model == "ease":
        return {"recommend": [run, pd.read_csv(file)["item"][0]]}
    return {"convert": [file, scratch() / "lists.tfrecord"]} if model == "bm25" else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--scale", type=int, default=1, help="multiplies every size")
    options = parser.parse_args()
    say_machine()
    columns = {
        "command": ["train.py", "command"],
        "of which fit": ["of which fit"],
        "`bakeoff.train`": ["bakeoff.train"],
        "`predict`": ["predict"],
        "`load` and `predict`": ["load, predict"],
    }
    print("| | Size | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 2) + "|")
    bakeoff.train(made_up.catalogue(50), "price", "constant", folder=scratch())  # warms it up
    for group in GROUPS:
        models = [name for name in group.models.split() if name in (options.models or [name])]
        size = group.size * options.scale
        small, large = (time_group(group, models, n) if models else {} for n in (size, 10 * size))
        for name in small:
            pairs = {key: f"{small[name][key]:.1f} / {large[name][key]:.1f}" for key in small[name]}
            cells = [next((pairs[k] for k in keys if k in pairs), "") for keys in columns.values()]
            print(f"| {name} | {size:,} {group.unit} | {' | '.join(cells)} |", flush=True)
            if "bakeoff.compare" in pairs:
                print(f"| compare | | {pairs['command']} | | {pairs['bakeoff.compare']} | | |")


if __name__ == "__main__":
    with MockOpenAI() as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY, WANDB_MODE="offline")
        main()
