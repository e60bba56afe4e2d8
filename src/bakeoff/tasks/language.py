"""Metrics for predicting text. Nats and sizes are summed over all documents, then divided once.

Truth is each document's bytes, and the outputs are its bits per byte and its tokens.
"""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.schema import Schema
from bakeoff.tasks.metric import Estimate, Metric, ratio
from bakeoff.tasks.scoring import Scoring, Words

# Their unit is the token, so they can't be compared across tokenizers.
PER_TOKEN = ("loss", "perplexity")


class LanguageScoring(Scoring):
    words = Words(
        "documents",
        "documents",
        "8 bits a byte",
        ("hardest documents", "number", "bytes", "bits per byte"),
    )
    usual_metric = "bits_per_byte"

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.metrics = metrics()

    def miss(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["prediction"].to_numpy()

    def chart(self, rows: pd.DataFrame, title: str) -> Any:
        from bakeoff.tasks import charts

        return charts.language_chart(self, rows, title)


def metrics() -> dict[str, Metric]:
    return {compute.__name__: Metric(compute) for compute in (bits_per_byte, loss, perplexity)}


def bits_per_byte(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    return ratio(outputs[:, 0] * sizes, sizes)


def loss(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    return ratio(outputs[:, 0] * sizes * np.log(2), outputs[:, 1])


def perplexity(sizes: np.ndarray, outputs: np.ndarray) -> Estimate:
    nats, influence = loss(sizes, outputs)
    return Estimate(float(np.exp(nats)), np.exp(nats) * influence)
