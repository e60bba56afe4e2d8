"""CSV and its relatives, with every cell kept as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bakeoff.data.files.layout import HEAD_ROWS, data_rows, header_row, name_columns
from bakeoff.errors import UserError, require

SEPARATORS = "\t;,|"
MAX_CELL_CHARACTERS = 10_000_000
HEAD_CHARACTERS = 2_000_000
NOT_SPACE = re.compile(r"\S")
csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_delimited(text: str, wanted: Collection[str], source: str) -> tuple[pd.DataFrame, str]:
    """The table and its separator."""
    heads = {separator: _head(text, separator) for separator in SEPARATORS}
    separator = max(heads, key=lambda candidate: _regularity(heads[candidate][0]))
    if not _regularity(heads[separator][0])[0]:
        separator = "\t" if "\t" not in text and '"' not in text else ","  # a single column
    rows, ends = heads[separator]
    at = header_row(rows, wanted)
    header, above = rows[at], text[: ends[at]]
    require(NOT_SPACE.search(text, len(above)), f"{source} has no rows of data.")

    # Arrow is many times faster, but takes only even rows with no space before a quote.
    spaced = f'{separator} "' in text[: ends[-1]]
    cells = None if spaced else _read_even(text, len(above.encode()), separator, len(header))
    if cells is None:
        first_line = len(above.splitlines()) + 1
        cells = _read_uneven(text[len(above) :], separator, len(header), first_line, source)
    return data_rows(name_columns(cells, header, source), source), separator


def _head(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each ends."""
    stream = io.StringIO(text[:HEAD_CHARACTERS], newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    found = [(row, stream.tell()) for row in islice(reader, HEAD_ROWS)]
    return [row for row, _ in found], [end for _, end in found]


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the usual width, and that width; zero if the rows are not split."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return (count, width) if width > 1 else (0, 0)


def _read_even(text: str, skip_bytes: int, separator: str, width: int) -> pd.DataFrame | None:
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text.encode())[skip_bytes:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_CELL_CHARACTERS),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a quote that never closes swallow the rest of the file.
    swallowed = "\n" in table.columns[-1][-1].as_py() and not text[-99:].rstrip().endswith('"')
    return None if swallowed else table.to_pandas()


def _read_uneven(
    body: str, separator: str, width: int, first_line: int, source: str
) -> pd.DataFrame:
    """Pads short rows. Refuses long ones, whose cells may sit under the wrong headers."""
    stream = io.StringIO(body, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], first_line
    try:
        for row in reader:
            require(
                not "".join(row[width:]).strip(),
                f"Line {line} of {source} has {len(row)} cells but the header has {width}. "
                f"Name every column, and put quotes around cells that contain {separator!r}.",
            )
            rows.append((row + [""] * width)[:width])
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"Line {line} of {source} can't be read ({error}). Look there for an unclosed quote; "
            f"a cell may hold {MAX_CELL_CHARACTERS:,} characters."
        ) from error
    return pd.DataFrame(rows, dtype=str)
