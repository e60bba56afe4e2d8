"""Turns a table's cells into typed columns, settling doubts from the rest of the file."""

from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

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
from bakeoff.json_fields import MAX_DEPTH, parse_json
from bakeoff.schema import Role, Spelling

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class Typed:
    columns: pd.DataFrame
    spelling: Spelling
    # Per column, the cells that were not empty yet were no number or date.
    strays: dict[str, pd.Series]

    def notes(self) -> list[str]:
        return [stray_note(name, cells, len(cells)) for name, cells in self.strays.items()]


def stray_note(name: str, cells: Iterable[str], count: int) -> str:
    return f"Unreadable in {name!r}, so missing: {examples(cells)} ({count:,} in all)."


def check_strays(
    name: str, role: Role, source: str, some: Iterable[str], strays: int, values: int
) -> None:
    require(
        strays <= 2 * STRAY_SHARE * (strays + values),
        f"Column {name!r} of {source} should hold {role}s, but has {examples(some)}. "
        "Correct those cells or leave them empty.",
    )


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
    *,
    judged: Collection[str] | None = None,
) -> Typed:
    """A doubt is settled by its column, `given`, the file's other columns, then `known`.

    `known` is how the training file was spelled. Too many strays are refused in the `judged`
    columns, which by default are all.
    """
    # Arrow's work on a column releases the interpreter's lock.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        jobs = {
            n: pool.submit(_first_look, table.cells[n], n, roles[n], missing.get(n, []))
            for n in roles
        }
        looks = {name: job.result() for name, job in jobs.items()}
    figures = {name: look for name, look in looks.items() if isinstance(look, _Figures)}
    dates = {name: look for name, look in looks.items() if isinstance(look, _Dates)}

    known = known if known and known.separator == table.separator else Spelling()
    marks = {mark for look in figures.values() for mark in look.readings.marks}
    orders = {order for look in dates.values() for order in day_orders(look.distinct)}
    decimal = given.decimal or (marks.pop() if len(marks) == 1 else known.decimal)
    day_first = orders.pop() if len(orders) == 1 else known.day_first
    day_first = day_first if given.day_first is None else given.day_first

    done, strays = {}, {}
    for name, look in looks.items():
        if isinstance(look, _Figures):
            mark = given.decimal or _borrowed_mark(look.readings, decimal, known, table.separator)
            done[name] = settle(look.readings, look.text, name, mark)
            stray = _unread(look.text, done[name])
        elif isinstance(look, _Dates):
            values = read_dates(look.distinct, name, day_first)
            done[name] = pd.Series(values.to_numpy()[look.codes], table.cells.index)
            unread = np.isin(look.codes, _unread(look.distinct, values).index)
            stray = look.distinct.take(look.codes[unread]).set_axis(table.cells.index[unread])
        else:
            done[name] = look
            continue
        if len(stray):
            strays[name] = stray
            if judged is None or name in judged:
                check_strays(name, roles[name], table.name, stray, len(stray), done[name].count())
    for name in missing.keys() & {name for name in roles if roles[name] is Role.NUMBER}:
        sentinels = pd.to_numeric(pd.Series(missing[name], dtype=object), errors="coerce")
        done[name] = done[name].mask(done[name].isin(sentinels))
    columns = pd.DataFrame({name: done[name] for name in roles}, table.cells.index, copy=False)
    return Typed(columns, Spelling(table.separator, decimal, day_first), strays)


class _Figures(NamedTuple):
    text: pd.Series
    readings: Readings


class _Dates(NamedTuple):
    codes: np.ndarray
    distinct: pd.Series


def _first_look(column: pd.Series, name: str, role: Role, missing: list[str]) -> Any:
    """The typed column, or as far as it can be read before the file's spelling is known."""
    if role is Role.NUMBER and column.dtype.kind in "iufb":
        values = pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
        return values.where(np.isfinite(values))
    if role is Role.NUMBER:
        return _Figures(*read_numbers(column, NO_FIGURE | set(missing), name))
    if role is Role.DATE and column.dtype.kind == "M":
        return plain_dates(column)
    if role is Role.DATE:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return _Dates(codes, without(as_text(pd.Series(distinct)), NO_FIGURE | set(missing)))
    absent = MISSING | set(missing)
    if role is Role.CATEGORY:
        return by_distinct(column, lambda values: fold(without(as_text(values), absent)))
    text = read_text(without(as_text(column), absent))
    if role is Role.JSON:  # a cell that is nested too deeply is refused now, and not by a model
        for cell in text[text.str.count(r"[\[{]") > MAX_DEPTH].tolist():
            parse_json(cell)
    return text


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
