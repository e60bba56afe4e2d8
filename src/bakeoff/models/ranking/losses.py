"""Ranking losses. All inputs are (lists, items), and `mask` is False on padding.

Each is the mean over lists of a list's own loss, and a list that can teach nothing gives 0.
Padding may hold anything, even NaN: it changes neither the value nor any gradient.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

# A score that softmax gives no share, yet is finite.
NOWHERE = -1e9
TEMPERATURE = 0.1


def sigmoid(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Mean cross-entropy of sigmoid(s_i) with g_i, which must be from 0 to 1."""
    scores, gains = _cleared(scores, gains, mask)
    return _mean(F.binary_cross_entropy_with_logits(scores, gains, reduction="none"), mask)


def squared_error(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Mean of (s_i - g_i)²."""
    scores, gains = _cleared(scores, gains, mask)
    return _mean((scores - gains) ** 2, mask)


def pairwise_logistic(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Mean of log(1 + exp(s_j - s_i)) over pairs with g_i > g_j."""
    gaps, _, pairs = _pairs(scores, gains, mask)
    return _mean(F.softplus(-gaps), pairs)


def pairwise_hinge(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Mean of max(0, 1 - (s_i - s_j)) over pairs with g_i > g_j."""
    gaps, _, pairs = _pairs(scores, gains, mask)
    return _mean(F.relu(1 - gaps), pairs)


def lambdarank(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Sum of the pairs' logistic losses, each times the change in nDCG if the two swapped."""
    worth = _discount(_ranks(scores, mask))
    return _weighted_pairs(scores, gains, mask, _differences(worth).abs())


def lambdaloss(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """NDCG-Loss2 of Wang et al. (2018): the same, with D(d) - D(d + 1) for the change in
    discount of two items that are d ranks apart."""
    apart = _differences(_ranks(scores, mask)).abs().clamp(min=1)
    return _weighted_pairs(scores, gains, mask, _discount(apart) - _discount(apart + 1))


def softmax(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """-Σ p_i log softmax(s)_i, where p_i is the item's share of its list's gain."""
    gains = gains.where(mask, 0)
    shares = gains / gains.sum(1, keepdim=True).clamp(min=1e-12)
    return -(shares * scores.where(mask, NOWHERE).log_softmax(1)).sum(1).mean()


def listmle(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Minus the log chance of drawing the items in order of gain, each by softmax among those
    left. Equal gains keep their given order, so shuffle the items."""
    order = gains.where(mask, -1).argsort(dim=1, descending=True, stable=True)
    scores, mask = scores.where(mask, NOWHERE).gather(1, order), mask.gather(1, order)
    rest = scores.flip(1).logcumsumexp(1).flip(1)
    return (rest - scores).where(mask, 0).sum(1).mean()


def approx_ndcg(scores: Tensor, gains: Tensor, *, mask: Tensor) -> Tensor:
    """Minus nDCG, with item i at rank 1 + Σ_j sigmoid((s_j - s_i) / TEMPERATURE)."""
    scores, gains = _cleared(scores, gains, mask)
    ahead = torch.sigmoid(-_differences(scores) / TEMPERATURE) * mask[:, None, :]
    ranks = 0.5 + ahead.sum(2)  # the sum holds a half for the item itself
    return -((gains * _discount(ranks)).sum(1) / _ideal_dcg(gains)).mean()


LOSSES: dict[str, Callable[..., Tensor]] = {
    loss.__name__: loss
    for loss in (
        *(sigmoid, squared_error, pairwise_logistic, pairwise_hinge),
        *(lambdarank, lambdaloss, softmax, listmle, approx_ndcg),
    )
}


def _cleared(scores: Tensor, gains: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    # Selected, not multiplied by the mask: 0 * NaN is NaN.
    return scores.where(mask, 0), gains.where(mask, 0)


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return ((values * counted).flatten(1).sum(1) / counted.flatten(1).sum(1).clamp(min=1)).mean()


def _differences(values: Tensor) -> Tensor:
    return values[:, :, None] - values[:, None, :]  # (lists, i, j)


def _pairs(scores: Tensor, gains: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """s_i - s_j, g_i - g_j, and where i is better than j."""
    gaps, better_by = map(_differences, _cleared(scores, gains, mask))
    return gaps, better_by, (better_by > 0) & mask[:, :, None] & mask[:, None, :]


def _weighted_pairs(scores: Tensor, gains: Tensor, mask: Tensor, discounts: Tensor) -> Tensor:
    gaps, better_by, pairs = _pairs(scores, gains, mask)
    total = (pairs * better_by * discounts * F.softplus(-gaps)).sum((1, 2))
    return (total / _ideal_dcg(gains.where(mask, 0))).mean()


def _ranks(scores: Tensor, mask: Tensor) -> Tensor:
    order = scores.detach().where(mask, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return (1 + order.argsort(dim=1)).to(scores.dtype)


def _discount(ranks: Tensor) -> Tensor:
    return 1 / torch.log2(1 + ranks)


def _ideal_dcg(gains: Tensor) -> Tensor:
    ranks = torch.arange(1, gains.shape[1] + 1).to(gains)
    return (gains.sort(1, descending=True).values @ _discount(ranks)).clamp(min=1e-12)
