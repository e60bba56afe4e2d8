"""Works out what a column is from its name and a sample of its cells."""

import re

import numpy as np
import pandas as pd

from bakeoff.data.cells.dates import looks_like_date
from bakeoff.data.cells.numbers import looks_numeric, read_plain
from bakeoff.data.cells.text import MISSING, NO_FIGURE, as_text, without
from bakeoff.json_fields import parse_json
from bakeoff.schema import Role

SAMPLE_ROWS = 2000
# A column of numbers or dates may have this share of stray words, such as "TBD".
STRAY_SHARE = 0.1
COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|sku|asin|isbn|ean|upc)$|^id[\W_]|^(key|index|row|no\.?|#)$"
    r"|^unnamed|^(row|order|invoice|serial|account|customer|user|product|item)[\W_]?(id|no|number)$)"
    r"|[a-z](Id|ID)$"
)


def sample_of(column: pd.Series) -> pd.Series:
    if len(column) <= SAMPLE_ROWS:
        return column
    chosen = np.zeros(len(column), bool)  # a mask, as taking by position copies a whole column
    chosen[np.random.default_rng(0).choice(len(column), SAMPLE_ROWS, replace=False)] = True
    return column[chosen]


def infer_role(name: str, column: pd.Series, missing: list[str]) -> Role:
    if column.dtype.kind == "M":
        return Role.DATE
    cells = without(as_text(sample_of(column)), MISSING | set(missing))
    if (cells != "").sum() < 50 < len(column) - SAMPLE_ROWS:  # too sparse for the sample to judge
        cells = without(as_text(column), MISSING | set(missing))
    cells = sample_of(cells[cells != ""])
    figures = without(cells, NO_FIGURE)
    figures = figures[figures != ""]
    if figures.empty:
        return Role.CATEGORY
    plain = read_plain(figures)
    if plain is not None and len(plain) > 10 and _counts_rows(plain, column):
        return Role.IDENTIFIER
    if ID_NAME.search(name) and (plain is None or (plain % 1 == 0).all()):
        # Judged on the whole column: in a sample, even regular customers would occur once.
        present = as_text(column).replace("", None).dropna()
        return Role.IDENTIFIER if present.nunique() > len(present) / 2 else Role.CATEGORY

    distinct = cells.nunique()
    mostly_unique = distinct > max(10, 0.9 * len(cells))
    if plain is not None or looks_numeric(figures).mean() >= 1 - STRAY_SHARE:
        if distinct > 1 and figures.str.fullmatch(COMPACT_DATE).all():
            return Role.DATE
        if are_codes(figures):
            return Role.IDENTIFIER if mostly_unique else Role.CATEGORY
        if plain is not None or not looks_like_date(figures).all():
            return Role.NUMBER
    if looks_like_date(figures).mean() >= 1 - STRAY_SHARE:
        return Role.DATE
    if np.mean([parse_json(cell) is not None for cell in cells.head(200)]) > 0.5:
        return Role.JSON
    coded = cells.str.fullmatch(r"[A-Za-z0-9_#-]*\d[A-Za-z0-9_#-]*")
    if mostly_unique and (coded & ~cells.str.fullmatch(r"\d+[a-z]{1,4}")).mean() > 0.8:  # not 90kg
        return Role.IDENTIFIER
    wordy = cells.str.count("\\s+|[\u3040-\u9fff]{2}").mean() >= 2
    varied = distinct > (max(10, 0.02 * len(cells)) if wordy else max(20, 0.5 * len(cells)))
    return Role.TEXT if varied else Role.CATEGORY


def are_codes(figures: pd.Series) -> bool:
    """Such as 00123. One stray 05 among numbers does not make them so."""
    padded = figures.str.fullmatch(r"0\d+").mean()
    return bool(padded > 0.02 or (padded and figures.str.len().nunique() == 1))


def _counts_rows(sample: pd.Series, column: pd.Series) -> bool:
    """Whether the column is the row number, from 0 or 1."""
    offsets = (sample - column.index.get_indexer(sample.index)).unique()
    return len(offsets) == 1 and offsets[0] in (0, 1)
