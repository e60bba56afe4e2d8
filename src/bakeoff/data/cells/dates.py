"""Dates as people write them: "2024-03-04", "04/03/2024", "4 March 2024"."""

import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bakeoff.errors import examples, require

TIME = r"([T\s,]+\d{1,2}:?\d\d[\d:.]*\s*([AaPp][Mm])?\s*(Z|UTC|GMT)?([+-]\d\d:?\d{0,2})?)?"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
DAY = r"\d{1,2}(st|nd|rd|th)?"
YEAR_LAST = r"\d{1,2}[/-]\d{1,2}[/-](\d\d|\d{4})|\d{1,2}\.\d{1,2}\.(\d\d|\d{4})"
YEAR_FIRST = r"[12]\d{3}([-/.]\d{1,2}[-/.]\d{1,2}|-[01]\d)|[12]\d{7}T\d{4,6}Z?"
NAMED = rf"([A-Za-z]{{3,9}},?\s)?({DAY}[\s.-]*{MONTH}|{MONTH}(\s{DAY})?)[\s,-]+(\d\d|\d{{4}})"


def looks_like_date(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"({YEAR_FIRST}|{YEAR_LAST}|{NAMED}){TIME}")


def day_orders(text: pd.Series) -> set[bool]:
    """True if some cell can only be day first, False if some cell can only be month first."""
    parts = _year_last(text.drop_duplicates())
    first = (parts["first"] > 12).any() or parts["dotted"].any()
    return {order for order, seen in ((True, first), (False, (parts.second > 12).any())) if seen}


def read_dates(values: pd.Series, name: str, day_first: bool | None) -> pd.Series:
    """Datetimes in UTC, NaT for what is no date. `day_first` counts if the column does not say."""
    parts, orders = _year_last(values), day_orders(values)
    require(
        not _year_may_be_first(values),
        f"Column {name!r} is ambiguous: in {examples(values[parts.index])} the year could come "
        "first or last. Write it with four digits.",
    )
    day_first = orders.pop() if len(orders) == 1 else day_first
    doubtful = parts.index[(parts["first"] != parts.second) & (parts.max(axis=1) <= 12)]
    require(
        day_first is not None or doubtful.empty,
        f"Column {name!r} is ambiguous: in {examples(values[doubtful])} the day or the month "
        "could come first. Set data.day_first=true or false (in predict, --day-first).",
    )
    year_last = values.index.isin(parts.index)
    others = looks_like_date(values) | values.str.fullmatch(r"[12]\d{7}")
    dates = pd.concat(
        [_parse(values[year_last], bool(day_first)), _parse(values[others & ~year_last], False)]
    )
    return dates.reindex(values.index)


def plain_dates(dates: pd.Series) -> pd.Series:
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None).astype("datetime64[us]")


def _year_may_be_first(values: pd.Series) -> bool:
    """As in 23-01-02: the first part stays narrow like a year, and the last varies like a day."""
    parts = values.str.extract(r"^(\d\d)\D([01]\d)\D(\d\d)\b").dropna().astype(int)
    if len(parts) < len(values) / 2 or parts.empty or not parts[2].between(1, 31).all():
        return False
    return bool(parts[0].min() > 12 and parts[2].nunique() > max(parts[0].nunique(), 9))


def _year_last(values: pd.Series) -> pd.DataFrame:
    values = values[values.str.match(rf"({YEAR_LAST})\b")]
    return pd.DataFrame(
        {
            "first": values.str.replace(r"(?s)\D.*", "", regex=True).astype(int),
            "second": values.str.replace(r"(?s)^\d+\D(\d+).*", r"\1", regex=True).astype(int),
            "dotted": values.str.match(r"\d+\.").astype(int),
        }
    )


def _parse(values: pd.Series, day_first: bool) -> pd.Series:
    """The first cell's format reads most of a column fast; the rest are read one by one."""
    with warnings.catch_warnings(action="ignore"):
        usual = guess_datetime_format(values.iloc[0], day_first) if len(values) else None
        options = {"dayfirst": day_first, "errors": "coerce", "utc": True}
        dates = plain_dates(pd.to_datetime(values, format=usual or "mixed", **options))
        rest = pd.to_datetime(values[dates.isna()], format="mixed", **options)
    return dates.fillna(plain_dates(rest))
