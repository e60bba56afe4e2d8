"""Values that a DataFrame, Parquet, JSON or a workbook stores with a type of their own."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from bakeoff.data.files.layout import name_columns
from bakeoff.data.files.limits import check_width
from bakeoff.errors import require
from bakeoff.json_fields import TOO_DEEP, is_too_deep, whole_characters


def plain_cells(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    check_width(frame.shape[1], name)
    columns = [_plain_column(frame.iloc[:, i]) for i in range(frame.shape[1])]
    require(columns and len(frame), f"{name} has no rows of data.")
    return name_columns(pd.concat(columns, axis=1), list(frame.columns), name)


def _plain_column(column: pd.Series) -> pd.Series:
    """Numbers, booleans or datetimes where the whole column is such; otherwise text."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.ArrowDtype):
        array = pa.array(column)
        nested = pa.types.is_nested(array.type)
        values = array.to_pylist() if nested else array.to_pandas(integer_object_nulls=True)
        column = pd.Series(values, dtype=object if nested else values.dtype)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype == object and pd.api.types.infer_dtype(column) == "integer":
        with suppress(OverflowError, TypeError):  # by way of floats, a long id would be rounded
            column = pd.Series(pd.array(column.where(column.notna(), None).tolist(), "Int64"))
    elif column.dtype == object:
        with suppress(UnicodeEncodeError):  # half an emoji, which `_cell_text` mends
            column = column.convert_dtypes()
    if column.dtype.kind in "iufbM":
        return column
    if column.dtype == object:
        column = column.map(_cell_text, na_action="ignore")
    return column.astype(str).fillna("")


def _cell_text(cell: Any) -> str:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict | list):
        require(not is_too_deep(cell), f"A cell is {TOO_DEEP}")
        cell = json.dumps(cell, ensure_ascii=False, default=_cell_text)
    return whole_characters(str(cell))
