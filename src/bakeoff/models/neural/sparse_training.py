"""Trains one of `sparse_mlp`'s networks. A step touches only the n-grams in its batch."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch.nn import functional

from bakeoff.console import progress
from bakeoff.errors import require

# Added to an n-gram's squared gradients, so that one seen once takes no full-sized step.
ADAGRAD_START = 1e-3


class Recipe(NamedTuple):
    hidden: int
    epochs: int
    batch_size: int
    learning_rate: float
    ngram_learning_rate: float
    dropout: float
    ngram_dropout: float


def train_network(
    sparse_rows: Callable[[np.ndarray], Any],
    dense: np.ndarray,
    shares: np.ndarray,
    values: np.ndarray | None,
    rows: np.ndarray,
    recipe: Recipe,
    seed: list[int],
    deadline: float,
) -> list[np.ndarray]:
    """The weights that `sparse_mlp.forward` takes, learnt from `rows`."""
    rng, hidden = np.random.default_rng(seed), recipe.hidden

    def layer(inputs: int, outputs: int, gain: float = 1.0) -> np.ndarray:
        return rng.uniform(-1, 1, (inputs, outputs)) * gain / inputs**0.5

    start = [layer(dense.shape[1], hidden, 0.3), layer(hidden, hidden), np.zeros(hidden)]
    start += [layer(hidden, shares.shape[1] + 1), np.r_[np.log(shares[rows].mean(0) + 1e-6), 0]]
    weights = [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in start]
    first, second, second_bias, last, last_bias = weights
    optimiser = torch.optim.Adam(weights, fused=True)
    ngrams = np.zeros((sparse_rows(rows[:1]).shape[1], hidden), np.float32)
    squares = np.full(len(ngrams), ADAGRAD_START, np.float32)

    count, began = -(-len(rows) // recipe.batch_size), time.perf_counter()
    batches = [
        b for _ in range(recipe.epochs) for b in np.array_split(rng.permutation(rows), count)
    ]
    for step, batch in enumerate(progress("training", batches)):
        # The rate falls to 0 by the last step or the deadline, whichever is nearer.
        late = (time.perf_counter() - began) / max(deadline - began, 1e-9)
        if (pace := min(1, 2 - 2 * max(step / len(batches), late))) <= 0:
            break
        words = sparse_rows(batch)
        words.data *= _kept(rng, words.nnz, recipe.ngram_dropout)
        words.eliminate_zeros()
        from_words = torch.from_numpy(words @ ngrams).requires_grad_()
        state = (from_words + torch.from_numpy(dense[batch]) @ first).relu()
        state = state * torch.from_numpy(_kept(rng, state.shape, recipe.dropout))
        outputs = (state @ second + second_bias).relu() @ last + last_bias
        loss = functional.cross_entropy(outputs[:, :-1], torch.from_numpy(shares[batch]))
        if values is not None:
            loss = loss + functional.mse_loss(outputs[:, -1], torch.from_numpy(values[batch]))
        require(loss.isfinite(), "sparse_mlp's loss blew up. Lower model.learning_rate.")
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * pace
        optimiser.step()
        if words.nnz and from_words.grad is not None:
            gradient = from_words.grad.numpy() * len(batch)
            _adagrad(ngrams, squares, words, gradient, recipe.ngram_learning_rate * pace)
    return [ngrams.astype(np.float16), *(each.detach().numpy() for each in weights)]


def _kept(rng: np.random.Generator, shape: Any, dropout: float) -> np.ndarray:
    return (rng.random(shape, np.float32) >= dropout) / np.float32(1 - dropout)


def _adagrad(
    ngrams: np.ndarray, squares: np.ndarray, words: Any, gradient: np.ndarray, rate: float
) -> None:
    """One step size for each n-gram, not each weight: half the memory, and one product."""
    column, used = pd.factorize(words.indices)
    compact = sparse.csr_matrix((words.data, column, words.indptr), (len(gradient), len(used)))
    squares[used] += compact.power(2).T @ np.square(gradient).mean(1)
    compact.data = compact.data * (np.float32(-rate) / np.sqrt(squares[used]))[compact.indices]
    change = torch.from_numpy(compact.T @ gradient)
    torch.from_numpy(ngrams).index_add_(0, torch.from_numpy(used), change)
