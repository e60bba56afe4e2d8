"""CSV and TSV in which text stays text when a spreadsheet opens them."""

from pathlib import Path
from typing import TextIO

import pandas as pd


def write_delimited(
    table: pd.DataFrame, file: Path | TextIO, separator: str, header: bool = True
) -> None:
    safe = table.apply(_never_a_formula)
    safe.columns = _never_a_formula(pd.Series(table.columns))
    safe.to_csv(file, index=False, sep=separator, header=header)


def _never_a_formula(column: pd.Series) -> pd.Series:
    """Puts an apostrophe before text that a spreadsheet would run. Signed numbers stay."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    if not (risky := column.str.match(r"\s*[=+\-@]")).any():
        return column
    number = column.str.fullmatch(r"\s*[+-][-\d\s.,$€£¥₹%]*([eE][+-]?\d+)?")
    return column.mask(risky & ~number, "'" + column)
