"""`model=bm25`: what a search engine does before anyone trains anything."""

from typing import Any

import pandas as pd

from bakeoff.features.list_features import require_texts
from bakeoff.features.matching import Matching
from bakeoff.models.storage import Stored
from bakeoff.schema import DOCUMENT, Split, Task
from bakeoff.training.context import FitContext


class BM25(Stored):
    tasks = (Task.RANKING,)
    reads_features = False

    def __init__(self, **settings: Any) -> None:
        self.matching = Matching(**settings)

    def check(self, context: FitContext) -> None:
        require_texts(context.schema)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = context.schema
        self.matching.fit(train.inputs[DOCUMENT])

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.schema.frame(self.matching.bm25(inputs), inputs.index)
