"""CSV and its relatives, with every cell kept as text."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bakeoff.data.files.layout import HEAD_ROWS, TOTAL, data_rows, header_row, name_columns
from bakeoff.data.files.limits import MAX_CELL_CHARACTERS, check_width
from bakeoff.data.files.names import loose
from bakeoff.errors import UserError, require

SEPARATORS = "\t;,|"
HEAD_CHARACTERS = 2_000_000
NOT_SPACE = re.compile(r"\S")
csv.field_size_limit(MAX_CELL_CHARACTERS)


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    # Where in the text the rows begin.
    start: int
    # Whether a space may come before a quote, which Arrow would keep.
    spaced: bool


def read_delimited(
    blocks: Iterable[str], wanted: Collection[str], source: str
) -> Iterator[tuple[pd.DataFrame, str]]:
    """The rows in each of a text's blocks, which end where a line does, and their separator."""
    layout, rest, line, found, totals = None, "", 1, False, False
    for block, following in pairwise(chain(blocks, [""])):
        text = rest + block
        if layout is None:
            layout = _layout(text, wanted, source)
            line, text = len(text[: layout.start].splitlines()) + 1, text[layout.start :]
        if following:
            end = _whole_rows(text, layout.separator, line, source)
            text, rest = text[:end], text[end:]
        if NOT_SPACE.search(text):
            cells = None if layout.spaced else _read_even(text, layout)
            cells = _read_uneven(text, layout, line, source) if cells is None else cells
            cells = data_rows(name_columns(cells, layout.header, source), not (following or totals))
            # A word that heads earlier rows too is a value like any other.
            totals |= bool(following and cells.size and cells.iloc[:, 0].str.fullmatch(TOTAL).any())
            if cells.size:
                found = True
                yield cells, layout.separator
        line += text.count("\n") if following else 0
    require(found, f"{source} has no rows of data.")


def _layout(text: str, wanted: Collection[str], source: str) -> _Layout:
    heads = {separator: _head(text, separator) for separator in SEPARATORS}

    def fit(candidate: str) -> tuple[float, ...]:
        """The header counts first: a wrong one finds many rows in cells of several lines."""
        count, width = _regularity(rows := heads[candidate][0])
        names = {loose(cell) for row in rows[:20] if len(row) == width for cell in row}
        return len(names & set(map(loose, wanted))), count, width

    separator = max(heads, key=fit)
    if not _regularity(heads[separator][0])[0]:
        separator = "\t" if "\t" not in text and '"' not in text else ","  # a single column
    rows, ends = heads[separator]
    at = header_row(rows, wanted)
    check_width(len(rows[at]), source)
    return _Layout(separator, rows[at], ends[at], f'{separator} "' in text[: ends[-1]])


def _whole_rows(text: str, separator: str, first_line: int, source: str) -> int:
    """Where the last row begins, if it could go on in the next block."""
    if '"' not in text:
        return len(text)
    stream, ends = io.StringIO(text, newline=""), deque([0], 2)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    try:
        ends.extend(stream.tell() for _ in reader)
    except csv.Error as error:
        raise _unreadable(first_line + text.count("\n", 0, ends[-1]), source, error) from error
    return ends[0]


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


def _read_even(text: str, layout: _Layout) -> pd.DataFrame | None:
    """Arrow is many times faster, but takes only rows of one width."""
    names = [str(i) for i in range(len(layout.header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_CELL_CHARACTERS),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a quote that never closes swallow the rest of the file.
    swallowed = "\n" in table.columns[-1][-1].as_py() and not text[-99:].rstrip().endswith('"')
    return None if swallowed else table.to_pandas()


def _read_uneven(body: str, layout: _Layout, first_line: int, source: str) -> pd.DataFrame:
    """Pads short rows. Refuses long ones, whose cells may sit under the wrong headers."""
    stream, separator, width = io.StringIO(body, newline=""), layout.separator, len(layout.header)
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
        raise _unreadable(line, source, error) from error
    return pd.DataFrame(rows, dtype=str)


def _unreadable(line: int, source: str, error: csv.Error) -> UserError:
    return UserError(
        f"Line {line} of {source} can't be read ({error}). Look there for an unclosed quote; "
        f"a cell may hold {MAX_CELL_CHARACTERS:,} characters."
    )
