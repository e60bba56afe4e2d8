"""Every column as numbers and category codes, which trees and networks take as they are."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from bakeoff.features.quantities import quantity
from bakeoff.features.text_score import TextScore
from bakeoff.features.words import word_columns
from bakeoff.json_fields import json_fields
from bakeoff.schema import Role, Schema, Split

MAX_CATEGORIES = 1000
MAX_JSON_FIELDS, JSON_SAMPLE_ROWS = 30, 5000


class Encoded(NamedTuple):
    numbers: pd.DataFrame  # NaN for missing
    codes: pd.DataFrame  # from 1; 0 for a category that is rare or new


class Attributes:
    """Numbers, categories, parts of dates and text lengths.

    `json_fields` adds the commonest fields of JSON columns; `text_score` adds what a linear
    model makes of the row's words.
    """

    def __init__(self, *, json_fields: bool = False, text_score: bool = False) -> None:
        self.use_fields = json_fields
        self.score = TextScore() if text_score else None

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Encoded:
        self.roles = {name: str(role) for name, role in schema.columns.items()}
        self.fields = {
            name: _usable_fields(train.inputs[name])
            for name in (schema.names(Role.JSON) if self.use_fields else ())
        }
        numbers, categories = self.raw(train.inputs)
        self.categories = {
            name: counts.index[counts > 1][:MAX_CATEGORIES].tolist()
            for name, counts in ((name, categories[name].value_counts()) for name in categories)
        }
        self.score = self.score if word_columns(schema) else None
        scores = self.score.fit_transform(train, schema, seed) if self.score else None
        return self._encode(numbers, categories, scores)

    def transform(self, inputs: pd.DataFrame) -> Encoded:
        return self._encode(*self.raw(inputs), self.score.transform(inputs) if self.score else None)

    def raw(self, inputs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The numbers, and the categories as text."""
        numbers, categories = {}, {}
        for name, role in self.roles.items():
            column = inputs[name]
            if role == Role.NUMBER:
                numbers[name] = column
            elif role == Role.CATEGORY:
                categories[name] = column
            elif role == Role.DATE:
                numbers[f"{name} (days)"] = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
                for part in ("month", "weekday", "hour"):
                    numbers[f"{name} ({part})"] = getattr(column.dt, part)
            elif role == Role.TEXT:
                numbers[f"{name} (length)"] = column.str.len()
            elif self.fields.get(name):
                rows = [json_fields(cell) for cell in column.tolist()]
                for key, is_number in self.fields[name].items():
                    cells = pd.Series([row.get(key, "") for row in rows], inputs.index)
                    if is_number:
                        numbers[f"{name} ({key})"] = cells.map(quantity)
                    else:
                        categories[f"{name} ({key})"] = cells.str.lower()
        return (
            pd.DataFrame(numbers, inputs.index, dtype=float),
            pd.DataFrame(categories, inputs.index),
        )

    def _encode(
        self, numbers: pd.DataFrame, categories: pd.DataFrame, scores: pd.DataFrame | None
    ) -> Encoded:
        codes = {
            name: pd.Index(known, dtype=str).get_indexer(categories[name]) + 1
            for name, known in self.categories.items()
        }
        numbers = numbers if scores is None else pd.concat([numbers, scores], axis=1)
        return Encoded(numbers, pd.DataFrame(codes, numbers.index, dtype=int))


def _usable_fields(column: pd.Series) -> dict[str, bool]:
    """The commonest keys that hold quantities (True) or categories (False)."""
    rows = [
        json_fields(c) for c in column.sample(min(len(column), JSON_SAMPLE_ROWS), random_state=0)
    ]
    usable = {}
    for key, count in Counter(key for row in rows for key in row).most_common(MAX_JSON_FIELDS):
        values = pd.Series([row[key] for row in rows if key in row])
        is_number = bool(values.map(quantity).notna().mean() > 0.9)
        if count >= 10 and (is_number or values.nunique() < count / 4):
            usable[key] = is_number
    return usable
