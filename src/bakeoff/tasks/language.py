"""Metrics for predicting text. Nats and sizes are summed over all documents, then divided once.

Truth is each document's bytes, and the outputs are its bits per byte and its tokens.
"""

import numpy as np

from bakeoff.tasks.metric import Estimate, Metric

# Their unit is the token, so they can't be compared across tokenizers.
PER_TOKEN = ("loss", "perplexity")


def metrics() -> dict[str, Metric]:
    return {compute.__name__: Metric(compute) for compute in (bits_per_byte, loss, perplexity)}


def bits_per_byte(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    return _ratio(outputs[:, 0] * sizes, sizes)


def loss(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    return _ratio(outputs[:, 0] * sizes * np.log(2), outputs[:, 1])


def perplexity(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    nats, influence = loss(sizes, outputs)
    return Estimate(float(np.exp(nats)), np.exp(nats) * influence)


def _ratio(above: np.ndarray, below: np.ndarray) -> Estimate:
    value = float(above.sum() / below.sum())
    return Estimate(value, (above - value * below) / below.sum())
