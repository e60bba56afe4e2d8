"""The numbers that a ranker learns from: the data's own features, and those of its text."""

import pandas as pd

from bakeoff.errors import require
from bakeoff.features.matching import Matching
from bakeoff.schema import DOCUMENT, QUERY, Role, Schema


class ListFeatures:
    def __init__(self, train: pd.DataFrame, schema: Schema, match_text: bool) -> None:
        self.given = schema.names(Role.NUMBER)
        matches = match_text and has_texts(schema)
        self.matching = Matching().fit(train[DOCUMENT]) if matches else None

    def __call__(self, inputs: pd.DataFrame) -> pd.DataFrame:
        made = [self.matching.features(inputs).add_prefix("text: ")] if self.matching else []
        return pd.concat([inputs[self.given], *made], axis=1)


def has_texts(schema: Schema) -> bool:
    return {QUERY, DOCUMENT} <= set(schema.columns)


def require_texts(schema: Schema) -> None:
    require(
        has_texts(schema),
        "This model reads the text of queries and documents, and the data has none or only ids. "
        "Name those columns in data.query and data.document, or use lambdamart or neural_ranker.",
    )
