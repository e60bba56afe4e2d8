from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.schema import Schema, Split, Task
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.recommending_lists import Verdicts, shortlists, users_frame


def measured(scores, likes, histories, candidates=None):
    """Every metric, for a matrix of scores. Users go through in chunks of two."""
    count, size = scores.shape
    catalogue = {"ids": list(map(str, range(size))), "names": [""] * size, "marks": {}}
    settings = {"protocol": "paper" if candidates else "catalogue", "catalogue": catalogue}
    scoring = scoring_for(Schema(Task.RECOMMENDING, "likes", {}, [0], settings=settings))
    lists = [np.array(own) for own in candidates] if candidates else [None] * count
    inputs = users_frame(zip([np.array(own, int) for own in histories], lists, strict=True))
    target = pd.Series([Verdicts(np.array(own), np.zeros(0), np.zeros(0)) for own in likes])
    remaining = iter(scores)
    predicted = shortlists(inputs, size, lambda _, own: [next(remaining)[c] for c in own], 2)
    rows = scoring.rows(Split(inputs, target, np.arange(count)), predicted)
    return {name: scoring.estimate(name, rows).value for name in scoring.metrics}, rows


@given(st.integers(0, 10**6), st.integers(8, 60))
def test_catalogue_metrics_match_trec_eval(seed, size):
    rng = np.random.default_rng(seed)
    scores = rng.random((5, size))
    likes = [rng.permutation(size)[: rng.integers(3, size)] for _ in scores]
    histories = [own[:2] for own in likes]
    truth = {str(u): {str(i): 1 for i in own[2:]} for u, own in enumerate(likes)}
    run = {
        str(u): {str(i): float(score) for i, score in enumerate(row) if i not in histories[u]}
        for u, row in enumerate(scores)
    }
    names = {"ndcg_cut_10": "ndcg@10", "recall_10": "recall@10", "P_1": "map@1"}
    oracle = pd.DataFrame(pytrec_eval.RelevanceEvaluator(truth, set(names)).evaluate(run))
    shown = {item for own in run.values() for item in sorted(own, key=own.get)[-10:]}
    expected = oracle.mean(axis=1).rename(names).to_dict() | {"coverage": len(shown) / size}
    assert measured(scores, likes, histories)[0] == pytest.approx(expected)


@given(st.lists(st.integers(0, 2), min_size=5, max_size=5))
def test_ties_earn_the_mean_of_every_order(levels):
    values = measured(np.array([levels], float), [[0]], [[]], [range(5)])[0]
    orders = [sorted(order, key=lambda i: -levels[i]) for order in permutations(range(5))]
    ranks = np.array([order.index(0) + 1 for order in orders])
    expected = {"map@1": np.mean(ranks == 1), "ndcg@10": np.mean(1 / np.log2(ranks + 1))}
    assert values == pytest.approx(expected)


def test_a_tie_across_the_tenth_place_and_a_failed_user_get_chance():
    scores = np.zeros((3, 41))
    scores[1, 7] = np.nan
    values, rows = measured(scores, [[0, 1], [0, 40], [0, 20]], [[0]] * 3)
    assert values["recall@10"] == pytest.approx(10 / 40)
    assert rows.groupby("row").fallback.sum().tolist() == [0, 1, 0]
    assert len(rows) <= 3 * 11
