"""Each loss against its formula, worked one item at a time."""

from math import exp, log, log2

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.models.ranking.losses import LOSSES


def mean(values):
    return sum(values) / max(len(values), 1)


def pairs(g):
    return [(i, j) for i in range(len(g)) for j in range(len(g)) if g[i] > g[j]]


def ndcg(ranks, g):
    ideal = sum(gain / log2(2 + i) for i, gain in enumerate(sorted(g, reverse=True)))
    return sum(gain / log2(1 + rank) for gain, rank in zip(g, ranks, strict=True)) / (ideal or 1)


def ranks_of(s):
    return [1 + sum(other > own for other in s) for own in s]


def lambdarank(s, g):
    total = 0
    for i, j in pairs(g):
        ranks, swapped = ranks_of(s), ranks_of(s)
        swapped[i], swapped[j] = ranks[j], ranks[i]
        total += abs(ndcg(ranks, g) - ndcg(swapped, g)) * log(1 + exp(s[j] - s[i]))
    return total


def lambdaloss(s, g):
    ideal, total = sum(gain / log2(2 + i) for i, gain in enumerate(sorted(g, reverse=True))), 0
    for i, j in pairs(g):
        apart = abs(ranks_of(s)[i] - ranks_of(s)[j])
        delta = 1 / log2(1 + apart) - 1 / log2(2 + apart)
        total += delta * (g[i] - g[j]) / ideal * log(1 + exp(s[j] - s[i]))
    return total


def listmle(s, g):
    left = [s[i] for i in sorted(range(len(s)), key=lambda i: -g[i])]
    return -sum(log(exp(left[i]) / sum(map(exp, left[i:]))) for i in range(len(left)))


def approx_ndcg(s, g):
    ranks = [
        1 + sum(1 / (1 + exp(10 * (own - other))) for j, other in enumerate(s) if j != i)
        for i, own in enumerate(s)
    ]
    return -ndcg(ranks, g)


BY_HAND = {
    "sigmoid": lambda s, g: mean(
        [y * log(1 + exp(-x)) + (1 - y) * log(1 + exp(x)) for x, y in zip(s, g, strict=True)]
    ),
    "squared_error": lambda s, g: mean([(x - y) ** 2 for x, y in zip(s, g, strict=True)]),
    "pairwise_logistic": lambda s, g: mean([log(1 + exp(s[j] - s[i])) for i, j in pairs(g)]),
    "pairwise_hinge": lambda s, g: mean([max(0, 1 - s[i] + s[j]) for i, j in pairs(g)]),
    "softmax": lambda s, g: (
        -sum(y / sum(g) * log(exp(x) / sum(map(exp, s))) for x, y in zip(s, g, strict=True) if y)
    ),
    **{loss.__name__: loss for loss in (lambdarank, lambdaloss, listmle, approx_ndcg)},
}


def value_and_gradient(name, scores, gains, mask):
    scores = torch.tensor(scores, requires_grad=True)
    loss = LOSSES[name](scores, torch.tensor(gains), mask=torch.tensor(mask))
    loss.backward()
    return loss.item(), scores.grad.numpy()


@pytest.mark.parametrize("name", LOSSES)
@settings(max_examples=15)
@given(seed=st.integers(0, 10_000), junk=st.sampled_from([np.nan, np.inf, -3.0, 7.0]))
def test_equals_its_formula_whatever_the_padding(name, seed, junk):
    rng = np.random.default_rng(seed)
    scores, gains = rng.normal(size=(4, 6)), rng.integers(0, 4, (4, 6)) / 3
    mask = rng.random((4, 6)) < 0.7
    mask[:, 0], mask[1, 1:], gains[2] = True, False, 0  # one document; nothing relevant

    value, gradient = value_and_gradient(
        name, np.where(mask, scores, junk), np.where(mask, gains, junk), mask
    )

    lists = [(s[kept], g[kept]) for s, g, kept in zip(scores, gains, mask, strict=True)]
    assert value == pytest.approx(mean([BY_HAND[name](list(s), list(g)) for s, g in lists]))
    alone = [value_and_gradient(name, s[None], g[None], [[True] * len(s)])[1][0] for s, g in lists]
    assert gradient[mask] == pytest.approx(np.concatenate(alone) / 4, abs=1e-12)
    assert not gradient[~mask].any()
