"""Scoring for ranking. A prediction is a row's score, and a query's list is what is measured."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.schema import QUERY, QUERY_ID, Schema, Split
from bakeoff.tasks.grading import Grading
from bakeoff.tasks.list_metrics import PER_LIST, Judged, Ranked, ordered_pairs, relevance_position
from bakeoff.tasks.metric import Estimate, Metric, ratio
from bakeoff.tasks.scoring import Scoring, Words, excerpt

# A row with no score goes to the end of its list.
LAST = -1e30


class RankingScoring(Scoring):
    words = Words(
        units="queries",
        fallback="the last place",
        misses=("queries lost most on", "query id", "best possible", "scored"),
    )
    usual_metric = "ndcg@10"

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.grading = Grading.of(schema)
        share = partial(Metric, higher_is_better=True, is_share=True)
        self.metrics = {name: share(partial(self._mean, name)) for name in PER_LIST} | {
            "arp": Metric(lambda ranked: ratio(*relevance_position(ranked))),
            "pair_accuracy": share(lambda ranked: ratio(*ordered_pairs(ranked))),
        }

    def rows(self, split: Split, predicted: pd.DataFrame) -> pd.DataFrame:
        return super().rows(split, predicted).assign(**{QUERY_ID: split.inputs[QUERY_ID].array})

    def arrays(self, rows: pd.DataFrame) -> tuple[Ranked]:
        judged = self._judged(rows[QUERY_ID], rows["truth"])
        return (Ranked(judged, rows["prediction"].to_numpy(float)),)

    def validator(self, val: Split) -> Callable[[np.ndarray], tuple[Ranked]]:
        judged = self._judged(val.inputs[QUERY_ID], val.target)
        return lambda scores: (Ranked(judged, self.complete(scores)[0][:, 0]),)

    def units(self, rows: pd.DataFrame) -> np.ndarray:
        return _one_per_list(rows)["unit"].to_numpy()

    def extras(self, rows: pd.DataFrame) -> dict[str, Any]:
        return {"units": int(rows[QUERY_ID].nunique()), "terms": str(self.grading)}

    def cases(self, split: Split) -> pd.DataFrame:
        return _one_per_list(split.inputs.filter([QUERY_ID, QUERY]))

    def case_rows(self, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
        metric = metric if metric in PER_LIST else self.usual_metric
        best, scored = (
            self.per_list(metric, *self.arrays(rows.assign(prediction=rows[by])))[0]
            for by in ("truth", "prediction")
        )
        ids = _one_per_list(rows)[QUERY_ID].array
        miss = (best - scored).round(12)
        return pd.DataFrame({"row": ids, "truth": best, "prediction": scored, "miss": miss})

    def excerpts(self, inputs: pd.DataFrame) -> list[str]:
        return [excerpt(text) for text in inputs.get(QUERY, "query " + inputs[QUERY_ID])]

    def chart(self, rows: pd.DataFrame, title: str) -> Any:
        from bakeoff.tasks import charts

        (ranked,), (tied,) = self.arrays(rows), self.arrays(rows.assign(prediction=0.0))
        scores = [self.per_list(self.usual_metric, each)[0] for each in (ranked, tied)]
        return charts.ranking_chart(ranked, scores, self.usual_metric, title)

    def per_list(self, metric: str, ranked: Ranked) -> tuple[np.ndarray, np.ndarray]:
        """Each list's value, and whether it counts."""
        above, below = PER_LIST[metric](ranked)
        empty, rule = below == 0, self.grading.no_relevant
        values = np.where(empty, rule == "one", above / np.where(empty, 1, below))
        return values, 1.0 - (empty & (rule == "skip"))

    def _mean(self, metric: str, ranked: Ranked) -> Estimate:
        return ratio(*self.per_list(metric, ranked))

    def _judged(self, ids: pd.Series, labels: pd.Series) -> Judged:
        return Judged(pd.factorize(ids, sort=True)[0], labels.to_numpy(float), self.grading)


def _one_per_list(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop_duplicates(QUERY_ID).sort_values(QUERY_ID)
