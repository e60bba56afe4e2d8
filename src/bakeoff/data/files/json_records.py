"""JSON and JSON Lines."""

import json
import re

import pandas as pd

from bakeoff.data.files.limits import check_width
from bakeoff.data.files.stored import plain_cells
from bakeoff.errors import UserError, require
from bakeoff.json_fields import TOO_DEEP

DATE_NAME = re.compile(r"(?i)date|time|_at$|modified")


def read_json(text: str, name: str, lines_before: int = 0) -> pd.DataFrame:
    return plain_cells(_records(text, name, lines_before).apply(_epoch_dates), name)


def _records(text: str, name: str, lines_before: int) -> pd.DataFrame:
    """Records in a list or one after another, or a layout that pandas writes."""
    values, at, decoder = [], 0, json.JSONDecoder()
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except RecursionError:
        raise UserError(f"{name} is {TOO_DEEP}") from None
    except json.JSONDecodeError as error:
        raise UserError(
            f"Line {lines_before + error.lineno} of {name} is not valid JSON: {error.msg}."
        ) from error
    whole = values[0] if len(values) == 1 else values
    if isinstance(whole, dict):
        if isinstance(whole.get("columns"), list) and "data" in whole:
            return pd.DataFrame(whole["data"], columns=whole["columns"], dtype=object)
        lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if not lists and all(isinstance(column, dict | list) for column in whole.values()):
            check_width(len(whole), name)
            return pd.DataFrame(whole, dtype=object)
        whole = lists[0] if len(lists) == 1 and not name.lower().endswith("l") else [whole]
    require(
        isinstance(whole, list) and all(isinstance(row, dict) for row in whole),
        f"{name} is JSON but not a table. Save one object per row.",
    )
    check_width(len(set().union(*whole)), name)
    return pd.DataFrame(whole, dtype=object)


def _epoch_dates(column: pd.Series) -> pd.Series:
    """pandas writes dates to JSON as milliseconds since 1970."""
    if pd.api.types.infer_dtype(column) != "integer":
        return column
    values = column.dropna()
    is_time = values.between(1e11, 4.2e12).all() and (values % 1000 == 0).all()
    # Large sums of money are round in thousands too, so ask for whole days or a telling name.
    is_time = is_time and ((values % 86_400_000 == 0).all() or DATE_NAME.search(str(column.name)))
    return pd.to_datetime(column.astype(float), unit="ms") if is_time else column
