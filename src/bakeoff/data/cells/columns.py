"""Turns a table's cells into typed columns, settling doubts from the rest of the file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.data.cells.dates import day_orders, plain_dates, read_dates
from bakeoff.data.cells.numbers import Readings, read_numbers, settle
from bakeoff.data.cells.roles import STRAY_SHARE
from bakeoff.data.cells.text import (
    MISSING,
    NO_FIGURE,
    as_text,
    by_distinct,
    fold,
    read_text,
    without,
)
from bakeoff.data.files.read import Table
from bakeoff.errors import examples, require, require_choice
from bakeoff.schema import Role, Spelling

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class Typed:
    columns: pd.DataFrame
    spelling: Spelling
    # Per column, the cells that were not empty yet were no number or date.
    strays: dict[str, pd.Series]

    def notes(self) -> list[str]:
        return [
            f"Unreadable in {name!r}, so missing: {examples(cells)} ({len(cells):,} in all)."
            for name, cells in self.strays.items()
        ]


def given_spelling(decimal: str | None, day_first: bool | None) -> Spelling:
    if decimal is not None:
        require_choice("data.decimal", decimal, DECIMAL_MARKS)
    require(day_first in (None, True, False), "data.day_first must be true or false.")
    return Spelling(decimal=DECIMAL_MARKS.get(decimal or ""), day_first=day_first)


def type_columns(
    table: Table,
    roles: Mapping[str, Role],
    missing: Mapping[str, list[str]],
    given: Spelling,
    known: Spelling | None = None,
    target: str | None = None,
) -> Typed:
    """A doubt is settled by its column, `given`, the file's other columns, then `known`.

    `known` is how the training file was spelled. The caller judges the strays in `target`.
    """
    done: dict[str, pd.Series] = {}
    figures: dict[str, pd.Series] = {}
    readings: dict[str, Readings] = {}
    date_codes: dict[str, np.ndarray] = {}
    for name, role in roles.items():
        column, extra = table.cells[name], set(missing.get(name, ()))
        if role is Role.NUMBER and column.dtype.kind in "iufb":
            values = pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
            done[name] = values.where(np.isfinite(values))
        elif role is Role.DATE and column.dtype.kind == "M":
            done[name] = plain_dates(column)
        elif role is Role.NUMBER:
            figures[name], readings[name] = read_numbers(column, NO_FIGURE | extra, name)
        elif role is Role.DATE:
            date_codes[name], distinct = pd.factorize(column, use_na_sentinel=False)
            figures[name] = without(as_text(pd.Series(distinct)), NO_FIGURE | extra)
        else:
            done[name] = _words(column, role, MISSING | extra)

    known = known if known and known.separator == table.separator else Spelling()
    marks = {mark for reading in readings.values() for mark in reading.marks}
    orders = {o for name in figures if name not in readings for o in day_orders(figures[name])}
    decimal = given.decimal or (marks.pop() if len(marks) == 1 else known.decimal)
    day_first = orders.pop() if len(orders) == 1 else known.day_first
    day_first = day_first if given.day_first is None else given.day_first

    strays = {}
    for name, text in figures.items():
        if name in readings:
            mark = given.decimal or _borrowed_mark(readings[name], decimal, known, table.separator)
            done[name] = settle(readings[name], text, name, mark)
        else:
            dates, codes = read_dates(text, name, day_first), date_codes[name]
            done[name] = pd.Series(dates.to_numpy()[codes], table.cells.index)
            if not (dates.isna() & (text != "")).any():
                continue
            text = text.take(codes).set_axis(table.cells.index)
        if len(stray := _unread(text, done[name])):
            strays[name] = stray
            require(
                name == target or len(stray) <= 2 * STRAY_SHARE * (text != "").sum(),
                f"Column {name!r} of {table.name} should hold {roles[name]}s, but has "
                f"{examples(stray)}. Correct those cells or leave them empty.",
            )
    for name in missing.keys() & {name for name in roles if roles[name] is Role.NUMBER}:
        sentinels = pd.to_numeric(pd.Series(missing[name], dtype=object), errors="coerce")
        done[name] = done[name].mask(done[name].isin(sentinels))
    columns = pd.DataFrame({name: done[name] for name in roles}, table.cells.index, copy=False)
    return Typed(columns, Spelling(table.separator, decimal, day_first), strays)


def _words(column: pd.Series, role: Role, missing: frozenset[str]) -> pd.Series:
    if role is Role.CATEGORY:
        return by_distinct(column, lambda values: fold(without(as_text(values), missing)))
    return read_text(without(as_text(column), missing))


def _unread(text: pd.Series, values: pd.Series) -> pd.Series:
    """The cells that say something, yet gave no value."""
    unread = text[gaps] if (gaps := values.isna()).any() else text[:0]
    return unread[~unread.str.lower().isin(NO_FIGURE)]


def _borrowed_mark(
    readings: Readings, mark: str | None, known: Spelling, separator: str | None
) -> str | None:
    """For a column that does not show its own decimal mark; None if it casts doubt on `mark`."""
    if mark and mark == known.decimal:
        return mark
    suspect = readings.whole_numbers or (readings.money and not mark)
    # Those who write decimal commas separate by semicolons or tabs.
    mark = mark or ("." if separator in (",", None) else None)
    return None if suspect and readings.shrinks(mark) else mark
