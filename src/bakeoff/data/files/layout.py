"""Finds the table on a sheet: its header, without titles, empty lines or a total."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from bakeoff.console import say
from bakeoff.data.files.limits import check_cells
from bakeoff.data.files.names import loose, tidy
from bakeoff.errors import examples, require

HEAD_ROWS = 100
TOTAL = r"(?i)(grand |sub)?totals?:?|sum:?|summe|gesamt|合計|合计|합계"


def header_row(head: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The first well-filled row, or the first such row that names a column we are looking for."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    full = [i for i, count in enumerate(filled) if count > max(filled) / 2]
    names = {loose(name) for name in wanted}
    found = [len(names & {loose(cell) for cell in head[i]}) for i in full]
    return full[found.index(max(found))] if full else 0


def name_columns(cells: pd.DataFrame, header: Sequence[object], source: str) -> pd.DataFrame:
    """Drops those that have neither a name nor a value. Cells stay as typed."""
    names = [tidy(name) for name in header]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    require(not repeated, f"{source} has several columns named {examples(repeated)}. Rename them.")
    used = [i for i, name in enumerate(names) if name or not _blank(cells.iloc[:, i]).all()]
    cells = cells.iloc[:, used].set_axis([names[i] or f"Unnamed: {i}" for i in used], axis=1)
    check_cells(cells, source)
    return cells


def data_rows(cells: pd.DataFrame, may_close: bool = True) -> pd.DataFrame:
    """A sheet's rows without empty lines, repeated headers and a closing total."""
    # Each column rules most rows out, so only the first is read in full.
    empty = again = cells
    for name in cells:
        empty = empty[_blank(empty[name])] if len(empty) else empty
        again = again[(again[name] == name).to_numpy(bool, na_value=False)] if len(again) else again
    if len(empty) or len(again):
        cells = cells.drop(index=empty.index.union(again.index))
    if may_close and cells.size and _ends_in_total(cells):
        cells = cells.iloc[:-1]
        say("The last row is a total, and is passed over.")
    return cells.reset_index(drop=True)


def _blank(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.StringDtype):
        return (column.isna() | (column.str.strip() == "")).to_numpy(bool)
    return column.isna().to_numpy()


def _ends_in_total(cells: pd.DataFrame) -> bool:
    """Whether the last row is "Total" and figures, under a column that never says so elsewhere."""
    last = cells.iloc[-1].dropna().astype(str).str.strip()
    last = last[last != ""]
    if len(cells) < 3 or not last.iloc[:1].str.fullmatch(TOTAL).any():
        return False
    once = (cells[last.index[0]].astype(str).str.strip() == last.iloc[0]).sum() == 1
    return bool(once and last.iloc[1:].str.contains(r"\d").all())
