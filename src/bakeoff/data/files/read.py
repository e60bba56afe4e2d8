"""The one reader, for training and `predict` alike: any table, with its cells as typed."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from bakeoff.data.files.delimited import read_delimited
from bakeoff.data.files.hub import HUB_PREFIX, read_hub
from bakeoff.data.files.json_records import read_json
from bakeoff.data.files.limits import MAX_LINE_BYTES, check_width
from bakeoff.data.files.stored import plain_cells
from bakeoff.data.files.streams import blocks_of_lines, decoded, format_of, open_file, reading
from bakeoff.data.files.workbook import read_workbook
from bakeoff.disk import existing_file
from bakeoff.errors import require

type Source = str | Path | pd.DataFrame
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PIECE_BYTES, MOST_PIECE_ROWS = 16_000_000, 50_000


@dataclass(frozen=True)
class Table:
    """Columns of text, or of the numbers, booleans and datetimes that the format itself stores."""

    cells: pd.DataFrame
    name: str
    separator: str | None = None


def read_table(
    source: Source,
    wanted: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """`wanted` are column names that help to find the header and the sheet."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame")
    if str(source).startswith(HUB_PREFIX):
        return _from_frame(read_hub(str(source)), str(source))
    path = existing_file(source)
    with reading(path):
        (table,) = _read_file(path, wanted, encoding, sheet, whole=True)
    return table


def read_pieces(
    source: Source,
    wanted: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table]:
    """The same rows, some at a time. Only a workbook, plain JSON and UTF-16 are held whole."""
    if isinstance(source, pd.DataFrame) or not (path := Path(source).expanduser()).is_file():
        yield read_table(source, wanted, encoding, sheet)  # a pipe can't be read twice
        return
    with reading(path):
        yield from _read_file(path, wanted, encoding, sheet, whole=False)


def _read_file(
    path: Path, wanted: Collection[str], encoding: str | None, sheet: str | None, whole: bool
) -> Iterator[Table]:
    name, kind = str(path), format_of(path)
    require(path.stat().st_size or not path.is_file(), f"{name} is empty.")
    if kind in (".parquet", ".pq"):
        yield from (_from_frame(frame, name) for frame in _read_parquet(path, whole))
    elif kind in WORKBOOKS:
        yield Table(read_workbook(_content(path), wanted, sheet, name), name)
    elif kind in (".json", ".jsonl", ".ndjson"):
        lines = 0
        for text in _texts(path, encoding, whole, by_lines=_has_a_record_a_line(path)):
            if not text.isspace():
                yield Table(read_json(text, name, lines), name)
            lines += text.count("\n")
    else:
        pieces = read_delimited(_texts(path, encoding, whole, by_lines=True), wanted, name)
        yield from (Table(cells, name, separator) for cells, separator in pieces)


def _has_a_record_a_line(path: Path) -> bool:
    with open_file(path) as stream:
        return format_of(path) != ".json" and stream.readline(MAX_LINE_BYTES).rstrip()[-1:] == b"}"


def _content(path: Path) -> bytes:
    with open_file(path) as stream:
        return stream.read()


def _texts(path: Path, encoding: str | None, whole: bool, by_lines: bool) -> Iterator[str]:
    blocks = blocks_of_lines(path, PIECE_BYTES) if by_lines else iter([_content(path)])
    for number, block in enumerate([b"".join(blocks)] if whole else blocks):
        text, used = decoded(block, encoding, str(path)) if block else ("", None)
        encoding = encoding if text.isascii() else used
        require(number or (text and not text.isspace()), f"{path} is empty.")
        del block
        yield text


def _read_parquet(path: Path, whole: bool) -> Iterator[pd.DataFrame]:
    packed = format_of(path) != path.suffix.lower()
    source = io.BytesIO(_content(path)) if packed else path
    with pyarrow.parquet.ParquetFile(source, buffer_size=2**20, pre_buffer=False) as file:
        check_width(len(file.schema_arrow), str(path))
        facts = file.metadata
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        rows = min(PIECE_BYTES * facts.num_rows // (size + 1) + 1, MOST_PIECE_ROWS)
        # Pieces of one size, as a few rows alone may not show how a column is spelled.
        if whole or (pieces := facts.num_rows // rows) < 2:
            batches = iter([file.read()])
        else:
            batches = file.iter_batches(-(-facts.num_rows // pieces))
        yield from (batch.to_pandas(types_mapper=pd.ArrowDtype) for batch in batches)


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    return Table(plain_cells(frame, name), name)
