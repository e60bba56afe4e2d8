"""Ranking data from any format that we read, to ELWC or a table."""

import re
import shutil
from pathlib import Path

import pandas as pd

from bakeoff.data.cells.columns import given_spelling, type_columns
from bakeoff.data.cells.roles import ID_NAME, infer_role
from bakeoff.data.files.read import Table
from bakeoff.data.files.streams import format_of, open_file
from bakeoff.data.files.write import FORMATS, check_output, write_table
from bakeoff.data.lists.columns import Names, named_columns
from bakeoff.data.lists.elwc import write_elwc
from bakeoff.data.lists.files import is_elwc, read_lists
from bakeoff.data.lists.options import ListOptions
from bakeoff.disk import atomic
from bakeoff.schema import QUERY_ID, Role

CONTEXT = re.compile(r"(?i)query|context")


def convert(options: ListOptions, output: Path) -> int:
    """Returns the number of rows."""
    check_output(output, ".tfrecord", ".tfrecords")
    table = read_lists(options.path, options)
    if format_of(output) in FORMATS:
        write_table(table.cells, output)
        return len(table.cells)
    with atomic(output) as draft:
        if is_elwc(options.path):  # it has been checked, and a table would lose some detail
            with open_file(options.path) as source, open_file(draft, "wb") as copy:
                shutil.copyfileobj(source, copy)
            return len(table.cells)
        names = Names.of(table, options)
        rows, lists = _typed(table, names, options), names.read(table)[QUERY_ID]
        about_query = [n for n in rows if n in (names.query, names.query_id) or CONTEXT.match(n)]
        context = [
            n for n in about_query if rows[n].groupby(lists).nunique(dropna=False).max() == 1
        ]
        write_elwc(rows, lists, context, draft)
    return len(rows)


def _typed(table: Table, names: Names, options: ListOptions) -> pd.DataFrame:
    """Features as floats and whole labels as integers, as TF-Ranking's examples parse them."""
    cells = table.cells
    roles = {
        name: Role.NUMBER
        for name in cells
        if name not in names.columns
        and not ID_NAME.search(name)
        and infer_role(name, cells[name], []) is Role.NUMBER
    }
    typed = type_columns(table, roles, {}, given_spelling(options.decimal, None))
    # A column with a word among its figures stays as typed, so nothing is lost.
    numbers = typed.columns.drop(columns=list(typed.strays))
    for label in numbers.columns.intersection(named_columns("target", table, options)):
        numbers[label] = numbers[label].convert_dtypes()
    return cells.assign(**dict(numbers.items()))
