"""Text cells, cleaned of what does not change their meaning."""

from collections.abc import Collection

import pandas as pd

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
    short = text[text.str.len() <= max(map(len, spellings))].drop_duplicates()
    found = short[short.str.lower().isin([spelling.lower() for spelling in spellings])]
    return text.mask(text.isin(found), "") if (found != "").any() else text


def read_text(text: pd.Series) -> pd.Series:
    if not text.str.isascii().all():
        text = text.str.normalize("NFC")
    return text.str.replace("\r\n", "\n", regex=False)


def fold(text: pd.Series) -> pd.Series:
    """One spelling for values that differ only in case or spacing, or as 1 and 1.0."""
    codes, values = pd.factorize(text)
    folded = read_text(pd.Series(values)).str.lower().str.replace(r"[\s\xa0]+", " ", regex=True)
    folded = folded.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)
    return folded.take(codes).set_axis(text.index)
