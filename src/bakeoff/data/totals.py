"""Finds the totals and subtotals that a spreadsheet has among its rows, by their arithmetic."""

import math
import re

import numpy as np
import pandas as pd

from bakeoff.data.cells.text import as_text

LABEL = re.compile(r"(?i)total|\bsum|average|\bavg\b|\bmean\b|gesamt|ergebnis|合計|合计|합계")
# With no label, a row must sum this many others before chance is ruled out.
UNLABELLED_RUN = 10


def total_rows(target: pd.Series, cells: pd.DataFrame) -> list[int]:
    """The index of each row whose target only adds up, or averages, the rows before it."""
    y = target.to_numpy(float)
    # The first such row, whatever it is, sums every row above it.
    if not np.isclose(y[2:], y.cumsum()[1:-1], rtol=1e-9, atol=0.005).any():
        return []
    found: list[int] = []
    run, run_rows, whole, rows, largest = 0.0, 0, 0.0, 0, 0.0
    for at, value in zip(target.index, y.tolist(), strict=True):
        sums = value and (_equal(value, run) or (found and _equal(value, whole)))
        averages = found and not run_rows and math.isclose(value, whole / rows, rel_tol=0.005)
        if sums or averages:
            row = as_text(cells.loc[at].astype(str))
            labelled = rows and row.str.contains(LABEL).any()
            bare = sums and rows >= UNLABELLED_RUN and value > largest and (row == "").any()
            if labelled or bare:
                found.append(at)
                run, run_rows = 0.0, 0
                continue
        run, run_rows, whole, rows = run + value, run_rows + 1, whole + value, rows + 1
        largest = max(largest, value)
    return found


def _equal(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=0.005)
