"""Numbers as people write them: "$1,299.00", "1.299,00 €", "12%", "(45)"."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.cells.text import as_text, byte_lengths, without
from bakeoff.errors import examples, require

CURRENCY = (
    r"(?i)(?:US|CA?|AU?|NZ|HK|R|S)?[$€£¥₹₩₽₺₫₪₱฿]|円|元|원|zł|Kč|Rs\.?|kr\.?"
    r"|USD|EUR|GBP|INR|JPY|CNY|KRW|CHF|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN"
)
SAME_CURRENCY = {"us$": "$", "usd": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹"}
HEAD_CELLS = 1000
# Only digits of this shape could be a decimal or a thousand.
EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Readings:
    """A column under each decimal mark, with NaN where a cell is no number under it."""

    point: pd.Series
    comma: pd.Series
    # The decimal marks that some cell can only be read with.
    marks: frozenset[str]
    # What "1.299" stands among, as a thousand would.
    money: bool = False
    whole_numbers: bool = False

    def shrinks(self, mark: str | None) -> bool:
        """Whether this mark reads as a decimal what the other reads as thousands."""
        own, other = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return bool((own.abs() < other.abs()).any())


def read_numbers(
    cells: pd.Series, missing: Collection[str], name: str
) -> tuple[pd.Series, Readings]:
    """The cleaned cells, with "" for missing, and their readings."""
    if readings := _bare_numbers(cells):
        return cells, readings
    text = without(as_text(cells), missing)
    if readings := _bare_numbers(text):
        return text, readings

    codes, values = pd.factorize(text)
    digits, scale, money = _strip_signs(pd.Series(values), name)
    point, comma = (_under(digits, *marks) * scale for marks in (".,", ",."))
    whole = digits.str.fullmatch(r"[1-9]\d*").any()
    only = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    marks = frozenset(mark for mark in only if only[mark].any())
    both = (pd.Series(values[codes], text.index) for values in (point, comma))
    return text, Readings(next(both), next(both), marks, money, whole)


def _bare_numbers(text: pd.Series) -> Readings | None:
    """Most columns: digits, and a decimal mark that their first cells leave in no doubt."""
    head = text.head(HEAD_CELLS)
    marks = frozenset(mark for mark in ".," if head.str.contains(mark, regex=False).any())
    if len(marks) == 2 or (
        marks and not (head.str.contains("[.,]") & ~head.str.fullmatch(EITHER)).any()
    ):
        return None
    if marks != {"."} and text.str.contains(".", regex=False).any():
        return None
    numbers = read_plain(text.str.replace(",", ".", regex=False) if "," in marks else text)
    return None if numbers is None else Readings(numbers, numbers, marks)


def read_plain(text: pd.Series) -> pd.Series | None:
    """The column as floats if every cell is a bare number or empty."""
    cells, empty = pa.array(text), byte_lengths(text) == 0
    cells = pc.if_else(empty, None, cells) if empty.any() else cells
    try:
        pc.cast(cells[:HEAD_CELLS], pa.float64())  # Arrow is slow to fail on a whole column
        numbers = pd.Series(np.asarray(pc.cast(cells, pa.float64())), text.index, copy=False)
    except pa.ArrowInvalid:
        return None
    return numbers if (finite := np.isfinite(numbers)).all() else numbers.where(finite)


def looks_numeric(text: pd.Series) -> pd.Series:
    """Which cells are a number under some spelling."""
    return (
        text.str.normalize("NFKC")
        .str.replace(CURRENCY, "", regex=True)
        .str.fullmatch(r"[\s(+\-−–]*[.,]?\d[\d\s.,'’]*([eE][+-]?\d+)?[\s)%\-]*")
    )


def settle(readings: Readings, text: pd.Series, name: str, decimal: str | None) -> pd.Series:
    """One number a cell. `decimal` is the mark to use if the column itself does not say."""
    point, comma, marks = readings.point, readings.comma, readings.marks
    if point is comma:
        return point
    decimal = min(marks) if len(marks) == 1 else decimal
    if decimal:
        return point.fillna(comma) if decimal == "." else comma.fillna(point)
    doubtful = text[(point - comma).abs() > 0]
    require(
        doubtful.empty,
        f"Column {name!r} is ambiguous: {examples(doubtful)} could be thousands or decimals. "
        "Name the decimal mark: data.decimal=point or data.decimal=comma (in predict, --decimal).",
    )
    return point.fillna(comma)


def _strip_signs(cells: pd.Series, name: str) -> tuple[pd.Series, np.ndarray, bool]:
    """The bare digits, what their signs multiply them by, and whether they are money."""
    cells = cells.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    cells = cells.where(looks_numeric(cells), "")
    currencies = cells.str.replace(r"[\d\s.,'’()+\-%]|[eE][+-]?\d", "", regex=True).str.lower()
    currencies = {SAME_CURRENCY.get(sign, sign) for sign in currencies.unique()} - {""}
    require(
        len(currencies) < 2,
        f"Column {name!r} mixes currencies: {examples(sorted(currencies))}. Convert it to one.",
    )
    cells = cells.str.replace(CURRENCY, "", regex=True).str.strip()

    percent = cells.str.contains("%", regex=False)
    bare = cells[~percent & cells.str.contains("[1-9]")]
    require(
        not percent.any() or bare.empty or bare.str.match(r"-?0?[.,]").all(),
        f"Column {name!r} mixes percentages ({examples(cells[percent], 1)}) with plain numbers "
        f"({examples(bare, 1)}). Write them all one way.",
    )
    negative = cells.str.fullmatch(r"\(.*\)|-.*|.*-")
    digits = cells.str.replace(r"^[\s(+-]+|[\s)%-]+$", "", regex=True)
    scale = np.where(negative, -1.0, 1.0)
    digits = digits.mask(percent & ~digits.str.contains("[eE]"), digits + "e-2")
    return digits, scale, bool(currencies)


def _under(digits: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    group = f"[{thousands} '’]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    valid = digits.str.fullmatch(rf"(({whole})(\{decimal}\d*)?|\{decimal}\d+)([eE][+-]?\d+)?")
    bare = digits.where(valid, "").str.replace(group, "", regex=True).str.replace(decimal, ".")
    numbers = read_plain(bare)
    assert numbers is not None
    return numbers.to_numpy()
