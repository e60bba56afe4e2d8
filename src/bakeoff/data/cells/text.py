"""Text cells, cleaned of what does not change their meaning."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "<na>", "\\n", "?", "."}
    | {"-", "--", "---", "–", "—", "#n/a", "#value!", "#ref!", "#div/0!", "#num!", "#name?"}
)
# Missing in a column of numbers or dates. Among words they are words.
NO_FIGURE = MISSING | {"unknown", "missing", "inf", "+inf", "-inf", "infinity", "-infinity"}
TRUTHS = {True: "true", False: "false"}


def as_text(column: pd.Series) -> pd.Series:
    """Any column as stripped text. Stored values are spelled as a clean CSV would have them."""
    if column.dtype.kind == "b":
        column = column.map(TRUTHS)
    text = column.astype(str).fillna("")
    if column.dtype.kind == "f":
        return text.str.removesuffix(".0")
    return text.str.strip()


def without(text: pd.Series, spellings: Collection[str]) -> pd.Series:
    """With "" in place of each of these spellings, whatever their case."""
    longest = max(len(spelling.encode()) for spelling in spellings)
    short = text[byte_lengths(text) <= longest].drop_duplicates()
    found = short[short.str.lower().isin([spelling.lower() for spelling in spellings])]
    return text.mask(text.isin(found), "") if (found != "").any() else text


def byte_lengths(text: pd.Series) -> np.ndarray:
    """Known without reading the text, unlike its length in characters."""
    return np.asarray(pc.binary_length(pa.array(text)))


def by_distinct(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Reads each value once."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return pd.Series(read(pd.Series(values)).array.take(codes), column.index)


def read_ids(column: pd.Series) -> pd.Series:
    """A table with gaps saves 200 as 200.0."""
    return as_text(column).str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def read_text(text: pd.Series) -> pd.Series:
    """One form of each accented letter and of line ends."""
    cells = pa.table({"text": text})["text"]
    if not text.str.isascii().all():
        cells = pc.utf8_normalize(cells, "NFC")
    # Looking through the bytes is ten times as fast as asking each cell.
    if any(ord("\r") in np.frombuffer(c.buffers()[2] or b"", np.uint8) for c in cells.chunks):
        cells = pc.replace_substring(cells, "\r\n", "\n")
    return pd.Series(cells, text.index, str)


def fold(text: pd.Series) -> pd.Series:
    """One spelling for values that differ only in case, spacing or a full stop, or as 1 and 1.0."""

    def folded(values: pd.Series) -> pd.Series:
        cells = pc.utf8_lower(pc.utf8_normalize(pa.array(values), "NFKC"))
        # Lone spaces are left unmatched, for speed.
        cells = pc.replace_substring_regex(cells, r"\s{2,}|[\t\n\r]", " ")
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)[.,]0{1,2}$|^(\pL{3,})\.$", r"\1\2")
        return pd.Series(cells, dtype=str)

    return by_distinct(text, folded)
