"""Arrays and DataFrames from the Python API, as tables for the reader."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bakeoff.errors import require


def as_frame(rows: Any) -> pd.DataFrame:
    """An array's columns are named x0, x1, ..."""
    if isinstance(rows, pd.DataFrame):
        return rows
    require(not sparse.issparse(rows), "Pass a dense array or a DataFrame, not a sparse matrix.")
    one_row = isinstance(rows, dict) and all(map(pd.api.types.is_scalar, rows.values()))
    one_row |= isinstance(rows, pd.Series) and pd.api.types.is_string_dtype(rows.index)
    frame = pd.DataFrame([rows] if one_row else rows)
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def labelled_source(rows: Any, target: str) -> pd.DataFrame | str:
    """A path, a table, or an (X, y) pair as one table."""
    if isinstance(rows, str | Path):
        return str(rows)
    if not isinstance(rows, tuple):
        return as_frame(rows)
    x, y = rows
    require(
        not isinstance(x, str | Path), "With a file, give the target's column name, not its values."
    )
    frame, values = as_frame(x), np.asarray(y).squeeze()
    require(
        values.shape == (len(frame),),
        f"X has {len(frame):,} rows, but y has shape {np.shape(y)}. Give one value a row.",
    )
    require(
        target not in frame, f"X has a column {target!r} too. Pass target={target!r}, or drop it."
    )
    if isinstance(y, pd.Series) and isinstance(x, pd.DataFrame) and not y.index.equals(x.index):
        require(
            not y.index.sort_values().equals(x.index.sort_values()),
            "X and y have the same index in a different order. Pass y.loc[X.index].",
        )
    return frame.assign(**{target: values})
