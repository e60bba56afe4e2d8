"""A digest of rows and their labels that no choice of columns, roles or file format changes."""

import hashlib

import numpy as np
import pandas as pd

from bakeoff.data.cells.dates import looks_like_date
from bakeoff.data.cells.numbers import CURRENCY
from bakeoff.data.cells.roles import COMPACT_DATE
from bakeoff.data.cells.text import NO_FIGURE, as_text, fold, without

SAMPLE_ROWS, CHARACTERS = 100, 6


def fingerprint(cells: pd.DataFrame, target: pd.Series) -> str:
    """`cells` is the file as typed, and `target` is indexed by position in it."""
    digest = hashlib.sha256(np.asarray(target.index, np.int64).tobytes())
    if target.dtype.kind == "f":
        digest.update(target.to_numpy(np.float32).tobytes())  # formats differ in the last digits
    else:
        digest.update("\0".join(fold(as_text(target)).tolist()).encode())
    # Positions and labels nearly settle it; a sample of inputs tells look-alike files apart.
    sample = cells.iloc[target.index[:: len(target) // SAMPLE_ROWS + 1]].drop(columns=target.name)
    text = pd.concat([as_text(sample[name]) for name in sample] or [pd.Series(dtype=str)])
    columns = _gist(text.reset_index(drop=True)).to_numpy().reshape(-1, len(sample))
    for column in sorted("\0".join(column) for column in columns if any(column)):
        digest.update(column.encode())
    return digest.hexdigest()[:16]


def _gist(text: pd.Series) -> pd.Series:
    """What all spellings of a value share: "$1,290.00" and "1290" both give "129"."""
    text = without(text, NO_FIGURE).mask(
        looks_like_date(text) | text.str.fullmatch(COMPACT_DATE), ""
    )
    bare = text.str.replace(rf"{CURRENCY}|e[+-]\d+$", "", regex=True)
    return (
        bare.str.normalize("NFKC")
        .str.lower()
        .str.replace(r"[\W_0]", "", regex=True)
        .str[:CHARACTERS]
    )
