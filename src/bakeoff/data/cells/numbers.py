"""Numbers as people write them: "$1,299.00", "1.299,00 €", "12%", "(45)"."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.cells.text import as_text, without
from bakeoff.errors import examples, require

CURRENCY = (
    r"(?i)(?:US|CA?|AU?|NZ|HK|R|S)?[$€£¥₹₩₽₺₫₪₱฿]|円|元|원|zł|Kč|Rs\.?|kr\.?"
    r"|USD|EUR|GBP|INR|JPY|CNY|KRW|CHF|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN"
)
SAME_CURRENCY = {"us$": "$", "usd": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹"}
# Only digits of this shape could be a decimal or a thousand.
EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Readings:
    """A column under each decimal mark, with NaN where a cell is no number under it."""

    point: pd.Series
    comma: pd.Series
    # Whether "1.299" stands among currency signs or whole numbers, as a thousand would.
    maybe_thousands: bool = False

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell can only be read with."""
        point, comma = self.point.isna().to_numpy(), self.comma.isna().to_numpy()
        return {m for m, only in ((".", comma & ~point), (",", point & ~comma)) if only.any()}


def read_numbers(
    cells: pd.Series, missing: Collection[str], name: str
) -> tuple[pd.Series, Readings]:
    """The cleaned cells, with "" for missing, and their readings."""
    text, plain = cells, read_plain(cells)
    if plain is None or plain.isna().any():
        text = without(as_text(cells), missing)
        plain = read_plain(text) if plain is None else plain
    if plain is not None:
        sample = text.head(1000)
        if (sample.str.contains(".", regex=False) & ~sample.str.fullmatch(EITHER)).any():
            return text, Readings(plain, plain * np.nan)
        if not text.str.contains(".", regex=False).any():
            return text, Readings(plain, plain)

    codes, values = pd.factorize(text)
    digits, scale, money = _strip_signs(pd.Series(values), name)
    point, comma = (_under(digits, *marks) * scale for marks in (".,", ",."))
    whole = digits.str.fullmatch(r"[1-9]\d*").any()
    return text, Readings(
        pd.Series(point[codes], text.index), pd.Series(comma[codes], text.index), money or whole
    )


def read_plain(text: pd.Series) -> pd.Series | None:
    """The column as floats if every cell is a bare number or empty, as most columns' are."""
    cells = pa.array(text)
    try:
        values = pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers = pd.Series(values.to_numpy(zero_copy_only=False), text.index)
    return numbers.where(np.isfinite(numbers))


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
    decimal = marks.pop() if len(marks) == 1 else decimal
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
