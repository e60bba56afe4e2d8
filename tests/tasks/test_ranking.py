from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from bakeoff.schema import Schema, Task
from bakeoff.tasks.choice import scoring_for

CUTOFFS = (1, 3, 5, 10)
TREC_NAMES = {"mrr": "recip_rank", "map": "map"} | {
    f"{ours}@{k}": f"{theirs}_{k}"
    for ours, theirs in {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall"}.items()
    for k in CUTOFFS
}
SEEDS = st.integers(0, 10_000)


def scoring(**grading):
    return scoring_for(Schema(Task.RANKING, "label", {}, [-1e30], settings={"grading": grading}))


def measured(rows, **grading):
    ours = scoring(**grading)
    return {name: ours.estimate(name, rows).value for name in ours.metrics}


def random_rows(seed, shortest, longest, scores=None, lists=6):
    rng = np.random.default_rng(seed)
    ids = rng.permutation(np.arange(lists).repeat(rng.integers(shortest, longest + 1, lists)))
    return pd.DataFrame(
        {
            "query_id": ids.astype(str),
            "truth": rng.integers(0, 5, len(ids)) * (rng.random(len(ids)) < 0.6),
            "prediction": rng.integers(0, scores, len(ids))
            if scores
            else rng.permutation(len(ids)),
        }
    )


@given(seed=SEEDS, relevant=st.integers(1, 3))
def test_without_ties_equals_pytrec_eval(seed, relevant):
    rows = random_rows(seed, 1, 15)
    qrels, run = (
        {q: {str(d): kind(v) for d, v in own.items()} for q, own in rows[by].groupby(rows.query_id)}
        for by, kind in (("truth", int), ("prediction", float))
    )
    judge = pytrec_eval.RelevanceEvaluator(qrels, TREC_NAMES.values(), relevance_level=relevant)
    theirs, ours = pd.DataFrame(judge.evaluate(run)).mean(axis=1), measured(rows, relevant=relevant)
    for name, trec_name in TREC_NAMES.items():
        assert ours[name] == pytest.approx(theirs[trec_name]), name


@given(seed=SEEDS, gain=st.sampled_from(["linear", "exponential"]), k=st.sampled_from(CUTOFFS))
def test_with_ties_ndcg_equals_sklearn(seed, gain, k):
    rows = random_rows(seed, 2, 15, scores=4, lists=3)
    grades = (rows.truth - 1).clip(0)
    rows["gain"] = grades if gain == "linear" else 2**grades - 1
    lists = [own for _, own in rows.groupby("query_id")]
    theirs = np.mean([ndcg_score([own.gain], [own.prediction], k=k) for own in lists])
    ours = scoring(gain=gain, zero=1, relevant=2).estimate(f"ndcg@{k}", rows)
    assert ours.value == pytest.approx(theirs)


@given(seed=SEEDS)
def test_a_tie_scores_the_mean_of_every_way_to_break_it(seed):
    tied = random_rows(seed, 1, 5, scores=2, lists=1)
    orders = np.array(list(permutations(range(len(tied)))))
    broken = pd.DataFrame(
        {
            "query_id": np.arange(len(orders)).repeat(len(tied)),
            "truth": np.tile(tied.truth, len(orders)),
            "prediction": (tied.prediction.to_numpy() + orders / 10).ravel(),
        }
    )
    assert measured(tied, relevant=2) == pytest.approx(measured(broken, relevant=2), nan_ok=True)


@given(seed=SEEDS)
def test_position_and_pair_accuracy_equal_their_definitions(seed):
    rows = random_rows(seed, 3, 12, scores=6)
    rows["truth"] = rows.truth * np.random.default_rng(seed).integers(1, 5, len(rows)) / 2
    pairs = rows.merge(rows, on="query_id").query("truth_x > truth_y")
    ranks = rows.prediction.groupby(rows.query_id).rank(ascending=False)
    ours = measured(rows)
    assert ours["arp"] == pytest.approx(np.average(ranks, weights=rows.truth))
    right = (np.sign(pairs.prediction_x - pairs.prediction_y) + 1) / 2
    assert ours["pair_accuracy"] == pytest.approx(right.mean())


@pytest.mark.parametrize(("rule", "mrr"), [("zero", 0.25), ("one", 0.75), ("skip", 0.5)])
def test_queries_with_nothing_relevant_count_as_configured(rule, mrr):
    rows = pd.DataFrame(
        {"query_id": list("aabb"), "truth": [0, 1, 0, 0], "prediction": [2, 1, 2, 1]}
    )
    assert measured(rows, no_relevant=rule)["mrr"] == pytest.approx(mrr)


def test_the_error_is_that_of_a_mean_over_queries():
    rows, ours = random_rows(0, 5, 9, lists=40), scoring()
    lists = [own for _, own in rows.groupby("query_id")]
    each = np.array([ndcg_score([own.truth], [own.prediction], k=10) for own in lists])
    assert ours.estimate("ndcg@10", rows).influence == pytest.approx((each - each.mean()) / 40)
