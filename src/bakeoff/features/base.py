"""What turns a table's rows into a matrix."""

from typing import Any, Protocol

import pandas as pd

from bakeoff.schema import Schema, Split


class Features(Protocol):
    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Any: ...

    def transform(self, inputs: pd.DataFrame) -> Any: ...
