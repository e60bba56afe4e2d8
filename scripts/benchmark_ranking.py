"""Ranking: `metrics` against pytrec-eval, `reranking` against sentence-transformers, which must be
importable, and the quality of the defaults on `antique` and `mq2008`, whose test files they score.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, fit, prepare, say_machine, scratch, timed

import bakeoff
from bakeoff.evaluation.intervals import paired_margins
from bakeoff.schema import Schema, Task
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.list_metrics import CUTOFFS

TREC_NAMES = {"mrr": "recip_rank", "map": "map"} | {
    f"{ours}@{k}": f"{theirs}_{k}"
    for ours, theirs in {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall"}.items()
    for k in CUTOFFS
}
ANTIQUE = ["data=antique", f"data.path={DATA / 'antique'}"]


def race(sides: dict[str, Callable[[], Any]], rounds: int) -> dict[str, tuple[float, Any]]:
    """Each side's best time, taking turns, and its result."""
    turns = [{name: timed(work) for name, work in sides.items()} for _ in range(rounds)]
    return {name: min((turn[name] for turn in turns), key=lambda t: t[0]) for name in sides}


def our_metrics(rows: pd.DataFrame) -> list[float]:
    scoring = scoring_for(Schema(Task.RANKING, "label", {}, [0], settings={"grading": {}}))
    arrays = scoring.arrays(rows)
    return [scoring.metrics[name].compute(*arrays).value for name in TREC_NAMES]


def trec_metrics(rows: pd.DataFrame) -> list[float]:
    import pytrec_eval

    # The quickest way found from a table to its dictionaries.
    lists, ids = pd.factorize(rows.query_id)
    order, ends = np.argsort(lists, kind="stable"), np.bincount(lists).cumsum().tolist()
    names, labels, scores = (rows[c].take(order).tolist() for c in ("doc", "truth", "prediction"))
    spans = list(zip(ids.tolist(), [0, *ends], ends, strict=False))
    qrels, run = (
        {query: dict(zip(names[a:b], values[a:b], strict=True)) for query, a, b in spans}
        for values in (labels, scores)
    )
    each = pytrec_eval.RelevanceEvaluator(qrels, TREC_NAMES.values()).evaluate(run).values()
    return [sum(query[name] for query in each) / len(each) for name in TREC_NAMES.values()]


def metrics() -> None:
    rng, count = np.random.default_rng(0), 1_000_000
    for size in (10, 100, 1000):
        rows = pd.DataFrame(
            {
                "query_id": (np.arange(count) // size).astype(str),
                "doc": rng.permutation(count).astype(str),
                "truth": rng.choice(4, count, p=[0.6, 0.2, 0.15, 0.05]),
                "prediction": rng.permutation(count) * 1.0,
            }
        )
        sides = {"ours": partial(our_metrics, rows), "theirs": partial(trec_metrics, rows)}
        (ours, values), (theirs, wanted) = race(sides, 3).values()
        print(
            f"Lists of {size}: {ours:.2f} s, pytrec-eval {theirs:.2f} s, {theirs / ours:.1f}x; "
            f"values differ by {np.abs(np.subtract(values, wanted)).max():.0e}"
        )


def reranking() -> None:
    from sentence_transformers import CrossEncoder

    fit(run := prepare("model=cross_encoder", "model.epochs=0", *ANTIQUE, "data.val_size=0.4"))
    val, peer = run.dataset.val, CrossEncoder(run.model.source["base"])
    pairs = val.inputs[["query", "document"]].to_numpy().tolist()
    sides: dict[str, Any] = {"bakeoff": lambda: run.model.predict(val.inputs).prediction.to_numpy()}
    sides |= {f"peer, batch {n}": partial(peer.predict, pairs, batch_size=n) for n in (8, 16, 32)}
    results = race(sides, 2)
    for name, (seconds, scores) in results.items():
        print(
            f"{name}: {len(pairs) / seconds:.0f} pairs a second of {len(pairs):,}, ours is "
            f"{seconds / results['bakeoff'][0]:.2f}x; "
            f"nDCG@10 {run.evaluator.validate(scores).value:.5f}"
        )


def sweep(path: str, data: str, models: list[str], seeds: list[int], **settings: Any) -> Any:
    settings |= {"data": data, "logger": "none"}
    return bakeoff.train(
        DATA / path, "label", models, settings=settings, sweep={"seed": seeds}, folder=scratch()
    )


def antique() -> None:
    models = ["random", "bm25", "lambdamart", "neural_ranker", "cross_encoder"]
    print(board := sweep("antique", "antique", models, [0]))
    print(plain := sweep("antique", "antique", models[-1:], [0], **{"model.epochs": 0}))
    tuned = board.table.run[board.table.model.str.startswith("cross_encoder")].item()
    runs = [bakeoff.load(folder).run for folder in (tuned, plain.best)]
    scoring = scoring_for(runs[0].schema)
    both = [scoring.estimate("ndcg@10", run.predictions()) for run in runs]
    margin = paired_margins(both, scoring.units(runs[0].predictions()))[0, 1]
    print(f"Fine-tuning gains {both[0].value - both[1].value:.4f} ± {margin:.4f}")


def mq2008() -> None:
    print(sweep("mq2008", "lists", ["random", "lambdamart", "neural_ranker"], [0, 1, 2]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (metrics, reranking, antique, mq2008)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    say_machine()
    for part in parser.parse_args().parts:
        parts[part]()
